"""What came of measured files: the law, its rivals, its doubts and its check."""

import binascii
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

from physix.episode.record import EpisodeRecord, Record
from physix.equations.printing import to_text
from physix.equations.tree import Expr
from physix.lab.check import Check
from physix.lab.measuring.measurements import Measurements
from physix.lab.options import Options
from physix.lab.report.as_json import finding_as_json
from physix.lab.report.groups import Comparison, compare, group_of
from physix.lab.report.plate import PlateMap, plate_maps, summary
from physix.lab.report.quantities import (
    Quantity,
    Row,
    constants_of,
    derived_of,
    matches_of,
    starts_of,
    tabulate,
)
from physix.lab.typed.form import TypedForm
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.selection.candidate import GENERAL, OWN_FIELD
from physix.selection.discovery import Discovery, Rival
from physix.verifier.verdict import MISSED, PREDICTS, Verdict
from physix.wording import Note, chance, counted, listed, sentence

MAX_RIVALS, _MOST_OTHER_NAMES = 3, 3
_FEW_RUNS = 8
# A rival is listed for programs up to odds of 1,000 to 1.
_OUT_OF_SIGHT = math.log(1000)


@dataclass(frozen=True, eq=False)
class Context:
    """What a law was sought in, and by whom."""

    as_read: Measurements
    measurements: Measurements
    """As they were fitted: in the form's names and units, and without what was left out."""
    form: TypedForm | None
    """The user's own, if they gave one."""
    player: str
    transcript: EpisodeRecord | None = None
    """The episode in which a language model suggested its forms."""
    notes: tuple[Note, ...] = ()


