"""The two failures that front ends show as one sentence, and the checks of settings.

Any other exception is a bug, and keeps its traceback.
"""

from numbers import Real


class InputError(ValueError):
    """An equation, file or setting cannot be used. The message names the cause and a remedy.

    A second argument holds the Python names of the options that would help. Each front end words
    those in its own way.
    """

    @property
    def options(self) -> tuple[str, ...]:
        return self.args[1] if len(self.args) > 1 else ()

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""


class PlayerError(RuntimeError):
    """A player could not answer, through no fault of its physics. It costs no turn."""


def check_number(value: object, what: str, low: float, high: float, kind: str = "number") -> float:
    """Returns `value` if it is from `low` to `high`. `what` and `kind` word the error otherwise."""
    # NaN fails every comparison, so `not value <= high` refuses it too.
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise InputError(f"{what} must be a {kind} from {low} to {high}, not {value!r:.40}.")
    return float(value)


def check_whole_number(value: object, what: str, low: int, high: int) -> int:
    """Takes 3.0 as well as 3, since number fields and JSON do not tell them apart."""
    number = check_number(value, what, low, high, kind="whole number")
    if not number.is_integer():
        raise InputError(f"{what} must be a whole number, not {number}.")
    return int(number)


def check_choice(value: object, what: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{what} must be {' or '.join(choices)}, not {value!r:.40}.")
    return value
