"""Whether two laws have the same form: the same terms, whatever their coefficients.

Each rate is multiplied out into monomials, which are then matched one to one. If that fails and
a rate divides by a sum, the two are compared again as fractions in lowest terms.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from scipy.optimize import linear_sum_assignment

from physix.equations.equation import Equation, constant_values
from physix.equations.expansion import Monomial, Power, Sum, divide, expand
from physix.equations.reader import read_equation
from physix.equations.tree import Call, Expr, Number, call, walk

EXPONENT_TOLERANCE = 0.05

_Item = TypeVar("_Item")


def same_form(proposal: str | Equation, truth: str | Equation, variables: Iterable[str]) -> bool:
    """Whether `proposal` is `truth` but for its constants and algebraic rearrangement.

    Both have their numbers filled in. Coefficients, frequencies and phases are free, though a
    zero coefficient removes its term. Exponents must be within 5% of the true ones.
    """
    names = list(variables)
    proposed = _rates_with_numbers(proposal, names)
    true = _rates_with_numbers(truth, names)
    return proposed.keys() == true.keys() and all(_rates_alike(proposed[x], true[x]) for x in true)


def _rates_with_numbers(law: str | Equation, variables: list[str]) -> dict[str, Expr]:
    equation = law if isinstance(law, Equation) else read_equation(law, variables)
    return dict(equation.filled(constant_values(equation, None)).items())


def _rates_alike(proposed: Expr, true: Expr) -> bool:
    try:
        if _expansions_alike(proposed, true):
            return True
        # (1 - x)**2.02 cannot be multiplied out as (1 - x)**2 is, so try it with the true exponent.
        rounded = _with_exponents_of(true, proposed)
        return rounded != proposed and _expansions_alike(rounded, true)
    except (ArithmeticError, ValueError):
        return False  # Undefined, or far larger than any law.


def _expansions_alike(proposed: Expr, true: Expr) -> bool:
    return _sums_alike(expand(proposed), expand(true)) or _fractions_alike(proposed, true)


def _is_close(exponent: float, true: float) -> bool:
    return abs(exponent - true) <= (EXPONENT_TOLERANCE + 1e-9) * abs(true)


def _rewritten(expr: Expr, rule: Callable[[Call], Expr]) -> Expr:
    """Apply `rule` to every call in `expr`, innermost first."""
    if not isinstance(expr, Call):
        return expr
    return rule(Call(expr.function, tuple(_rewritten(a, rule) for a in expr.arguments)))


def _calls(expr: Expr, function: str) -> list[Call]:
    return [node for node in walk(expr) if isinstance(node, Call) and node.function == function]


def _with_exponents_of(true: Expr, proposed: Expr) -> Expr:
    """`proposed`, with each exponent that is close to 1 or to one of `true` set equal to it."""
    exponents = [node.arguments[1] for node in _calls(true, "**")]
    targets = [1.0, *(exponent.value for exponent in exponents if isinstance(exponent, Number))]

    def round_exponent(node: Call) -> Expr:
        match node:
            case Call("**", (base, Number(exponent))):
                for target in targets:
                    if _is_close(exponent, target):
                        return base**target
        return node

    return _rewritten(proposed, round_exponent)


def _paired(
    ours: Sequence[_Item], theirs: Sequence[_Item], alike: Callable[[_Item, _Item], bool]
) -> bool:
    """Whether the two can be matched one to one, found by solving an assignment problem."""
    if len(ours) != len(theirs):
        return False
    if not ours:
        return True
    mismatch = [[not alike(a, b) for b in theirs] for a in ours]
    rows, columns = linear_sum_assignment(mismatch)
    return not any(mismatch[i][j] for i, j in zip(rows, columns, strict=True))


def _sums_alike(proposed: Sum, true: Sum) -> bool:
    return _paired(proposed, true, terms_alike)


def terms_alike(proposed: Monomial, true: Monomial) -> bool:
    return _paired(proposed.factors, true.factors, _factors_alike)


def _factors_alike(proposed: Power, true: Power) -> bool:
    return (
        _exponents_alike(proposed, true)
        and (proposed.odd == true.odd or None in (proposed.odd, true.odd))
        and proposed.base.kind == true.base.kind
        and proposed.base.name == true.base.name
        and _sums_alike(proposed.base.inside, true.base.inside)
    )


def _exponents_alike(proposed: Power, true: Power) -> bool:
    if true.base.kind != "exp":
        return _is_close(proposed.exponent.real, true.exponent.real)
    # A growth rate and a frequency may have any size, so only their presence must agree.
    growth_agrees = (proposed.exponent.real == 0) == (true.exponent.real == 0)
    oscillation_agrees = (proposed.exponent.imag == 0) == (true.exponent.imag == 0)
    return growth_agrees and oscillation_agrees


def _divides_by_a_sum(expr: Expr) -> bool:
    factors = [factor for term in expand(expr) for factor in term.factors]
    return any(factor.base.kind == "sum" and factor.exponent.real < 0 for factor in factors)


def _fractions_alike(proposed: Expr, true: Expr) -> bool:
    """Compare over a common denominator, as for `a*s/(b + s)` and `a - a*b/(b + s)`."""
    if not (_divides_by_a_sum(proposed) or _divides_by_a_sum(true)):
        return False
    # SymPy takes a third of a second to import, and most laws never need it.
    from physix.equations.symbolic import as_fraction

    if bool(_calls(proposed, "tanh")) != bool(_calls(true, "tanh")):
        proposed = _rewritten(proposed, _tanh_as_sigmoid)
        true = _rewritten(true, _tanh_as_sigmoid)
    ours = as_fraction(proposed)
    theirs = as_fraction(true)
    # A common denominator can hide an added term among those that are there already.
    for a, b in ((ours.whole_part, theirs.whole_part), (ours.remainder, theirs.remainder)):
        if a is not None and b is not None and not _sums_alike(expand(a), expand(b)):
            return False

    top = expand(ours.numerator)
    bottom = expand(ours.denominator)
    true_top = expand(theirs.numerator)
    true_bottom = expand(theirs.denominator)
    if not true_bottom:
        return False
    # Top and bottom may share a factor such as exp(x), so divide both by a term of the bottom.
    true_divisor = true_bottom[0]
    return any(
        _sums_alike(divide(top, divisor), divide(true_top, true_divisor))
        and _sums_alike(divide(bottom, divisor), divide(true_bottom, true_divisor))
        for divisor in bottom
    )


def _tanh_as_sigmoid(node: Call) -> Expr:
    return 1 - 2 / (call("exp", 2 * node.arguments[0]) + 1) if node.function == "tanh" else node
