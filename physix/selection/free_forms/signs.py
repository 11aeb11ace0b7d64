"""The part of a free form's cost that depends on the signs of its fitted constants.

Some signs make little physical sense: friction that pushes, an amount that is lost when none is
left, or a denominator that can be zero.
"""

from collections.abc import Mapping, Sequence, Set

from physix.equations.tree import TIME, compute
from physix.selection.free_forms import prices
from physix.selection.free_forms.description_length import FormCosts
from physix.selection.free_forms.structure import (
    Function,
    Kind,
    Shape,
    Structure,
    Summand,
    names_of,
)


def sign_cost(costs: FormCosts, structure: Structure, values: Mapping[str, float]) -> float:
    """In nats."""
    # A variable that counts from a fitted origin is no amount, whatever its readings.
    centred = {structure.roles[name].of for name in structure.constants(Kind.ORIGIN)}
    amounts = costs.amounts - centred

    cost = 0.0
    steady_losses = 0
    for x, row in structure.rows.items():
        if x in costs.rate_of.values():  # x is a velocity, so its terms are forces.
            if _only_friction_pushes(row, x, values):
                cost += prices.PUSHING_FRICTION
        elif x in amounts and x not in costs.rate_of:
            steady_losses += _count_steady_losses(row, x, amounts, values)
            if costs.kinetic:
                cost += _growth_cost(row, x, values)

    measured = {*costs.variables} - costs.hidden
    if len(measured) > 1 and costs.amounts >= measured:
        if steady_losses or centred or costs.hidden or not _is_rate_law(structure, values):
            cost += prices.NOT_KINETIC
        if any(TIME in names_of(shape) for _, shape in structure.terms):
            cost += prices.NOT_KINETIC

    cost += prices.POLE * sum(values[name] < 0 for name in structure.constants(Kind.DENOMINATOR))
    return cost + prices.STEADY_LOSS * steady_losses


def _only_friction_pushes(row: Sequence[Summand], rate: str, values: Mapping[str, float]) -> bool:
    """Whether all friction pushes, with no other term in `rate` to brake, as van der Pol's does."""
    frictions = [each for each in row if _is_friction(each.shape, rate)]
    of_rate = [each for each in row if rate in names_of(each.shape)]
    if not frictions or len(frictions) != len(of_rate):
        return False
    return all(compute(each.coefficient, values) > 0 for each in frictions)


def _is_friction(shape: Shape, rate: str) -> bool:
    """Whether it depends on `rate` alone, and has its sign."""
    functions = [function.name for function in shape.functions]
    if names_of(shape) != {rate} or not {*functions} <= {"sign", "abs", "**"}:
        return False
    return (len(shape.powers) + functions.count("sign")) % 2 == 1


def _count_steady_losses(
    row: Sequence[Summand], x: str, amounts: Set[str], values: Mapping[str, float]
) -> int:
    """The terms that go on lowering the amount `x` when it has run out."""
    steady = [each for each in row if _is_positive_at_zero(each.shape, x, amounts)]
    losses = [each.shape for each in steady if compute(each.coefficient, values) < 0]
    gains = {each.shape for each in steady} - {*losses}
    # In y - b*y/(L - x), the loss only stops the gain before x reaches its total L.
    saturating = [loss for loss in losses if x in names_of(loss) and Shape(loss.powers) in gains]
    return len(losses) - len(saturating)


def _is_positive_at_zero(shape: Shape, x: str, amounts: Set[str]) -> bool:
    """Whether it is positive even where the amount `x` is zero."""
    if x in shape.powers or not names_of(shape) <= amounts:
        return False
    return all(
        function.name == "/"
        or (function.name in ("**", "sqrt", "exp") and x not in names_of(*function.argument))
        for function in shape.functions
    )


def _growth_cost(row: Sequence[Summand], x: str, values: Mapping[str, float]) -> float:
    """For the terms that are plain powers of `x` itself."""
    is_gain_by_power = {
        len(shape.powers): bool(compute(coefficient, values) > 0)
        for shape, coefficient in row
        if not shape.functions and {*shape.powers} == {x}
    }
    if is_gain_by_power == {1: True, 2: False}:
        return -prices.LOGISTIC_DISCOUNT
    runaways = sum(is_gain for power, is_gain in is_gain_by_power.items() if power > 1)
    return prices.RUNAWAY_GROWTH * runaways


def _is_rate_law(structure: Structure, values: Mapping[str, float]) -> bool:
    are_rational = all(_is_rational(shape) for _, shape in structure.terms)
    return are_rational and all(values[name] > 0 for name in structure.constants(Kind.EXPONENT))


def _is_rational(shape: Shape) -> bool:
    """Whether it is made of quotients, powers and Gompertz's `x*log(x)`, as rate laws are."""

    def is_allowed(function: Function) -> bool:
        if function.name == "log":
            return names_of(*function.argument) <= {*shape.powers}
        is_plain_power = function.name in ("**", "sqrt") and len(function.argument) == 1
        if function.name != "/" and not is_plain_power:
            return False
        return all(map(_is_rational, function.argument))

    return all(map(is_allowed, shape.functions))