# `asyncio.run` takes the repr of its result, and that of every array in a plate takes seconds.
@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    discovery: Discovery
    """Chosen on, fitted to and scored on all of `measurements.experiments`."""
    context: Context
    options: Options
    check: Check
    formulas: Mapping[str, Expr]
    _: KW_ONLY
    notes: tuple[Note, ...] = ()
    """On the law, as `measurements.notes` are on the file."""
    next_experiment: Mapping[str, float] | None = None
    """The start that would best settle a tie, in the units of the file."""
    advice: str = ""

    @property
    def law(self) -> Law:
        return self.discovery.law

    @property
    def was_asked(self) -> bool:
        """Whether the user typed or picked the law, so that no other was tried."""
        return bool(self.options.equation or self.options.law)

    @property
    def measurements(self) -> Measurements:
        return self.context.measurements

    @property
    def form(self) -> TypedForm | None:
        return self.context.form

    @property
    def transcript(self) -> EpisodeRecord | None:
        return self.context.transcript

    @property
    def verdict(self) -> Verdict:
        return self.check.verdict

    @property
    def record(self) -> Record:
        return self.check.record

    @property
    def checked(self) -> bool:
        return self.check.was_made

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.discovery.doubts

    @property
    def rivals(self) -> list[Rival]:
        """Likeliest first. People are shown only those that have a chance."""
        return [
            rival for rival in self.discovery.rivals[:MAX_RIVALS] if rival.behind < _OUT_OF_SIGHT
        ]

    @property
    def own_notes(self) -> tuple[Note, ...]:
        """`notes`, after those on the file that came only with the fit."""
        earlier = self.context.as_read.notes
        return *(note for note in self.measurements.notes if note not in earlier), *self.notes

    @property
    def title(self) -> str:
        """The name of its law, or of the one that it adds a term to."""
        candidate = self.discovery.candidate
        return (candidate.name or candidate.source) if candidate and candidate.base_law else ""

    @property
    def likelihood(self) -> str:
        """`97% likely`. Empty where no other law was tried."""
        return "" if self.was_asked else f"{chance(self.discovery.probability)} likely"

    @property
    def other_names(self) -> str:
        """What the fields call the same curve. Empty once a field has chosen the name."""
        by_field = {
            each.base_law.field: each.name
            for each in reversed(self.discovery.also_known_as)
            if each.base_law and each.base_law.field not in (GENERAL, OWN_FIELD)
        }
        names = [f"in {field} as “{name}”" for field, name in reversed(by_field.items())]
        if self.discovery.field not in (None, GENERAL) or not names:
            return ""
        return f"Known {listed(names[:_MOST_OTHER_NAMES])}."

    @property
    def standing(self) -> str:
        """How far to trust it, in a word or two."""
        if self.check.label == MISSED:
            return "does not fit"
        if self.doubts:
            return "cannot tell" if self.tied else "in doubt"
        if self.check.label != PREDICTS:
            return "roughly checked" if self.checked else "unchecked"
        return "weakly checked" if self.verdict.weak else "forecast holds"

    @property
    def origin(self) -> str:
        """Whose form it is, and which data it was fitted to."""
        read, window = self.measurements, self.measurements.window
        if read.fitted_runs[1:]:
            return f"Form: {self.discovery.source}. Fitted to runs {listed(read.fitted_runs, 12)}."
        if read.further or not self.starts:
            fitted = counted(len(read.experiments), "stretch") if read.further else read.extent
            return f"Form: {self.discovery.source}. Fitted to {fitted}."
        start = ", ".join(f"{each.name} = {each.text}" for each in self.starts)
        run = f"run {read.run} ({read.series.label}), " if read.runs[1:] else ""
        times = f"t = {window.start:.10g} to {window.end:.10g}"
        return f"Form: {self.discovery.source}. Fitted to {run}{times}, from {start}."

    def as_typed(self, law: Law) -> str:
        """Its form, with the values that the user stated, ready to be fitted again."""
        stated = self.form.equation.stated if self.form else {}
        errors = self.form.knowledge.errors if self.form else {}
        values = []
        for name, value in stated.items():
            error = f" ± {errors[name]:.6g}" if name in errors else ""
            values.append(f"{name} = {value:.12g}{error} {self._units.get(name, '')}".strip())
        return ", ".join([law.equation.shown(), *values])

    @property
    def formulas_as_typed(self) -> str:
        return "; ".join(f"{name} = {to_text(each)}" for name, each in self.formulas.items())

    @property
    def file_stem(self) -> str:
        """`pendulum-3f2a`, so that the exports in one folder can be told apart."""
        stem = re.sub(r"\W+", "_", self.measurements.name.split(".")[0])[:40]
        law = repr((self.law.equation.text(), self.law.params)).encode()
        return f"{stem}-{binascii.crc_hqx(law, 0):04x}"

    @property
    def tied(self) -> bool:
        return any(rival.tied for rival in self.rivals)

    @property
    def conclusion(self) -> str:
        """The sentence on the check and, after a tie, what would settle it."""
        return f"{self.check.sentence} {self.advice}".strip()

    @property
    def other_doubts(self) -> list[str]:
        """Those that `conclusion` does not state."""
        return [doubt for doubt in self.doubts if doubt != self.check.sentence]

    @property
    def _units(self) -> dict[str, str]:
        return {**self.measurements.units, **(self.form.units if self.form else {})}

    @cached_property
    def constants(self) -> tuple[Quantity, ...]:
        return tuple(constants_of(self.law, self._units, self.measurements.run_labels))

    @cached_property
    def starts(self) -> tuple[Quantity, ...]:
        return tuple(starts_of(self.law, self._units, self.measurements.run_labels))

    @cached_property
    def derived(self) -> tuple[Quantity, ...]:
        return tuple(derived_of(self.law, self.formulas, self._units, self.measurements.run_labels))

    @cached_property
    def by_run(self) -> list[Row]:
        """The quantities that have a value for each run."""
        own = [each for each in (*self.constants, *self.derived) if each.run]
        if not own:
            return []
        columns = [
            [q for q in own if q.name == name] for name in dict.fromkeys(q.name for q in own)
        ]
        read = self.measurements
        matches = matches_of(self.law, read.experiments)
        fitted = zip(zip(*columns, strict=True), matches, read.run_numbers, strict=True)
        rows = [Row(each[0].run, each, match, number) for each, match, number in fitted]
        for number in read.blanks:
            label = read.runs[number - 1].label
            empty = (Quantity(q.name, math.nan, None, q.unit, label) for q in rows[0].quantities)
            rows.append(Row(label, tuple(empty), 0.0, number))
        return sorted(rows, key=lambda row: row.number) if read.blanks else rows

    @property
    def shares_constants(self) -> bool:
        return any(not (each.run or each.held) for each in self.constants)

    @property
    def summary(self) -> list[str]:
        """Of more runs with their own constants than a reader takes in at a glance."""
        return summary(self.by_run) if len({row.number for row in self.by_run}) > _FEW_RUNS else []

    @property
    def plate_maps(self) -> list[PlateMap]:
        """The one that was asked for comes first."""
        maps = plate_maps(self.by_run)
        return sorted(maps, key=lambda each: each.name != self.options.plate_map)

    @cached_property
    def comparison(self) -> Comparison:
        read, column = self.measurements, self.options.group
        if not (column and self.by_run):
            return Comparison()
        groups = [group_of(read.runs[row.number - 1], column) for row in self.by_run]
        return compare(self.by_run, groups)

    @cached_property
    def table(self) -> tuple[Row, ...]:
        """The constants of each run alone, which takes a fit for each unless they share none."""
        if self.by_run and not self.shares_constants:
            return tuple(replace(row, run=f"{row.number}: {row.run}") for row in self.by_run)
        knowledge = self.form.knowledge if self.form else Knowledge()
        rows = tabulate(self.law, self.measurements, knowledge, self.formulas, self._units)
        return tuple(rows)

    def to_dict(self, word: Callable[[Note], str] = sentence) -> dict[str, Any]:
        """`word` adds the front end's own remedy to a note."""
        return finding_as_json(self, word)
