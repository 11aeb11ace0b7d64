"""Reading the formulas of the quantities that a user asks to derive, such as `tau = 1/k`."""

from collections.abc import Mapping, Sequence

from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.equations.tree import PI, Expr, names_in, substitute
from physix.errors import InputError
from physix.wording import listed


def read_formulas(
    texts: Mapping[str, str], equation: Equation, stated: Mapping[str, float]
) -> dict[str, Expr]:
    """Reads each of `texts`, by the name of its quantity. Raises `InputError` on any other name.

    A formula may use the equation's constants, the `stated` values and the earlier formulas, which
    are substituted into it. It may use a variable too, which stands for that variable's start.
    """
    allowed = (*equation.constants, *equation.variables, *stated)
    formulas: dict[str, Expr] = {}
    for name, text in texts.items():
        formula = _read_formula(name, text, allowed, formulas)
        for used in names_in(formula):
            if used not in allowed and used != PI:
                raise _unknown_name_error(name, used, equation)
        formulas[name] = formula
    return formulas


def _read_formula(
    name: str, text: str, allowed: Sequence[str], earlier: Mapping[str, Expr]
) -> Expr:
    # The reader takes only equations, so the formula is read as the rate of a dummy variable.
    # The dummy values tell the reader which names exist.
    dummy_values = dict.fromkeys([*allowed, *earlier], 1.0)
    try:
        dummy = read_equation(f"derived' = {text}", params=dummy_values)
    except InputError as error:
        raise InputError(f"Cannot derive {name}. {error}") from None
    return substitute(dummy.rates[0], {**dummy.stated, **earlier})


def _unknown_name_error(quantity: str, unknown: str, equation: Equation) -> InputError:
    constants = listed(equation.constants, 9) or "none"
    return InputError(
        f"Cannot derive {quantity}: {unknown} is not a constant of the law, which has {constants}. "
        f"State a value beside your own equation, as in '…, {unknown} = 75 cm'.",
        ("derive", "equation"),
    )
