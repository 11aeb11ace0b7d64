"""Asking more of a finding with no new search: under another field, or beside another law."""

from dataclasses import dataclass, replace

import numpy as np

from physix.lab.choosing import Chooser
from physix.lab.finding import Finding
from physix.lab.options import Options
from physix.lab.pipeline import completed
from physix.selection.dataset import Dataset
from physix.selection.ranking import Ranking

# Odds nearer to even than this say nothing, and larger ones are not worth stating exactly.
_EVEN_ODDS, _HUGE_ODDS = 1.5, 1000


def reranked(finding: Finding, field: str | None) -> Finding:
    """The likeliest of the laws that were fitted for `finding`, under another field."""
    assert finding.discovery.ranking
    options = replace(finding.options, field=field)
    chooser = Chooser(finding.measurements, options, None)
    found = chooser.conclude(finding.discovery.ranking, finding.measurements.experiments)
    assert found
    return completed(found, finding.context, options)


@dataclass(frozen=True, eq=False)
class Beside:
    """A law that the user picked, and the one that was found first in the same samples."""

    picked: Finding
    first: Finding
    log_odds: float | None
    """For `picked` against `first`. None if they give the same curve, or are the same law."""

    @property
    def sentence(self) -> str:
        if self.log_odds is None:
            return "The two are one answer: they give the same curve, or are the same law."
        odds = np.exp(min(abs(self.log_odds), 2 * np.log(_HUGE_ODDS)))
        if odds < _EVEN_ODDS:
            return "The two are about equally likely."
        likelier = self.picked if self.log_odds > 0 else self.first
        amount = f"over {_HUGE_ODDS:,}" if odds > _HUGE_ODDS else f"{float(f'{odds:.2g}'):g}"
        return f"The odds are {amount} to 1 for “{likelier.title or 'the first law'}”."


def beside(first: Finding, options: Options) -> Beside:
    """Fits the law that `options` names. Raises `InputError` if it cannot be fitted."""
    measurements = first.measurements
    found = Chooser(measurements, options, None).choose(measurements.experiments)
    picked = completed(found, replace(first.context, notes=(), transcript=None), options)

    assert first.discovery.candidate and found.candidate
    dataset = Dataset(measurements.experiments, measurements.units)
    pair = Ranking.of([found.candidate, first.discovery.candidate], dataset.thinned)
    answers = {answer.candidate: answer.log_probability for answer in pair.answers(found.field)}
    if len(answers) < 2:
        return Beside(picked, first, None)
    return Beside(picked, first, answers[found.candidate] - answers[first.discovery.candidate])
