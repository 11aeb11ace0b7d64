"""The options of `discover`. The command, the API and the page are all built from this one table.

Each option is read by its kind, in `option_kinds.py`. `Options` then checks that they go together.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from physix.episode.episode import DEFAULT_TURNS
from physix.episode.record import MAX_TURNS
from physix.equations.equation import BETWEEN
from physix.errors import InputError, check_number, check_whole_number
from physix.lab.option_kinds import MAX_INTEGER, Option
from physix.lab.option_values import as_list, read_amount, read_bounds, read_pairs, read_runs
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.noise_models import NOISE_MODELS
from physix.numerics.parse_stated_values import Amount
from physix.players import make_player
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.request import DEFAULT_TEMPERATURE, REASONING_EFFORTS
from physix.search.named.catalogue import check_field, laws
from physix.tables.document import Format
from physix.wording import Note, quoted, sentence

# The headings under which the options are listed.
DATA = "Data"
FORMAT = "File format"
FORM = "Form"
FIT = "Fit options"
MODEL = "Language model"

_MAX_DERIVED = 40


def _option(default: Any, kind: str, group: str, label: str, help_text: str, **rest: Any) -> Any:
    """A field of `Options`. Its metadata are the arguments of its `Option`."""
    metadata = {"kind": kind, "group": group, "label": label, "help": help_text, **rest}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """What the user has chosen and knows. Whatever is left open is guessed.

    A field may be given as text, as a list, or as a dict such as `{"k": [0, 5]}`, and is stored in
    one normal form. A bad value raises `InputError`. The order of the fields is that of the
    arguments of the API's /discover, so a new one goes last.
    """

    time: str | None = _option(None, "column", DATA, "Time", "A header, or a position from 1.")
    columns: tuple[str, ...] = _option((), "columns", DATA, "Measured", "The measured columns.")
    run: int | str | tuple[int, ...] | None = _option(
        None, "runs", DATA, "Run", "The runs to fit: 2, or 1,3-5, or all."
    )
    start: float | None = _option(
        None, "number", DATA, "From", "Start of the window, in the file's time.", flag_name="from"
    )
    end: float | None = _option(None, "number", DATA, "To", "End of the window.", flag_name="to")
    equation: str = _option(
        "",
        "text",
        FORM,
        "Your own equation",
        "Its constants are fitted.",
        example="x'' = -k*x - b*x'",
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
        None,
        "amount",
        FORMAT,
        "Time between rows",
        "For a file with no time column.",
        example="0.5 s",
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
        (), "names", FIT, "Hold", "Constants that keep their stated values.", example="L = 0.83"
    )
    bounds: tuple[str, ...] = _option(
        (), "statements", FIT, "Bounds", "Limits on constants.", example="k = 0:5"
    )
    initial: tuple[str, ...] = _option(
        (),
        "statements",
        FIT,
        "Known starts",
        "At the first sample, or as in x(0) = 1.",
        example="x = 1",
    )
    per_run: tuple[str, ...] = _option(
        (), "names", FIT, "Per run", "Constants that differ between runs, or all.", example="k, b"
    )
    known: str = _option(
        "",
        "text",
        FIT,
        "Known terms",
        "Terms that the search's law must hold.",
        example="x'' = -k*x",
    )
    derive: tuple[str, ...] = _option(
        (),
        "statements",
        FIT,
        "Derive",
        "Quantities to work out from the constants.",
        example="tau = 1/k",
    )
    as_written: bool = _option(
        False,
        "switch",
        FIT,
        "No rival with an offset",
        "Do not try your equation about a sensor's zero.",
    )
    encoding: str | None = _option(
        None, "text", FORMAT, "Encoding", "Of a text file.", example="cp1251"
    )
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
        example="x = cm",
        flag_name="unit",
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
        example="heat",
    )
    group: str | None = _option(
        None,
        "column",
        FIT,
        "Group by",
        "Compare each run's constants by this column.",
        example="Condition",
    )
    plate_map: str = _option(
        "", "text", FIT, "Plate map", "The constant that a plate's map shows first.", example="r"
    )

    def __post_init__(self) -> None:
        # The class is frozen, so plain assignment would fail.
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.normalise(getattr(self, name)))
        object.__setattr__(self, "field", check_field(self.field))

        self._check_runs()
        self._check_times()
        check_whole_number(self.max_turns, "The turn budget", 1, MAX_TURNS)
        self._check_form()
        self._check_constants()

    def _check_runs(self) -> None:
        for run in (*self.run_numbers, self.check_run):
            if run is not None:
                check_whole_number(run, "The run", 1, MAX_INTEGER)

    def _check_times(self) -> None:
        if self.interval is not None:
            step, _ = self.step
            check_number(step, "The interval", 1e-30, 1e30)
            if self.time is not None:
                raise InputError("Give a time column or a step, not both.", ("time", "interval"))
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise InputError(
                f"The window from {self.start:g} to {self.end:g} must start before it ends."
            )
        if self.whole and (self.start is not None or self.end is not None):
            raise InputError("Give a window or the whole run, not both.", ("start", "end", "whole"))

    def _check_form(self) -> None:
        if self.law and (self.equation or self.known):
            text = "Give a named law or a form of your own, not both."
            raise InputError(text, ("law", "equation"))
        if self.law and self.law not in laws():
            close = get_close_matches(self.law, laws(), n=1)
            advice = f"Did you mean '{close[0]}'?" if close else "`physix laws` lists them."
            raise InputError(f"There is no law {quoted(self.law)}. {advice}")
        if self.equation and self.known:
            text = "Give a whole form or terms for the search to build on, not both."
            raise InputError(text, ("equation", "known"))

    def _check_constants(self) -> None:
        """Reading `held`, `limits`, `starts` and `formulas` also checks how they are written."""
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
        if len(self.formulas) > _MAX_DERIVED:
            raise InputError(f"Derive at most {_MAX_DERIVED} quantities.", ("derive",))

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
        """`interval`, which must be set, as a number and its unit."""
        number, _, unit = str(self.interval).partition(" ")
        return float(number), unit

    @property
    def leaves_window_open(self) -> bool:
        """Whether PhysiX may choose which times to fit."""
        return self.start is None and self.end is None and not self.whole

    @property
    def takes_all_runs(self) -> bool:
        return isinstance(self.run, str) and self.run.strip().lower() == ALL

    @property
    def run_numbers(self) -> list[int]:
        """The numbers that `run` lists. Empty if it is unset or takes all."""
        if self.run is None or self.takes_all_runs:
            return []
        return read_runs(self.run) if isinstance(self.run, str) else as_list(self.run)

    @property
    def held(self) -> dict[str, Amount | None]:
        """`hold`, by constant. None for one that keeps the value stated beside the equation."""
        held = {}
        for entry in self.hold:
            name, equals_sign, value = entry.partition("=")
            held[name] = read_amount(value, "hold") if equals_sign else None
        return held

    @property
    def limits(self) -> dict[str, tuple[Amount, Amount]]:
        """`bounds`, as the lower and the upper limit of each constant."""
        return {name: read_bounds(name, text) for name, text in self._pairs("bounds").items()}

    @property
    def starts(self) -> dict[str, Amount]:
        """`initial`, by variable."""
        pairs = self._pairs("initial").items()
        return {name.removesuffix("(0)"): read_amount(text, "initial") for name, text in pairs}

    @property
    def starts_at_zero(self) -> bool:
        """Whether a start is written as in `x(0) = 1`, for t = 0 and not for the first sample."""
        return any("(0)" in entry for entry in self.initial)

    @property
    def column_units(self) -> dict[str, str]:
        """`units`, by column."""
        return self._pairs("units")

    @property
    def formulas(self) -> dict[str, str]:
        """`derive`, as the text of each formula by the name of its quantity."""
        formulas = self._pairs("derive")
        for name in formulas:
            if not name.isidentifier():
                raise InputError(f"Name {quoted(name)} in one word, as in t_half.", ("derive",))
        return formulas

    def _pairs(self, option: str) -> dict[str, str]:
        return read_pairs(getattr(self, option), option, OPTIONS[option].example)


OPTIONS = {
    field.name: Option(field.name, field.default, **field.metadata)
    for field in dataclasses.fields(Options)
}
"""The description of each field of `Options`, by its name."""


def with_flags(message: Note | InputError) -> str:
    """The message as a sentence, with the command line's flag for each option that it names."""
    return sentence(message, lambda name: OPTIONS[name].flag)
