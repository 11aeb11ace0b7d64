"""A fitted form that might be the law, whoever proposed it, and its prior probability.

A named law's prior depends on its field, such as heat, and on the field that the user gave. A free
form's prior is its description length. All priors are natural logarithms, up to a constant.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from physix.equations.equation import Equation
from physix.equations.tree import Expr
from physix.numerics.fitting.fit_result import Fit, unknowns_of

GENERAL = "general"
OWN_FIELD = "your own"
"""That of the laws in a user's own file."""
# Any system with an input has a response, so those laws too are met in every field.
_UNIVERSAL_FIELDS = (GENERAL, "process control")

# A named law of the given field has a log prior of 0. With a field given, these are the others'.
_LOG_PRIOR_GENERAL_LAW = -1.5
_LOG_PRIOR_OTHER_FIELD = -8.0
# A field rules out most named laws, and must not favour free forms by that.
_LOG_PRIOR_FREE_FORM = -1.0
# With no field given, a general law has 0, and a law of any one field has this.
_LOG_PRIOR_WITH_NO_FIELD = -2.0
# Added for a law that people try first.
_COMMON_LAW_BONUS = 1.5


@dataclass(frozen=True, eq=False)
class BaseLaw:
    """The named law that a candidate is, or adds a term to."""

    id: str
    name: str
    about: str
    field: str
    common: bool

    def log_prior(self, given_field: str | None) -> float:
        bonus = _COMMON_LAW_BONUS if self.common else 0.0
        if self.is_outside(given_field):
            return bonus + _LOG_PRIOR_OTHER_FIELD
        if self.field in (given_field, OWN_FIELD):
            return bonus
        if self.field in _UNIVERSAL_FIELDS:
            return bonus if given_field in (None, GENERAL) else bonus + _LOG_PRIOR_GENERAL_LAW
        return bonus + _LOG_PRIOR_WITH_NO_FIELD

    def is_outside(self, given_field: str | None) -> bool:
        """Whether a field is given, and this law belongs to another one alone."""
        fields_that_apply = (given_field, OWN_FIELD, *_UNIVERSAL_FIELDS)
        return given_field is not None and self.field not in fields_that_apply


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    """Candidates that differ only in the names of their constants share one."""
    equation: Equation
    """That of `fit`, with this candidate's names for the constants."""
    source: str
    """Who proposed it, in words for people."""
    cost: float
    """Taken off its log prior: a description length, or the price of modifiers and added terms."""
    base_law: BaseLaw | None = None
    name: str | None = None
    """The named law's name, with its modifiers. None for a free form or an added term."""
    formulas: Mapping[str, Expr] = field(default_factory=dict)
    """Quantities to derive from its constants, such as a half-life."""
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The lowest and the highest value that a fit may give each of these constants."""
    required: frozenset[Expr] = frozenset()
    """Terms that the user gave as known."""

    @property
    def id(self) -> str | None:
        return self.base_law.id if self.base_law and self.name else None

    def log_prior(self, given_field: str | None) -> float:
        if self.base_law:
            return self.base_law.log_prior(given_field) - self.cost
        if given_field:
            return _LOG_PRIOR_FREE_FORM - self.cost
        return -self.cost

    @property
    def unknowns(self) -> list[dict[str, float]]:
        """Each run's start and constants, under the names of `equation`."""
        names = self._own_names
        return [
            {names.get(name, name): value for name, value in run.items()}
            for run in unknowns_of(self.fit)
        ]

    @property
    def per_run(self) -> tuple[str, ...]:
        """The constants that have a value for each run."""
        return tuple(self._own_names[name] for name in self.fit.per_run)

    @property
    def filled(self) -> Equation:
        """With numbers for its constants."""
        return self.equation.filled(self.unknowns[0])

    @property
    def _own_names(self) -> dict[str, str]:
        """Of the constants, by their names in `fit`."""
        return dict(zip(self.fit.equation.constants, self.equation.constants, strict=True))
