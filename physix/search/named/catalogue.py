"""Reading and checking the catalogue of named laws: presets/laws.toml, and a user's own file."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from physix.equations.equation import Equation
from physix.equations.reader import read_equation, read_model
from physix.equations.tree import PI, Expr, names_in
from physix.errors import InputError
from physix.files import PRESETS
from physix.search.named.modifiers import DELAY_TIME, INPUT, MEASURED, NamedForm
from physix.selection.candidate import OWN_FIELD

OWN_LAWS = "PHYSIX_LAWS"
MAX_LAWS = 500
_SHIPPED = PRESETS / "laws.toml"


@dataclass(frozen=True, eq=False)
class NamedLaw:
    """An entry of the catalogue, in x, y and z for what is measured and u for the input."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    name: str
    equation: str
    about: str = ""
    requires: tuple[str, ...] = ()
    """Inequalities in its constants and starts, which keep it physical."""
    baseline: Literal["none", "optional"] = "none"
    """With "optional" it often has one, which then costs little and is always tried."""
    derive: Mapping[str, str] = field(default_factory=dict)
    """Formulas of its constants that people report, by their names."""
    curve: Literal["rises", "falls"] | None = None
    """What its fitted curve must do from its start, before anything else that it does."""
    swings: bool | None = None
    """Whether its curves oscillate. None if they may or may not."""
    common: bool = False
    """Whether people try it first, which raises its prior."""
    field: str = OWN_FIELD
    unit: str = ""
    """Of what it measures, where it would otherwise be taken for a plainer law."""
    variant_of: str = ""
    """The id of a more general law, which is tried in its place unless this one is asked for."""

    @cached_property
    def measured(self) -> tuple[str, ...]:
        return tuple(x for x in MEASURED if re.search(rf"\b{x}\b", self.equation))

    @cached_property
    def form(self) -> NamedForm:
        inputs = [INPUT] if re.search(rf"\b{INPUT}\b", self.equation) else []
        words = re.findall(r"[A-Za-z]\w+", self.equation)
        equation = read_model(self.equation, self.measured, inputs, dict.fromkeys(words, 1.0))

        conditions = tuple(_read_inequality(text, equation) for text in self.requires)
        formulas = {
            name: _read_formula(text, equation, DELAY_TIME) for name, text in self.derive.items()
        }
        return NamedForm(equation, self.measured, conditions, formulas)


def _read_formula(text: str, equation: Equation, *further_names: str) -> Expr:
    """It may use the variables and constants of `equation`."""
    names = (*equation.variables, *equation.constants, *further_names)
    formula = read_equation(f"derived' = {text}", params=dict.fromkeys(names, 1.0)).rates[0]
    for name in names_in(formula):
        if name not in (*names, PI):
            raise InputError(f"'{name}' in '{text}' is not in its equation.")
    return formula


def _read_inequality(text: str, equation: Equation) -> tuple[Expr, Expr]:
    """Its larger side, and its smaller one."""
    sides = re.split("[<>]=?", text)
    if len(sides) != 2:
        raise InputError(f"Write '{text}' as one inequality, such as k > 0.")
    left = _read_formula(sides[0], equation)
    right = _read_formula(sides[1], equation)
    return (left, right) if ">" in text else (right, left)


def laws() -> dict[str, NamedLaw]:
    """The named laws by id, with those in the file that `PHYSIX_LAWS` names."""
    catalogue: dict[str, NamedLaw] = {}
    for path in filter(None, (str(_SHIPPED), os.environ.get(OWN_LAWS))):
        try:
            catalogue |= _read(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            raise InputError(f"Cannot use the laws in {path}: {cause}.") from None
    return catalogue


def fields() -> list[str]:
    """Those that a user may name as what was measured, in the catalogue's order."""
    return list(dict.fromkeys(law.field for law in laws().values() if law.field != OWN_FIELD))


def check_field(name: str | None) -> str | None:
    """The field as the catalogue spells it. Letter case and the mark between words are free."""
    if not name:
        return None
    by_letters = {_letters_of(each): each for each in fields()}
    if _letters_of(str(name)) not in by_letters:
        known = ", ".join(by_letters.values())
        raise InputError(f"There is no field {name!r:.40}. Choose from: {known}.", ("field",))
    return by_letters[_letters_of(str(name))]


def _letters_of(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def own_ids() -> set[str]:
    """Of the laws that come from the user's file."""
    shipped = _read(_SHIPPED.read_text("utf-8-sig"))
    return {law_id for law_id, entry in laws().items() if entry is not shipped.get(law_id)}


@lru_cache(maxsize=8)
def _read(text: str) -> dict[str, NamedLaw]:
    tables = tomllib.loads(text)
    for table in tables.values():
        if isinstance(table, dict):
            # Files of release 0.3 have this key, which has no meaning now.
            table.pop("columns", None)
    try:
        entries = TypeAdapter(dict[str, NamedLaw]).validate_python(tables)
    except ValidationError as errors:
        error = errors.errors()[0]
        raise InputError(f"{'.'.join(map(str, error['loc']))}: {error['msg']}") from None
    if len(entries) > MAX_LAWS:
        raise InputError(f"it may hold {MAX_LAWS} laws")
    for law_id, entry in entries.items():
        try:
            if not entry.measured or entry.measured != MEASURED[: len(entry.measured)]:
                raise InputError("Call what is measured x, then y, then z.")
            _ = entry.form  # Reading it finds any fault.
        except InputError as error:
            raise InputError(f"[{law_id}] {error}") from None
    return entries
