"""Asking more of a finding with no new search: under another field, or beside another law."""

from dataclasses import dataclass, replace

import numpy as np

from physix.lab.choosing import Chooser
from physix.lab.completion import complete_finding
from physix.lab.discover_options import Options
from physix.lab.finding import Finding
from physix.selection.dataset import Dataset
from physix.selection.ranking import Ranking

# Odds under this to 1 are reported as even.
_EVEN_ODDS = 1.5
# Larger odds are reported only as over this to 1.
_HUGE_ODDS = 1000


def reranked(finding: Finding, field: str | None) -> Finding:
    """The likeliest of the laws that were fitted for `finding`, under another field's priors."""
    ranking = finding.discovery.ranking
    assert ranking
    options = replace(finding.options, field=field)
    chooser = Chooser(finding.measurements, options)
    found = chooser.conclude(ranking, finding.measurements.experiments)
    assert found
    return complete_finding(found, finding.context, options)


@dataclass(frozen=True, eq=False)
class Beside:
    """A law that the user picked, and the one that was found first in the same samples."""

    picked: Finding
    first: Finding
    log_odds: float | None
    """For `picked` against `first`. None if they give the same curve, or are the same law."""

    @property
    def sentence(self) -> str:
        """Which of the two is likelier, and by what odds."""
        if self.log_odds is None:
            return "The two are one answer: they give the same curve, or are the same law."
        # Capped, so that the exponential cannot overflow.
        odds = np.exp(min(abs(self.log_odds), 2 * np.log(_HUGE_ODDS)))
        if odds < _EVEN_ODDS:
            return "The two are about equally likely."
        likelier = self.picked if self.log_odds > 0 else self.first
        return f"The odds are {_in_words(odds)} to 1 for “{likelier.title or 'the first law'}”."


def _in_words(odds: float) -> str:
    if odds > _HUGE_ODDS:
        return f"over {_HUGE_ODDS:,}"
    to_two_digits = float(f"{odds:.2g}")
    return f"{to_two_digits:g}"


def beside(first: Finding, options: Options) -> Beside:
    """Fits the law that `options` names to the samples of `first`, and ranks the two.

    Raises `InputError` if that law cannot be fitted.
    """
    measurements = first.measurements
    found = Chooser(measurements, options).choose(measurements.experiments)
    context = replace(first.context, notes=(), transcript=None)
    picked = complete_finding(found, context, options)

    picked_candidate = found.candidate
    first_candidate = first.discovery.candidate
    assert picked_candidate and first_candidate
    dataset = Dataset(measurements.experiments, measurements.units)
    answers = Ranking.of([picked_candidate, first_candidate], dataset.thinned).answers(found.field)
    if len(answers) < 2:
        return Beside(picked, first, log_odds=None)
    log_probability = {answer.candidate: answer.log_probability for answer in answers}
    log_odds = log_probability[picked_candidate] - log_probability[first_candidate]
    return Beside(picked, first, log_odds)
