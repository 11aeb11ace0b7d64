"""One option of `discover`: how the front ends show it, and the values that its kind takes."""

from dataclasses import dataclass
from typing import Any

from physix.equations.statements import MAX_EQUATION_CHARS, check_length
from physix.errors import InputError, check_whole_number
from physix.lab.option_values import (
    as_entries,
    as_list,
    read_duration,
    read_names,
    read_number,
    read_statements,
)

MAX_INTEGER = 10**9

_ENTRIES = list[str] | dict[str, Any] | str | None
_TYPE_OF_KIND = {
    "text": str | None,
    "choice": str | None,
    "column": str | int | None,
    "columns": list[str | int] | str | int | None,
    "runs": int | str | list[int] | None,
    "number": float | None,
    "amount": float | str | None,
    "integer": int | None,
    "switch": bool,
    "names": _ENTRIES,
    "statements": _ENTRIES,
}


@dataclass(frozen=True)
class Option:
    name: str
    """That of its field in `Options`."""
    default: Any
    kind: str
    """A key of `_TYPE_OF_KIND`. It decides how a value is read, and which control shows it."""
    group: str
    """The heading under which it is listed."""
    label: str
    """What the page calls it."""
    help: str
    example: str = ""
    choices: tuple[str, ...] = ()
    """The only values that a "choice" may take."""
    flag_name: str = ""
    """The command line's word for it, where that is not its name."""

    @property
    def flag(self) -> str:
        """Such as `--per-run`."""
        return "--" + (self.flag_name or self.name.replace("_", "-"))

    @property
    def annotation(self) -> Any:
        """The type of all that a program may give for it."""
        return _TYPE_OF_KIND[self.kind]

    def normalise(self, value: Any) -> Any:
        """The value as `Options` holds it. None or a blank text gives the default.

        Raises `InputError` if the value is not of this kind.
        """
        if value is None or (isinstance(value, str) and not value.strip()):
            return self.default
        match self.kind:
            case "text" | "choice" | "column":
                return self._read_text(value)
            case "columns":
                return tuple(str(column) for column in as_list(value) if column not in (None, ""))
            case "number":
                return read_number(str(value), self.name)
            case "integer":
                number = read_number(str(value), self.name)
                return check_whole_number(number, self.label, 1, MAX_INTEGER)
            case "amount":
                return read_duration(str(value), self.name)
            case "switch":
                return bool(value)
            case "names":
                self._check_length(value)
                return read_names(value)
            case "statements":
                self._check_length(value)
                return read_statements(value)
        # "runs" stay as they were given. `Options.run_numbers` reads them.
        return value

    def _read_text(self, value: Any) -> str:
        if not isinstance(value, str | int):
            raise InputError(f"Give this as text, not {value!r:.40}.", (self.name,))
        if self.choices and value not in self.choices:
            raise InputError(f"Give {' or '.join(self.choices)}, not {value!r:.40}.", (self.name,))
        return str(value).strip()

    def _check_length(self, value: Any) -> None:
        check_length("".join(as_entries(value)), MAX_EQUATION_CHARS, f"entry under “{self.label}”")
