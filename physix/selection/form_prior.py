"""The prior of a free form. Costs are in nats: minus the natural logarithm of a probability."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# fmt: off
_FUNCTIONS = {
    "saturation": 3.0, "/": 4.0, "**": 3.5, "odd power": 4.5, "whole power": 4.5, "sqrt": 4.5,
    "length": 4.5, "log": 4.5, "exp": 5.5, "logistic": 2.7, "tanh": 4.5,
    "sin": 3.5, "cos": 4.5, "drag": 5.5, "abs": 6.0, "t": 8.0,
    "max": 5.0, "min": 5.0, "step": 5.0, "atan": 5.5, "sinh": 5.5,
}
# fmt: on
_SCALED = {"exp": 4.0, "sin": 4.5, "cos": 5.5}
_FRICTIONS = {"drag": 1.0, "length": 2.0, "sign": 2.5}


@dataclass(frozen=True, eq=False)
class FormPrior:
    # Terms.
    any_term: float = 0.5
    """To say that there is one more."""
    degrees: tuple[float, ...] = (0.13, 0.48, 0.27, 0.10, 0.01, 0.01)
    """The share of each degree among plain terms."""
    force_degrees: tuple[float, ...] = (0.25, 0.58, 0.05, 0.10, 0.005, 0.015)
    """A force is often steady, and seldom the same in both directions."""
    kinetic_degrees: tuple[float, ...] = (0.14, 0.50, 0.31, 0.045, 0.003, 0.002)
    """Three things seldom meet at once."""
    odd_square: float = 1.0
    """Among amounts, a square mostly stands by itself, in the rate of its own variable."""
    odd_order: float = 1.0
    """And a reaction's order is mostly whole."""
    multiplier_degrees: tuple[float, ...] = (0.55, 0.35, 0.08, 0.02)
    """A function mostly stands alone, or times one variable."""
    own_variable_odds: float = 3.0
    """Most things change in proportion to how much of them there is."""
    repeated_term: float = 1.5
    """What flows out of one variable often flows into another."""
    beside_rate: float = 3.0
    """Where one variable is measured to be the rate of another, that is likely all there is."""

    # Functions.
    functions: Mapping[str, float] = field(default_factory=_FUNCTIONS.copy)
    """By how often science meets each."""
    scaled: Mapping[str, float] = field(default_factory=_SCALED.copy)
    """With a constant inside: `exp(r*x)` is commoner than `exp(x)`, and `sin(k*x)` rarer."""
    frictions: Mapping[str, float] = field(default_factory=_FRICTIONS.copy)
    """What is rare of a position is common of a rate."""
    rare_function: float = 7.0
    """Any that is not listed."""
    pendulum: float = 2.0
    """The sine of a position, as the force on it."""
    pendulum_of_angle: float = 0.7
    """Likewise where the unit says that it is an angle: as likely as a spring."""
    unit_clash: float = 8.0
    """The sine or the exponential of a voltage has no meaning."""
    wave_of_dimension: float = 4.0
    """With a constant inside it has one, but little in nature is periodic in a voltage."""
    drive: float = 5.5
    """A sine or cosine of time."""
    of_time: float = 3.0
    """Any other function is likelier of a variable than of time."""
    of_magnitude: float = 1.0
    """Apparatus often acts alike in both directions."""
    of_rate: float = 2.5
    """Forces are functions of position, but for friction."""
    square_inside: float = 0.6
    """Most functions are of a variable, and next of its square."""
    product_inside: float = 1.5
    """Likewise, for each further variable in a product."""
    summand_inside: float = 0.7
    """A function of a sum is rarer than one of its first term alone."""
    hump: float = 1.5
    """A response that rises and falls again, as `x/(K + x**2)` does, is rarer than saturation."""
    power_inside: float = 1.5
    """A fitted exponent in a denominator is Hill's, and commoner than one that stands alone."""
    repeated_part: float = 2.0
    """One enzyme or one angle tends to appear in several terms."""
    repeated_function: float = 2.3
    """Whoever has met a function expects it of other variables too."""

    origin: float = 1.7
    """A sensor's zero is often off."""
    shift: float = 1.5
    """A phase, or the threshold of a switch, says less than the origin of a whole variable."""
    remote_origin: float = 10.0
    """In spreads. From further off, a variable is a constant in disguise."""
    restates: float = 12.0
    """A rate that time alone drives restates the curve, and explains nothing."""
    hidden: float = 3.0
    """A state that nobody measured is a hypothesis in its own right."""
    only_rate: float = 15.0
    """If each force holds a hidden rate, the law is a first-order one in disguise."""
    place: float = 2.5
    """Many laws of motion are the same everywhere."""
    unused_input: float = 4.0
    """Whoever names an input believes that it acts."""
    drain: float = 1.5
    """An amount that is lost at a rate which does not vanish with it could turn negative."""
    runaway: float = 1.5
    """An amount that grows as a higher power of itself would blow up."""
    crowding: float = 1.5
    """Taken off logistic growth, whose two terms mostly come together."""
    not_kinetic: float = 3.0
    """Amounts mostly follow rational laws of first order, under which none turns negative."""
    pushing_friction: float = 3.0
    """Where all friction pushes, energy comes from nowhere."""

    # Constants.
    unit: float = 3.0
    """To say that a constant is 1, as it is where people have scaled their variables."""
    whole_exponent: float = 2.0
    """Most exponents are whole."""
    same_term: float = 1.0
    """To say that a term has the coefficient that it has elsewhere, as a flux does."""
    twin: float = 5.0
    """Any other two constants are equal only by symmetry."""
    pole: float = 5.0
    """A negative constant in a denominator lets the rate blow up."""
    unsettled: float = 2.0
    """Where K is too large or too small to tell, `x/(K + x)` is a plain term in disguise."""
