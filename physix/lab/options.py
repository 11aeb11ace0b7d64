"""The options of `discover`, from which the command, the API and the page are all built."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from physix.episode.episode import DEFAULT_TURNS
from physix.episode.record import MAX_TURNS
from physix.equations.equation import BETWEEN
from physix.equations.reader import MAX_EQUATION_CHARS, check_length
from physix.errors import InputError, check_number, check_whole_number
from physix.lab.option_values import (
    as_entries,
    as_list,
    read_amount,
    read_duration,
    read_names,
    read_number,
    read_runs,
    read_statements,
)
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.noise_models import NOISE_MODELS
from physix.numerics.stated_values import Amount
from physix.players import make_player
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.request import DEFAULT_TEMPERATURE, REASONING_EFFORTS
from physix.search.named.catalogue import check_field, laws
from physix.tables.document import Format
from physix.wording import Note, quoted, sentence

DATA, FORMAT, FORM, FIT, MODEL = "Data", "File format", "Form", "Fit options", "Language model"
MAX_DERIVED = 40
_ENTRIES = list[str] | dict[str, Any] | str | None
_ANNOTATIONS = {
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
    default: Any
    kind: str
    group: str
    label: str
    help: str
    example: str = ""
    choices: tuple[str, ...] = ()
    spelling: str = ""
    """Of its flag, where that is not its name."""

    @property
    def flag(self) -> str:
        return "--" + (self.spelling or self.name.replace("_", "-"))

    @property
    def annotation(self) -> Any:
        """All that a program may give for it."""
        return _ANNOTATIONS[self.kind]


def _option(default: Any, *description: str, **rest: Any) -> Any:
    return dataclasses.field(default=default, metadata={"description": description, "rest": rest})


@dataclass(frozen=True)
class Options:
    """What the user has chosen and knows. Whatever is left open is guessed.

    Each takes the text of a box, a list, or a dict such as `{"k": [0, 5]}`. Their order is that of
    the arguments of /discover, so a new one goes last.
    """

    time: str | None = _option(None, "column", DATA, "Time", "A header, or a position from 1.")
    columns: tuple[str, ...] = _option((), "columns", DATA, "Measured", "The measured columns.")
    run: int | str | tuple[int, ...] | None = _option(
        None, "runs", DATA, "Run", "The runs to fit: 2, or 1,3-5, or all."
    )
    start: float | None = _option(
        None, "number", DATA, "From", "Start of the window, in the file's time.", spelling="from"
    )
    end: float | None = _option(None, "number", DATA, "To", "End of the window.", spelling="to")
    equation: str = _option(
        "", "text", FORM, "Your own equation", "Its constants are fitted.", "x'' = -k*x - b*x'"
    )
    model: str = _option(
        SEARCH, "text", MODEL, "Model", "It sees a sample, and its forms join the search's."
    )
    whole: bool = _option(False, "switch", DATA, "Use the whole run", "Cut nothing away.")
    check_run: int | None = _option(
        None, "integer", DATA, "Check the law on", "Forecast this run, and do not fit it."
    )
    sheet: str | None = _option(None, "text", DATA, "Sheet", "The name of a workbook's sheet.")
    interval: float | str | None = _option(
        None, "amount", FORMAT, "Time between rows", "For a file with no time column.", "0.5 s"
    )
    decimal: str | None = _option(
        None, "choice", FORMAT, "Decimal mark", "Where it is unclear.", choices=("point", "comma")
    )
    dates: str | None = _option(
        None, "choice", FORMAT, "Dates", "Day or month first.", choices=("dmy", "mdy")
    )
    keep_glitches: bool = _option(False, "switch", FIT, "Keep glitches", "Use stray readings too.")
    inputs: tuple[str, ...] | None = _option(
        None, "columns", DATA, "Inputs", "The columns that drive the system."
    )
    uncertainties: tuple[str, ...] = _option(
        (), "columns", DATA, "Uncertainties", "A column for each measured one, or as in x=dx."
    )
    hold: tuple[str, ...] = _option(
        (), "names", FIT, "Hold", "Constants that keep their stated values.", "L = 0.83"
    )
    bounds: tuple[str, ...] = _option(
        (), "statements", FIT, "Bounds", "Limits on constants.", "k = 0:5"
    )
    initial: tuple[str, ...] = _option(
        (), "statements", FIT, "Known starts", "At the first sample, or as in x(0) = 1.", "x = 1"
    )
    per_run: tuple[str, ...] = _option(
        (), "names", FIT, "Per run", "Constants that differ between runs, or all.", "k, b"
    )
    known: str = _option(
        "", "text", FIT, "Known terms", "Terms that the search's law must hold.", "x'' = -k*x"
    )
    derive: tuple[str, ...] = _option(
        (), "statements", FIT, "Derive", "Quantities to work out from the constants.", "tau = 1/k"
    )
    as_written: bool = _option(
        False,
        "switch",
        FIT,
        "No rival with an offset",
        "Do not try your equation about a sensor's zero.",
    )
    encoding: str | None = _option(None, "text", FORMAT, "Encoding", "Of a text file.", "cp1251")
    max_tokens: int | None = _option(
        None, "integer", MODEL, "Reply budget", "The tokens of a reply, thinking included."
    )
    reasoning_effort: str | None = _option(
        None, "choice", MODEL, "Reasoning", "How long it thinks.", choices=tuple(REASONING_EFFORTS)
    )
    max_turns: int = _option(
        DEFAULT_TURNS, "integer", MODEL, "Turns", f"The turn budget, 1 to {MAX_TURNS}."
    )
    temperature: float = _option(
        DEFAULT_TEMPERATURE, "number", MODEL, "Temperature", "Of the model's sampling, 0 to 2."
    )
    units: tuple[str, ...] = _option(
        (),
        "statements",
        FORMAT,
        "Units",
        "Where a column has none, or a wrong one.",
        "x = cm",
        spelling="unit",
    )
    between: str | None = _option(
        None, "choice", FIT, "Inputs between samples", "What they do there.", choices=BETWEEN
    )
    noise_model: str | None = _option(
        None, "choice", FIT, "Noise", "How it grows with the value.", choices=NOISE_MODELS
    )
    law: str = _option(
        "", "text", FORM, "Named law", "Fit this one alone. `physix laws` lists them."
    )
    field: str | None = _option(
        None,
        "text",
        FORM,
        "What did you measure?",
        "The field, as `physix laws` lists them.",
        "heat",
    )
    group: str | None = _option(
        None, "column", FIT, "Group by", "Compare each run's constants by this column.", "Condition"
    )
    plate_map: str = _option(
        "", "text", FIT, "Plate map", "The constant that a plate's map shows first.", "r"
    )

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, _normalised(getattr(self, name), option))
        object.__setattr__(self, "field", check_field(self.field))
        self._check_data()
        self._check_fit()

    def _check_data(self) -> None:
        for run in (*self.run_numbers, self.check_run):
            if run is not None:
                check_whole_number(run, "The run", 1, 10**9)
        if self.interval is not None:
            check_number(self.step[0], "The interval", 1e-30, 1e30)
            if self.time is not None:
                raise InputError("Give a time column or a step, not both.", ("time", "interval"))
        ends = [end for end in (self.start, self.end) if end is not None]
        if len(ends) == 2 and ends[0] >= ends[1]:
            raise InputError(
                f"The window from {ends[0]:g} to {ends[1]:g} must start before it ends."
            )
        if ends and self.whole:
            raise InputError("Give a window or the whole run, not both.", ("start", "end", "whole"))

    def _check_fit(self) -> None:
        check_whole_number(self.max_turns, "The turn budget", 1, MAX_TURNS)
        if self.law and (self.equation or self.known):
            raise InputError(
                "Give a named law or a form of your own, not both.", ("law", "equation")
            )
        if self.law and self.law not in laws():
            close = get_close_matches(self.law, laws(), n=1)
            advice = f"Did you mean '{close[0]}'?" if close else "`physix laws` lists them."
            raise InputError(f"There is no law {quoted(self.law)}. {advice}")
        if self.equation and self.known:
            text = "Give a whole form or terms for the search to build on, not both."
            raise InputError(text, ("equation", "known"))
        given = {"hold": self.held, "bounds": self.limits, "initial": self.starts}
        for name, entries in given.items():
            if entries and not self.equation:
                raise InputError("This needs a form of your own.", (name, "equation"))
        if self.per_run and not (self.equation or self.law):
            text = "This needs a form of your own, or a named law."
            raise InputError(text, ("per_run", "equation", "law"))
        if self.group and not self.per_run:
            text = "Say which constants differ between the runs, for the groups to be compared in."
            raise InputError(text, ("group", "per_run"))
        if len(self.formulas) > MAX_DERIVED:
            raise InputError(f"Derive at most {MAX_DERIVED} quantities.", ("derive",))

    def player(self, **credentials: Any) -> Player | None:
        """The language model, if one is to be asked. `credentials` go to `make_player`."""
        if self.equation or self.law or self.model == SEARCH:
            return None
        return make_player(
            self.model,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            reasoning_effort=self.reasoning_effort,
            **credentials,
        )

    @property
    def format(self) -> Format:
        return Format(self.decimal, self.dates, self.encoding)

    @property
    def step(self) -> Amount:
        """`interval`, and its unit."""
        number, _, unit = str(self.interval).partition(" ")
        return float(number), unit

    @property
    def leaves_window_open(self) -> bool:
        return self.start is None and self.end is None and not self.whole

    @property
    def takes_all_runs(self) -> bool:
        return isinstance(self.run, str) and self.run.strip().lower() == ALL

    @property
    def run_numbers(self) -> list[int]:
        """Those that `run` lists. Empty if it is unset or takes all."""
        if self.run is None or self.takes_all_runs:
            return []
        return read_runs(self.run) if isinstance(self.run, str) else as_list(self.run)

    @property
    def held(self) -> dict[str, Amount | None]:
        """None where the value stands beside the equation."""
        parts = (entry.partition("=") for entry in self.hold)
        return {name: read_amount(value, "hold") if given else None for name, given, value in parts}

    @property
    def limits(self) -> dict[str, tuple[Amount, Amount]]:
        """A unit that follows one end alone is that of both."""
        limits = {}
        for name, text in self._pairs("bounds").items():
            low, colon, high = (part.strip() for part in text.partition(":"))
            (least, unit), (most, other) = (
                read_amount(low or "-inf", "bounds"),
                read_amount(high or "inf", "bounds"),
            )
            if not colon or (least >= most and (unit or other) == (other or unit)):
                text = f"Give {quoted(name)} a lower and then a higher limit, as in k=0:5 or k=0:."
                raise InputError(text, ("bounds",))
            limits[name] = (least, unit or other), (most, other or unit)
        return limits

    @property
    def starts(self) -> dict[str, Amount]:
        pairs = self._pairs("initial").items()
        return {name.removesuffix("(0)"): read_amount(text, "initial") for name, text in pairs}

    @property
    def column_units(self) -> dict[str, str]:
        return self._pairs("units")

    @property
    def starts_at_zero(self) -> bool:
        return any("(0)" in entry for entry in self.initial)

    @property
    def formulas(self) -> dict[str, str]:
        formulas = self._pairs("derive")
        if odd := [name for name in formulas if not name.isidentifier()]:
            raise InputError(f"Name {quoted(odd[0])} in one word, as in t_half.", ("derive",))
        return formulas

    def _pairs(self, option: str) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for entry in getattr(self, option):
            name, _, right = (part.strip() for part in entry.partition("="))
            if not (name and right):
                example = OPTIONS[option].example
                raise InputError(f"Write {quoted(entry)} like {example}.", (option,))
            if pairs.setdefault(name, right) != right:
                raise InputError(f"{quoted(name)} is given twice. Keep one.", (option,))
        return pairs


OPTIONS = {
    f.name: Option(f.name, f.default, *f.metadata["description"], **f.metadata["rest"])
    for f in fields(Options)
}


def with_flags(said: Note | InputError) -> str:
    return sentence(said, lambda name: OPTIONS[name].flag)


def _normalised(value: Any, option: Option) -> Any:
    if value is None or (isinstance(value, str) and not value.strip()):
        return option.default
    if option.kind in ("names", "statements"):
        check_length(
            "".join(as_entries(value)), MAX_EQUATION_CHARS, f"entry under “{option.label}”"
        )
    match option.kind:
        case "text" | "choice" | "column":
            if not isinstance(value, str | int):
                raise InputError(f"Give this as text, not {value!r:.40}.", (option.name,))
            if option.choices and value not in option.choices:
                text = f"Give {' or '.join(option.choices)}, not {value!r:.40}."
                raise InputError(text, (option.name,))
            return str(value).strip()
        case "columns":
            return tuple(str(column) for column in as_list(value) if column not in (None, ""))
        case "number" | "integer":
            number = read_number(str(value), option.name)
            if option.kind == "integer":
                return check_whole_number(number, option.label, 1, 10**9)
            return number
        case "amount":
            return read_duration(str(value), option.name)
        case "switch":
            return bool(value)
        case "names":
            return read_names(value)
        case "statements":
            return read_statements(value)
    return value
