"""The result of `pipeline.find_law`: the law, its rivals, its doubts and its check.

The terminal, the page and the exports all show a `Finding`. So its properties give the phrases and
the tables that they have in common.
"""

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
from physix.lab.discover_options import Options
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.as_json import finding_as_json
from physix.lab.report.groups import Comparison, compare, group_of
from physix.lab.report.plate import PlateMap, plate_maps, summary
from physix.lab.report.quantities import Quantity, constants_of, derived_of, starts_of
from physix.lab.report.rows import Row, rows_of_joint_fit, rows_of_separate_fits
from physix.lab.typed.form import TypedForm
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.selection.candidate import GENERAL, OWN_FIELD
from physix.selection.discovery import Discovery, Rival
from physix.verifier.verdict_types import MISSED, PREDICTS, Verdict
from physix.wording import Note, chance, counted, listed, sentence

_MAX_RIVALS = 3
# A rival is listed only if the odds against it are under 1,000 to 1.
_MAX_RIVAL_LOG_ODDS = math.log(1000)
_MAX_OTHER_NAMES = 3
# The constants of more runs than this are summarised.
_FEW_RUNS = 8


@dataclass(frozen=True, eq=False)
class Context:
    """The data in which a law was sought, and who supplied the forms."""

    as_read: Measurements
    """The measurements as they came from the file."""
    measurements: Measurements
    """As they were fitted: in the form's names and units, and without what was left out."""
    form: TypedForm | None
    """The form that the user typed, if any."""
    player: str
    """The name that the record gives: a language model, the search, or the user's equation."""
    transcript: EpisodeRecord | None = None
    """The episode in which a language model suggested its forms."""
    notes: tuple[Note, ...] = ()
    """Notes on how the search went, such as that it was stopped early."""


