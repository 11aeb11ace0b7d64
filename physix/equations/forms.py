"""Whether two laws have the same form: the same terms, whatever their coefficients."""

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
    proposed, true = (dict(_with_numbers(law, names).items()) for law in (proposal, truth))
    return proposed.keys() == true.keys() and all(_same(proposed[x], true[x]) for x in true)


def _with_numbers(law: str | Equation, variables: list[str]) -> Equation:
    equation = law if isinstance(law, Equation) else read_equation(law, variables)
    return equation.filled(constant_values(equation, None))


def _same(proposed: Expr, true: Expr) -> bool:
    try:
        # (1 - x)**2.02 cannot be multiplied out as (1 - x)**2 is, so try it with the true exponent.
        return any(
            _sums_alike(expand(variant), expand(true)) or _fractions_alike(variant, true)
            for variant in dict.fromkeys((proposed, _with_exponents_of(true, proposed)))
        )
    except (ArithmeticError, ValueError):
        return False  # Undefined, or far larger than any law.


def _close(exponent: float, true: float) -> bool:
    return abs(exponent - true) <= (EXPONENT_TOLERANCE + 1e-9) * abs(true)


def _rewritten(expr: Expr, rule: Callable[[Call], Expr]) -> Expr:
    if not isinstance(expr, Call):
        return expr
    return rule(Call(expr.function, tuple(_rewritten(a, rule) for a in expr.arguments)))


def _calls(expr: Expr, function: str) -> list[Call]:
    return [node for node in walk(expr) if isinstance(node, Call) and node.function == function]


def _with_exponents_of(true: Expr, proposed: Expr) -> Expr:
    exponents = [node.arguments[1] for node in _calls(true, "**")]
    values = [1.0, *(exponent.value for exponent in exponents if isinstance(exponent, Number))]

    def snap(node: Call) -> Expr:
        match node:
            case Call("**", (base, Number(exponent))):
                return base ** next(
                    (value for value in values if _close(exponent, value)), exponent
                )
        return node

    return _rewritten(proposed, snap)


def _paired(
    ours: Sequence[_Item], theirs: Sequence[_Item], alike: Callable[[_Item, _Item], bool]
) -> bool:
    """Whether the two can be matched one to one."""
    if len(ours) != len(theirs) or not ours:
        return len(ours) == len(theirs)
    mismatch = [[not alike(a, b) for b in theirs] for a in ours]
    return not any(mismatch[i][j] for i, j in zip(*linear_sum_assignment(mismatch), strict=True))


def _sums_alike(proposed: Sum, true: Sum) -> bool:
    return _paired(proposed, true, terms_alike)


def terms_alike(proposed: Monomial, true: Monomial) -> bool:
    return _paired(proposed.factors, true.factors, _factors_alike)


def _factors_alike(proposed: Power, true: Power) -> bool:
    ours, theirs = proposed.exponent, true.exponent
    if true.base.kind == "exp":
        exponents_agree = (ours.real == 0, ours.imag == 0) == (theirs.real == 0, theirs.imag == 0)
    else:
        exponents_agree = _close(ours.real, theirs.real)
    return (
        exponents_agree
        and (proposed.odd == true.odd or None in (proposed.odd, true.odd))
        and (proposed.base.kind, proposed.base.name) == (true.base.kind, true.base.name)
        and _sums_alike(proposed.base.inside, true.base.inside)
    )


def _fractions_alike(proposed: Expr, true: Expr) -> bool:
    """Compare over a common denominator, as for `a*s/(b + s)` and `a - a*b/(b + s)`."""
    factors = [f for expr in (proposed, true) for term in expand(expr) for f in term.factors]
    if not any(f.base.kind == "sum" and f.exponent.real < 0 for f in factors):
        return False
    # SymPy takes a third of a second to import, and most laws never need it.
    from physix.equations.symbolic import as_fraction

    if bool(_calls(proposed, "tanh")) != bool(_calls(true, "tanh")):
        proposed, true = _rewritten(proposed, _tanh_as_sigmoid), _rewritten(true, _tanh_as_sigmoid)
    ours, theirs = as_fraction(proposed), as_fraction(true)
    # A common denominator can hide an added term among those that are there already.
    for a, b in ((ours.whole_part, theirs.whole_part), (ours.remainder, theirs.remainder)):
        if a is not None and b is not None and not _sums_alike(expand(a), expand(b)):
            return False
    top, bottom = expand(ours.numerator), expand(ours.denominator)
    true_top, true_bottom = expand(theirs.numerator), expand(theirs.denominator)
    # Top and bottom may share a factor such as exp(x), so each is measured against a bottom term.
    return any(
        _sums_alike(divide(top, unit), divide(true_top, true_unit))
        and _sums_alike(divide(bottom, unit), divide(true_bottom, true_unit))
        for unit in bottom
        for true_unit in true_bottom[:1]
    )


def _tanh_as_sigmoid(node: Call) -> Expr:
    return 1 - 2 / (call("exp", 2 * node.arguments[0]) + 1) if node.function == "tanh" else node
