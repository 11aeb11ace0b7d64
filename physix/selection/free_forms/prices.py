"""The prices that make up a free form's description length.

A price is in nats: minus the natural logarithm of a probability. One nat more makes a form 2.7
times less likely. A form's prior is the sum of the prices that apply to it.
"""

# Terms.

ANY_TERM = 0.5
"""For each term, to say that there is one more."""
REPEATED_TERM = 1.5
"""In place of its full price. What flows out of one variable often flows into another."""
BESIDE_MEASURED_RATE = 3.0
"""For each further term in x' = v, where v is measured to be the rate of x."""

# These are probabilities and not prices: of each degree of a monomial, from 0 up.
DEGREE_SHARES = (0.13, 0.48, 0.27, 0.10, 0.01, 0.01)
DEGREE_SHARES_IN_FORCES = (0.25, 0.58, 0.05, 0.10, 0.005, 0.015)
"""A force is often steady, and seldom the same in both directions."""
DEGREE_SHARES_IN_KINETICS = (0.14, 0.50, 0.31, 0.045, 0.003, 0.002)
"""Three things seldom meet at once."""
DEGREE_SHARES_BESIDE_FUNCTIONS = (0.55, 0.35, 0.08, 0.02)
"""A function mostly stands alone, or times one variable."""
OWN_VARIABLE_ODDS = 3.0
"""For a monomial that holds the variable whose rate it is in, against one that does not."""

UNUSUAL_SQUARE = 1.0
"""Among amounts, a square mostly stands by itself, in the rate of its own variable."""
FRACTIONAL_ORDER = 1.0
"""Among amounts, a reaction's order is mostly whole."""

# Functions, by how often science meets each. Beside those of the equation grammar there are:
#   saturation   x/(K + x)           odd power     sign(x)*abs(x)**p     drag   x*abs(x)
#   length       sqrt(x**2 + y**2)   whole power   (x - y)**3            t      time as a factor

# fmt: off
FUNCTIONS = {
    "saturation": 3.0, "/": 4.0, "**": 3.5, "odd power": 4.5, "whole power": 4.5, "sqrt": 4.5,
    "length": 4.5, "log": 4.5, "exp": 5.5, "logistic": 2.7, "tanh": 4.5,
    "sin": 3.5, "cos": 4.5, "drag": 5.5, "abs": 6.0, "t": 8.0,
    "max": 5.0, "min": 5.0, "step": 5.0, "atan": 5.5, "sinh": 5.5,
}
# fmt: on
OTHER_FUNCTION = 7.0
SCALED_FUNCTIONS = {"exp": 4.0, "sin": 4.5, "cos": 5.5}
"""With a constant inside: `exp(r*x)` is commoner than `exp(x)`, and `sin(k*x)` rarer."""
FRICTIONS = {"drag": 1.0, "length": 2.0, "sign": 2.5}
"""Of a rate, these functions are common."""
PENDULUM = 2.0
"""The sine of a position, as the force on it."""
PENDULUM_OF_ANGLE = 0.7
"""Likewise where the unit says that it is an angle: as likely as a spring."""
DRIVE = 5.5
"""A sine or cosine of time."""
REPEATED_FUNCTION_AND_ARGUMENT = 2.0
"""In place of its full price. One enzyme or one angle tends to appear in several terms."""
REPEATED_FUNCTION = 2.3
"""In place of the function's own price, where the form already has it of something else."""

# Added for a function's argument.

UNIT_CLASH = 8.0
"""The sine or the exponential of a voltage has no meaning."""
WAVE_OF_DIMENSIONED = 4.0
"""With a constant inside it has one, but little in nature is periodic in a voltage."""
OF_TIME = 3.0
"""But for a drive, a function is likelier of a variable than of time."""
OF_MAGNITUDE = 1.0
"""Apparatus often acts alike in both directions."""
OF_RATE = 2.5
"""Forces are functions of position, but for friction."""
SQUARE_INSIDE = 0.6
"""Most functions are of a variable, and next of its square."""
PRODUCT_INSIDE = 1.5
"""For each further variable in a product."""
SUMMAND_INSIDE = 0.7
"""For each further term in a sum."""
HILL_EXPONENT = 1.5
"""A fitted exponent in a denominator is commoner than one that stands alone."""
RISE_AND_FALL = 1.5
"""A response that rises and falls again, as `x/(K + x**2)` does, is rarer than saturation."""

# The form as a whole.

ORIGIN = 1.7
"""For a variable that counts from a fitted value. A sensor's zero is often off."""
PLACE = 1.5
"""A phase, or the threshold of a switch, says less than the origin of a whole variable."""
REMOTE_ORIGIN_SPREADS = 10.0
"""A distance from the data, and no price. From further off, a variable acts as a constant."""
RESTATES_CURVE = 12.0
"""A rate that time alone drives restates the curve, and explains nothing."""
HIDDEN_STATE = 3.0
"""A state that nobody measured is a hypothesis in its own right."""
FIRST_ORDER_IN_DISGUISE = 15.0
"""For a second-order law in which each force holds the hidden rate."""
FORCE_OF_POSITION = 2.5
"""For a second-order law in which a force depends on the position. Many do not."""
UNUSED_INPUT = 4.0
"""Whoever names an input believes that it acts."""

# The fitted signs.

STEADY_LOSS = 1.5
"""An amount that is lost at a rate which does not vanish with it could turn negative."""
RUNAWAY_GROWTH = 1.5
"""An amount that grows as a higher power of itself would blow up."""
LOGISTIC_DISCOUNT = 1.5
"""Taken off logistic growth, whose two terms mostly come together."""
NOT_KINETIC = 3.0
"""Amounts mostly follow rational laws of first order, under which none turns negative."""
PUSHING_FRICTION = 3.0
"""Where all friction pushes, energy comes from nowhere."""
POLE = 5.0
"""A negative constant in a denominator lets the rate blow up."""
UNDETERMINED_SATURATION = 2.0
"""Where K is too large or too small to tell, `x/(K + x)` is a plain term in disguise."""

# To say that a constant has a special value, in place of stating its digits.

EQUALS_ONE = 3.0
"""As it does where people have scaled their variables."""
WHOLE_EXPONENT = 2.0
SAME_COEFFICIENT = 1.0
"""Of the same term in another rate, as in a flux."""
EQUAL_CONSTANTS = 5.0
"""Any other two constants are equal only by symmetry."""