# `asyncio.run` takes the repr of its result, and that of every array in a plate takes seconds.
@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    discovery: Discovery
    """The law that was chosen on, fitted to and scored on all of `measurements.experiments`."""
    context: Context
    options: Options
    check: Check
    formulas: Mapping[str, Expr]
    """The quantities to derive from the constants: the named law's, and the user's."""
    _: KW_ONLY
    notes: tuple[Note, ...] = ()
    """Notes on the law. Those on the file are in `measurements.notes`."""
    next_experiment: Mapping[str, float] | None = None
    """The start that would best settle a tie, in the units of the file."""
    advice: str = ""
    """What to measure to settle a tie, as a sentence."""

    # Shortcuts to its parts.

    @property
    def law(self) -> Law:
        return self.discovery.law

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.discovery.doubts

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

    # How far to trust the law.

    @property
    def was_asked(self) -> bool:
        """Whether the user typed or picked the law, so that no other was tried."""
        return bool(self.options.equation or self.options.law)

    @property
    def rivals(self) -> list[Rival]:
        """The few likeliest, in order. The JSON has all these, and reports only the likely ones."""
        likeliest = self.discovery.rivals[:_MAX_RIVALS]
        return [rival for rival in likeliest if rival.behind < _MAX_RIVAL_LOG_ODDS]

    @property
    def tied(self) -> bool:
        """Whether the data cannot tell the law from one of `rivals`."""
        return any(rival.tied for rival in self.rivals)

    @property
    def likelihood(self) -> str:
        """Such as `97% likely`. Empty where no other law was tried."""
        return "" if self.was_asked else f"{chance(self.discovery.probability)} likely"

    @property
    def standing(self) -> str:
        """How far to trust the law, in a word or two."""
        if self.check.label == MISSED:
            return "does not fit"
        if self.doubts:
            return "cannot tell" if self.tied else "in doubt"
        if self.check.label != PREDICTS:
            return "roughly checked" if self.checked else "unchecked"
        return "weakly checked" if self.verdict.weak else "forecast holds"

    @property
    def conclusion(self) -> str:
        """The sentence on the check and, after a tie, what would settle it."""
        return f"{self.check.sentence} {self.advice}".strip()

    @property
    def other_doubts(self) -> list[str]:
        """The doubts that `conclusion` does not state."""
        return [doubt for doubt in self.doubts if doubt != self.check.sentence]

    @property
    def notes_from_fit(self) -> tuple[Note, ...]:
        """All the notes that the fit gave rise to, without those from reading the file."""
        from_reading = self.context.as_read.notes
        from_fitting = [note for note in self.measurements.notes if note not in from_reading]
        return *from_fitting, *self.notes

    # The law in words.

    @property
    def title(self) -> str:
        """The named law's name, or that of the law that it adds a term to. Otherwise empty."""
        candidate = self.discovery.candidate
        if not (candidate and candidate.base_law):
            return ""
        return candidate.name or candidate.source

    @property
    def other_names(self) -> str:
        """What fields such as heat call the same curve. Empty if the user named a field."""
        if self.discovery.field not in (None, GENERAL):
            return ""
        # The candidates come likeliest first, so each field keeps its likeliest name.
        name_by_field: dict[str, str | None] = {}
        for candidate in self.discovery.also_known_as:
            if candidate.base_law and candidate.base_law.field not in (GENERAL, OWN_FIELD):
                name_by_field.setdefault(candidate.base_law.field, candidate.name)
        names = [f"in {field} as “{name}”" for field, name in name_by_field.items()]
        return f"Known {listed(names[:_MAX_OTHER_NAMES])}." if names else ""

    @property
    def origin(self) -> str:
        """Whose form it is, and which data it was fitted to."""
        return f"Form: {self.discovery.source}. Fitted to {self._fitted_data}."

    @property
    def _fitted_data(self) -> str:
        measurements = self.measurements
        if len(measurements.fitted_runs) > 1:
            return f"runs {listed(measurements.fitted_runs, 12)}"
        if len(measurements.experiments) > 1:
            return counted(len(measurements.experiments), "stretch")
        if not self.starts:
            return measurements.extent

        window = measurements.window
        start = ", ".join(f"{each.name} = {each.text}" for each in self.starts)
        text = f"t = {window.start:.10g} to {window.end:.10g}, from {start}"
        if len(measurements.runs) > 1:
            return f"run {measurements.run} ({measurements.series.label}), {text}"
        return text

    def as_typed(self, law: Law) -> str:
        """The form of `law`, with the values that the user stated, ready to be fitted again."""
        parts = [law.equation.shown()]
        if self.form:
            errors = self.form.knowledge.errors
            for name, value in self.form.equation.stated.items():
                error = f" ± {errors[name]:.6g}" if name in errors else ""
                parts.append(f"{name} = {value:.12g}{error} {self._units.get(name, '')}".strip())
        return ", ".join(parts)

    @property
    def formulas_as_typed(self) -> str:
        """`formulas`, as the option `derive` takes them."""
        return "; ".join(f"{name} = {to_text(formula)}" for name, formula in self.formulas.items())

    @property
    def file_stem(self) -> str:
        """The file's name and a checksum of the law, such as `pendulum-3f2a`, to name exports."""
        without_extension = self.measurements.name.split(".")[0]
        stem = re.sub(r"\W+", "_", without_extension)[:40]
        law = repr((self.law.equation.text(), self.law.params))
        return f"{stem}-{binascii.crc_hqx(law.encode(), 0):04x}"

    # Its numbers, with their units.

    @property
    def _units(self) -> dict[str, str]:
        units_of_form = self.form.units if self.form else {}
        return {**self.measurements.units, **units_of_form}

    @cached_property
    def constants(self) -> tuple[Quantity, ...]:
        return tuple(constants_of(self.law, self._units, self.measurements.run_labels))

    @cached_property
    def starts(self) -> tuple[Quantity, ...]:
        return tuple(starts_of(self.law, self._units, self.measurements.run_labels))

    @cached_property
    def derived(self) -> tuple[Quantity, ...]:
        return tuple(derived_of(self.law, self.formulas, self._units, self.measurements.run_labels))

    @property
    def shares_constants(self) -> bool:
        """Whether any fitted constant has one value for all the runs."""
        return any(not constant.run and not constant.held for constant in self.constants)

    @cached_property
    def by_run(self) -> list[Row]:
        """A row for each run, of the quantities that differ between runs. Empty if none does."""
        return rows_of_joint_fit(self.law, self.measurements, (*self.constants, *self.derived))

    @cached_property
    def table(self) -> tuple[Row, ...]:
        """The constants of each run alone. Unless they share none, this takes a fit for each."""
        if self.by_run and not self.shares_constants:
            return tuple(replace(row, run=f"{row.number}: {row.run}") for row in self.by_run)
        knowledge = self.form.knowledge if self.form else Knowledge()
        return rows_of_separate_fits(
            self.law, self.measurements, knowledge, self.formulas, self._units
        )

    @property
    def summary(self) -> list[str]:
        """Sentences that sum up `by_run`. Empty if it has few enough runs to be read directly."""
        run_count = len({row.number for row in self.by_run})
        return summary(self.by_run) if run_count > _FEW_RUNS else []

    @property
    def plate_maps(self) -> list[PlateMap]:
        """The one that the user asked for comes first."""
        return sorted(
            plate_maps(self.by_run), key=lambda plate: plate.name != self.options.plate_map
        )

    @cached_property
    def comparison(self) -> Comparison:
        """The runs' constants, compared between the groups of the option `group`."""
        column = self.options.group
        if not (column and self.by_run):
            return Comparison()
        runs = self.measurements.runs
        groups = [group_of(runs[row.number - 1], column) for row in self.by_run]
        return compare(self.by_run, groups)

    def to_dict(self, note_to_text: Callable[[Note], str] = sentence) -> dict[str, Any]:
        """`note_to_text` lets a front end name the options in a note in its own way."""
        return finding_as_json(self, note_to_text)
