"""Reading the values that people write beside a form, such as `L = 61,0 ± 0,5 cm`.

The equation reader takes only plain numbers. So errors and units are split off here first, by
regular expressions, and returned by the name of their value.
"""

import re
from collections.abc import Collection

from physix.equations.notation import to_plain
from physix.equations.units import standard_unit
from physix.equations.values import NUMBER, number_and_unit, si_value
from physix.errors import InputError
from physix.wording import quoted

Amount = tuple[float, str]
"""A number, and its unit if it was given one."""

# `name = value`, at the start or after a separator, and up to the next separator.
_ASSIGNMENT = re.compile(
    r"(?:^|[,;\n]|\b(?:with|where|and) )\s*(?P<name>\w+)\s*=(?P<value>[^,;\n=]+?)(?=[,;\n]| and |$)"
)
_PLUS_MINUS = r"(?:±|\+/?-|\\pm\b)"
_DECIMAL_COMMA = re.compile(rf"((?:=|{_PLUS_MINUS})\s*\(?[-−+]?)(\d+),(\d+)")
# `61 ± 0.5 cm`, `(61 ± 0.5) cm`, `61 cm ± 5 mm` or `61 cm ± 1%`.
_VALUE_WITH_ERROR = re.compile(
    rf"\(?\s*(?P<value>{NUMBER})\s*(?P<value_unit>[^()]*?)\s*{_PLUS_MINUS}"
    rf"\s*(?P<error>{NUMBER})\s*\)?\s*(?P<last_unit>.*)"
)
# Names such as `xdot` and `dxdt` begin an equation, and state no value.
_DERIVATIVE = re.compile("dot$|^d.*dt")
# As in `2 furlongs`, but not the x of `2 x 10^3`.
_WORD_AFTER_NUMBER = re.compile(r"\d [(\[]?[^\W\dx]")


def split_units(text: str) -> tuple[str, dict[str, str]]:
    """The text with `L = 61` for `L = 61 ± 0.5 cm`, and the unit of each such value."""
    text, _ = split_errors(text)
    # In `m = 20 g`, g is a gram even where the form has gravity.
    names_in_form = set(re.findall(r"\w+", _ASSIGNMENT.sub("", text))) - {"g"}
    units = {}

    def without_unit(assignment: re.Match[str]) -> str:
        if _DERIVATIVE.search(assignment["name"]):
            return assignment[0]
        value = assignment["value"]
        # In `L = 0.5 m`, m is the metre even where the form has a mass m. In `L = 0.5*m` it is not.
        reads_as_number = si_value(value) is not None
        amount = with_unit(value, () if reads_as_number else names_in_form)
        if not amount:
            if reads_as_number and _WORD_AFTER_NUMBER.search(value):
                raise InputError(f"Cannot read the unit in {quoted(assignment[0].strip(',; '))}.")
            return assignment[0]
        number, units[_name_of(assignment)] = amount
        return _with_value(assignment, repr(number))

    return _ASSIGNMENT.sub(without_unit, text), units


def split_errors(text: str) -> tuple[str, dict[str, Amount]]:
    """The text with `L = 61 cm` for `L = 61 ± 0.5 cm`, and each such standard error."""
    errors: dict[str, Amount] = {}

    def without_error(assignment: re.Match[str]) -> str:
        parts = _VALUE_WITH_ERROR.fullmatch(assignment["value"].strip().replace("−", "-"))
        if not parts:
            return assignment[0]
        last_unit = parts["last_unit"]
        # In `x = 2 +-3*y`, the signs are arithmetic.
        if last_unit and not with_unit(f"1 {last_unit}"):
            return assignment[0]

        error = abs(float(parts["error"]))
        value_unit = parts["value_unit"]
        if last_unit == "%" and value_unit != "%":
            error = error * abs(float(parts["value"])) / 100
            error_unit = value_unit
        else:
            error_unit = last_unit or value_unit
            value_unit = value_unit or last_unit
        errors[_name_of(assignment)] = with_unit(f"{error} {error_unit}") or (error, error_unit)
        return _with_value(assignment, f"{parts['value']} {value_unit}".strip())

    text = _DECIMAL_COMMA.sub(_with_decimal_point, text)
    return _ASSIGNMENT.sub(without_error, text), errors


def with_unit(text: str, names: Collection[str] = ()) -> Amount | None:
    """`text` as a number and its unit, or None. A word among `names` is no unit."""
    plain = text.replace("−", "-").replace("²", "^2").replace("³", "^3")
    amount = number_and_unit(plain, names)
    if not amount:
        return None
    number, unit = amount
    return number, unit if "(" in unit else standard_unit(unit)


def _name_of(assignment: re.Match[str]) -> str:
    return to_plain(assignment["name"]).strip()


def _with_value(assignment: re.Match[str], value: str) -> str:
    up_to_value = assignment[0][: assignment.start("value") - assignment.start()]
    return f"{up_to_value} {value}"


def _with_decimal_point(number: re.Match[str]) -> str:
    before, whole, fraction = number.groups()
    if len(fraction) == 3 and len(whole) <= 3 and not whole.startswith("0"):
        raise InputError(
            f"{whole},{fraction} may mean {whole}{fraction} or {whole}.{fraction}. Write which."
        )
    return f"{before}{whole}.{fraction}"
