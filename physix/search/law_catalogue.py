"""The catalogue of laws that have names: presets/laws.toml, and a user's own file."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from physix.equations.equation import Equation, rate_name
from physix.equations.reader import read_equation, read_model
from physix.equations.tree import PI, Expr, Name, Number, names_in, substitute
from physix.errors import InputError
from physix.files import PRESETS
from physix.numerics.unit_conversion import need_kelvin, raised

OWN_LAWS = "PHYSIX_LAWS"
MAX_LAWS = 500
MEASURED, INPUT, BASELINE = ("x", "y", "z"), "u", "x_0"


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
    derive: Mapping[str, str] = field(default_factory=dict)
    columns: str = ""
    """A pattern for the headers and units of the data that it is usually for."""
    swings: bool | None = None
    """Whether its curves oscillate. None if they may or may not."""
    common: bool = False
    field: str = "your own"

    @cached_property
    def measured(self) -> tuple[str, ...]:
        return tuple(x for x in MEASURED if re.search(rf"\b{x}\b", self.equation))

    @cached_property
    def form(self) -> "NamedForm":
        inputs = [INPUT] if re.search(rf"\b{INPUT}\b", self.equation) else []
        words = re.findall(r"[A-Za-z]\w+", self.equation)
        equation = read_model(self.equation, self.measured, inputs, dict.fromkeys(words, 1.0))
        known = dict.fromkeys((*equation.variables, *equation.constants), 1.0)

        def formula(text: str) -> Expr:
            read = read_equation(f"derived' = {text}", params=known).rates[0]
            if strangers := [name for name in names_in(read) if name not in (*known, PI)]:
                raise InputError(f"'{strangers[0]}' in '{text}' is not in its equation.")
            return read

        conditions = []
        for text in self.requires:
            if len(sides := re.split("[<>]=?", text)) != 2:
                raise InputError(f"Write '{text}' as one inequality, such as k > 0.")
            left, right = map(formula, sides)
            conditions.append((left, right) if ">" in text else (right, left))
        formulas = {name: formula(text) for name, text in self.derive.items()}
        return NamedForm(self, equation, tuple(conditions), formulas)

    def forms(self) -> Iterator["NamedForm"]:
        """As it is written, and on a baseline where it may have one."""
        yield self.form
        if self.baseline == "optional":
            yield self.form.on_baseline()


@dataclass(frozen=True, eq=False)
class NamedForm:
    """A named law as it is fitted."""

    entry: NamedLaw
    equation: Equation
    conditions: tuple[tuple[Expr, Expr], ...]
    """In each pair the first is the larger."""
    formulas: Mapping[str, Expr]
    has_baseline: bool = False

    @property
    def name(self) -> str:
        return self.entry.name + (", on a baseline" if self.has_baseline else "")

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """Those of its conditions that set one name against a number."""
        bounds: dict[str, tuple[float, float]] = {}
        for larger, smaller in self.conditions:
            match larger, smaller:
                case Name(name), Number(low):
                    bounds[name] = low, bounds.get(name, (0, float("inf")))[1]
                case Number(high), Name(name):
                    bounds[name] = bounds.get(name, (-float("inf"), 0))[0], high
        return bounds

    def on_baseline(self) -> "NamedForm":
        x, level = MEASURED[0], Name(BASELINE)
        if x in self.equation.outputs:
            outputs = {**self.equation.outputs, x: self.equation.outputs[x] + level}
            return replace(
                self, equation=replace(self.equation, outputs=outputs), has_baseline=True
            )
        shift = {x: Name(x) - level}
        return replace(
            self._with(shift), equation=self.equation.substitute(shift), has_baseline=True
        )

    def renamed(self, columns: Mapping[str, str]) -> "NamedForm":
        """In the names of the data. A name of its own that the data has taken gains a suffix."""
        names = {**columns, **{rate_name(x): rate_name(name) for x, name in columns.items()}}
        names |= {BASELINE: f"{columns[MEASURED[0]]}_0"}
        taken = {name.replace("_", "") for name in names.values()}
        own = {*self.equation.variables, *self.equation.constants} - {*names}
        names |= {name: f"{name}_law" for name in own if name.replace("_", "") in taken}
        as_names = {old: Name(new) for old, new in names.items()}
        return replace(self._with(as_names), equation=self.equation.rename(names))

    def on_scale(self, units: Mapping[str, str]) -> "NamedForm":
        """For data in °C or °F, where it takes powers of the absolute temperature."""
        warm = need_kelvin(self.equation, units)
        if not (warm and re.search(self.entry.columns, f"temperature {units[warm[0]]}", re.I)):
            return self
        zero = 273.15 if "C" in units[warm[0]] else 459.67
        shift = {name: Name(name) + zero for name in raised(self.equation)}
        return replace(self._with(shift), equation=self.equation.substitute(shift))

    def _with(self, changes: Mapping[str, Expr]) -> "NamedForm":
        conditions = ((substitute(a, changes), substitute(b, changes)) for a, b in self.conditions)
        formulas = {name: substitute(formula, changes) for name, formula in self.formulas.items()}
        return replace(self, conditions=tuple(conditions), formulas=formulas)


def laws() -> dict[str, NamedLaw]:
    """The named laws by id, with those in the file that `PHYSIX_LAWS` names."""
    found: dict[str, NamedLaw] = {}
    for path in filter(None, (str(PRESETS / "laws.toml"), os.environ.get(OWN_LAWS))):
        try:
            found |= _read(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            raise InputError(f"Cannot use the laws in {path}: {cause}.") from None
    return found


@lru_cache(maxsize=8)
def _read(text: str) -> dict[str, NamedLaw]:
    try:
        entries = TypeAdapter(dict[str, NamedLaw]).validate_python(tomllib.loads(text))
    except ValidationError as errors:
        error = errors.errors()[0]
        raise InputError(f"{'.'.join(map(str, error['loc']))}: {error['msg']}") from None
    if len(entries) > MAX_LAWS:
        raise InputError(f"it may hold {MAX_LAWS} laws")
    for law_id, entry in entries.items():
        try:
            re.compile(entry.columns)
            if not entry.measured or entry.measured != MEASURED[: len(entry.measured)]:
                raise InputError("Call what is measured x, then y, then z.")
            list(entry.forms())
        except (InputError, re.error) as error:
            raise InputError(f"[{law_id}] {error}") from None
    return entries
