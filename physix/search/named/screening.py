"""Fitting the named laws, with no starting values, as candidates for the one score.

Every law that may suit is screened on a few averaged samples. The likeliest then try each modifier,
and those that have a chance in some field are fitted to the samples that all candidates share.
Short laws go first. Once a common one leaves nothing to explain, much longer ones are left out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.assumptions import with_likeliest_inputs
from physix.numerics.fit_result import Fit, Values, unknowns_of
from physix.numerics.fitter import NEAREST, QUICK, fit_equation, fit_roughly
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import FOLLOWS
from physix.numerics.noise_models import CONSTANT, with_noise_model
from physix.numerics.samples import Runs, Samples
from physix.numerics.shooting import warranted_tolerance
from physix.numerics.trajectory import Trajectory
from physix.search.named.modifier_starts import baseline_guess, starts_with
from physix.search.named.modifiers import BASELINE, DELAY, LAG, LAG_TIME, MODIFIERS
from physix.search.named.one_more_term import lacks_a_term
from physix.search.named.variants import Variant, suits, variants_for
from physix.selection.candidate import Candidate
from physix.selection.dataset import Dataset
from physix.selection.evidence import EFFECT_SIZE, PRECISION
from physix.selection.ranking import Ranking
from physix.signals.glitches import is_flat
from physix.signals.noise import noise_level

_SCREENED_SAMPLES = 120
# The work for each law. One with hidden states has no slopes to start from, and needs more.
_SCREENING, _SCREENING_IF_HIDDEN = QUICK / 30, QUICK / 4
# How many of the likeliest fits try a first modifier, and a second one.
_TRY_A_MODIFIER, _TRY_ANOTHER = 5, 3
# A common law tries one too, if it explains this share of the variance without.
_ROUGHLY = 0.8
# At most so many fits go on, and only within so many nats of the best under their own field.
_FINALISTS, _WITHIN_REACH = 14, 15.0
# A law is not tried if its further unknowns alone would put it so many nats behind.
_OUT_OF_REACH = 5.0
# In steps between screened samples. A shorter lag does not show there, and makes the law stiff.
_SHORTEST_LAG = 0.25


@np.errstate(all="ignore")
def named_candidates(
    dataset: Dataset,
    knowledge: Knowledge | None = None,
    law_id: str = "",
    cancelled: Callable[[], bool] = bool,
) -> list[Candidate]:
    """Fitted to `dataset.thinned`. With `law_id`, that law alone, with and without modifiers."""
    knowledge = knowledge or Knowledge()
    screening = _Screening(dataset, knowledge, cancelled)
    if screening.has_a_still_column():
        return []
    screening.screen(variants_for(dataset, screening.few, law_id, knowledge.per_run))
    if not screening.likeliest(1):
        return []
    screening.settle_inputs()
    screening.try_modifiers([*screening.likeliest(_TRY_A_MODIFIER), *screening.common()])
    screening.settle_noise()
    screening.try_modifiers(screening.likeliest(_TRY_ANOTHER))
    return screening.finalists()


class _Screening:
    def __init__(
        self, dataset: Dataset, knowledge: Knowledge, cancelled: Callable[[], bool]
    ) -> None:
        self.dataset, self.cancelled = dataset, cancelled
        self.between, self.noise_model = knowledge.between, knowledge.noise_model
        self.few = _averaged(dataset.thinned)
        self.weighted = self.few
        self.variants: dict[object, list[Variant]] = {}
        """By their key. Those of one key share a fit."""
        self.fits: dict[object, Fit] = {}
        self._ranking: Ranking | None = None
        self._most_unknowns = np.inf
        samples = Samples.of(self.few, dataset.measured, {})
        self._tolerance = warranted_tolerance(samples, samples.unexplained(samples.states).min())
        self._shortest_lag = _SHORTEST_LAG * float(np.quantile(np.diff(self.few[0].t), 0.1))

    def has_a_still_column(self) -> bool:
        """No named law has one, and each would fit it with a term of next to nothing."""
        return any(
            all(_is_still(run.t, run.values[name]) for run in self.few)
            for name in self.dataset.measured
        )

    def screen(self, variants: Iterable[Variant]) -> None:
        for variant in variants:
            self.variants.setdefault(variant.key, []).append(variant)
        for key in sorted(self.variants, key=lambda key: self._unknowns(self.variants[key][0])):
            variant = self.variants[key][0]
            if self._unknowns(variant) > self._most_unknowns:
                break
            guess = baseline_guess(variant, self.few[0])
            starts = self._starts_from_shorter(variant.form.equation)
            self._keep(key, self._fitted(variant, next(starts, None), guess))
            self._bound_unknowns(key)

    def _unknowns(self, variant: Variant) -> int:
        """Its constants and starts."""
        equation = variant.form.equation
        of_each_run = len(equation.variables) + len(variant.per_run)
        return len(equation.constants) - len(variant.per_run) + len(self.few) * of_each_run

    def _bound_unknowns(self, key: object) -> None:
        """No law fits better than one that leaves nothing, so a longer one only costs more."""
        if self._most_unknowns < np.inf or not self.fits[key].only_noise_left:
            return
        common = [c for _, c in self._candidates([key], True) if c.origin and c.origin.common]
        if not common or lacks_a_term(common[0], self.few):
            return
        noise = np.sqrt(max(1 - self.fits[key].explained, PRECISION**2))
        occam_factor = np.log1p(EFFECT_SIZE * np.sqrt(len(common[0].fit.samples.t)) / noise)
        spare = _OUT_OF_REACH // occam_factor
        self._most_unknowns = self._unknowns(self.variants[key][0]) + spare

    def settle_inputs(self) -> None:
        """Otherwise a needless delay can stand in for what the inputs do between their samples."""
        if self.between or not self.dataset.inputs:
            return
        (key,) = self.likeliest(1)
        best, runs = self.fits[key], self.dataset.thinned
        bounds = Knowledge(bounds=self.variants[key][0].form.bounds, per_run=best.per_run)
        fit = fit_equation(best.equation, runs, bounds, start=best, budget=NEAREST)
        self.between = with_likeliest_inputs(fit, runs, bounds).equation.between
        if self.between != best.equation.between:
            self._fit_again(list(self.fits), NEAREST)

    def settle_noise(self) -> None:
        """Where noise grows with the value, small values count more, and other optima appear."""
        keys = self.likeliest(_FINALISTS)
        best = self.fits[keys[0]]
        if self.noise_model is None and best.explained > FOLLOWS:
            leaders = [candidate for _, candidate in self._candidates(keys[:_TRY_ANOTHER])]
            self.noise_model = Ranking.of(leaders, self.few).evidence.noise_model
        self.noise_model = self.noise_model or CONSTANT
        if self.noise_model != CONSTANT:
            self.weighted = Runs.of(with_noise_model(self.few, best.curves, self.noise_model))
            self._fit_again(keys, None)

    def _fit_again(self, keys: Iterable[object], budget: float | None) -> None:
        for key in keys:
            start = unknowns_of(self.fits[key])
            self._keep(key, self._fitted(self.variants[key][0], start, budget=budget))

    def common(self) -> list[object]:
        """The keys of common laws. A longer law outranks them by mimicking an effect of the rig."""
        return [
            key
            for key, fit in self.fits.items()
            if fit.explained > _ROUGHLY and any(each.origin.common for each in self.variants[key])
        ]

    def try_modifiers(self, keys: Iterable[object]) -> None:
        for key in dict.fromkeys(keys):
            for modifier in MODIFIERS:
                self._try_modifier(self.variants[key], self.fits[key], modifier)

    def _try_modifier(self, plain: Sequence[Variant], fit: Fit, modifier: str) -> None:
        if modifier in plain[0].modifiers or not plain[0].plain.may_take(modifier):
            return
        variants = [variant.with_modifier(modifier) for variant in plain]
        first = variants[0]
        if self._unknowns(first) > self._most_unknowns:
            return
        if not suits(first.form.equation, self.dataset):
            return
        known = self.variants.setdefault(first.key, [])
        known += [v for v in variants if all(v.origin.id != other.origin.id for other in known)]
        if first.key in self.fits:
            return
        starts = list(starts_with(modifier, first, fit, self.few))
        fits = [self._fitted(known[0], start, budget=NEAREST) for start in starts]
        if starts and modifier == DELAY and not self.dataset.inputs:
            # The fit without the wait may be bent past mending.
            onset = {
                c: starts[0][0][c] for c in first.form.equation.constants if c not in fit.params
            }
            fits.append(self._fitted(known[0], None, onset))
        if modifier == BASELINE and not first.entry.swings:
            fits.append(self._fitted(known[0], None, baseline_guess(first, self.few[0])))
        fits = [fit for fit in fits if fit.params.get(LAG_TIME) != self._shortest_lag]
        if fits:
            self._keep(first.key, min(fits, key=_plain_misfit))

    def finalists(self) -> list[Candidate]:
        """Those that do what their law requires, fitted to `dataset.thinned`."""
        keys = self.likeliest(_FINALISTS, _WITHIN_REACH, must_be_met=True)
        # On all the samples, what a modifier follows may pass for the rig's discrepancy.
        plain = (replace(self.variants[key][0], modifiers=frozenset()).key for key in keys)
        keys = list(dict.fromkeys([*keys, *(key for key in plain if key in self.fits)]))
        runs = self.dataset.thinned
        if keys and self.few is not runs:
            best = self.fits[keys[0]]
            curves = Fit.at(best.equation, runs, unknowns_of(best), per_run=best.per_run).curves
            self.weighted = Runs.of(with_noise_model(runs, curves, self.noise_model or CONSTANT))
        for key in keys:
            self._keep(key, self._polished(self.variants[key][0], self.fits[key]))
        return [candidate for _, candidate in self._candidates(keys, must_be_met=True)]

    def likeliest(
        self, count: int, within: float = np.inf, must_be_met: bool = False
    ) -> list[object]:
        """The keys of the best fits, each judged under the field that favours it most.

        A law may fail its requirements only for want of a modifier, so they may be left aside.
        """
        ranking = self.ranking()
        evidence = {
            each.fit: log
            for each, log in zip(ranking.candidates, ranking.log_evidence, strict=True)
        }
        scores: dict[object, float] = {}
        for key, candidate in self._candidates(self.fits, must_be_met):
            assert candidate.origin
            score = evidence[candidate.fit] + candidate.log_prior(candidate.origin.field)
            scores[key] = max(score, scores.get(key, -np.inf))
        least = max(scores.values(), default=0.0) - within
        keys = [key for key, score in scores.items() if score > least]
        return sorted(keys, key=lambda key: -scores[key])[:count]

    def ranking(self) -> Ranking:
        if self._ranking is None:
            # Until the noise is settled, each fit is judged under the weights that it has.
            noise_model = CONSTANT if self.weighted is self.few else self.noise_model
            candidates = [each for _, each in self._candidates(self.fits)]
            self._ranking = Ranking.of(candidates, self.few, noise_model)
        return self._ranking

    def _candidates(
        self, keys: Iterable[object], must_be_met: bool = False
    ) -> Iterator[tuple[object, Candidate]]:
        for key in keys:
            for variant in self.variants[key]:
                candidate = variant.candidate(self.fits[key])
                if not must_be_met or variant.is_met_by(candidate):
                    yield key, candidate

    def _keep(self, key: object, fit: Fit) -> None:
        self.fits[key], self._ranking = fit, None

    def _check_cancelled(self) -> None:
        if self.cancelled():
            raise CancelledError

    def _fitted(
        self,
        variant: Variant,
        start: Sequence[Values] | None,
        guess: Values | None = None,
        budget: float | None = None,
    ) -> Fit:
        self._check_cancelled()
        equation = variant.form.equation
        knowledge = replace(self._knowledge(variant), guess=guess or {})
        if LAG in variant.modifiers:
            lags = {LAG_TIME: (self._shortest_lag, np.inf)}
            knowledge = replace(knowledge, bounds={**knowledge.bounds, **lags})
        if budget is None:
            is_hidden = self.few.samples_under(equation).hidden(equation)
            budget = _SCREENING_IF_HIDDEN if is_hidden else _SCREENING
        fit = self._roughly(equation, knowledge, start, budget)
        return self._in_order(variant, fit, knowledge)

    def _roughly(
        self,
        equation: Equation,
        knowledge: Knowledge,
        start: Sequence[Values] | None,
        budget: float = NEAREST,
    ) -> Fit:
        runs, tolerance = self.weighted, self._tolerance
        return fit_roughly(
            equation, runs, knowledge, start=start, budget=budget, tolerance=tolerance
        )

    def _polished(self, variant: Variant, rough: Fit) -> Fit:
        self._check_cancelled()
        equation, knowledge = variant.form.equation, self._knowledge(variant)
        return fit_equation(equation, self.weighted, knowledge, start=rough, budget=NEAREST)

    def _knowledge(self, variant: Variant) -> Knowledge:
        return Knowledge(bounds=variant.form.bounds, per_run=variant.per_run, between=self.between)

    def _starts_from_shorter(self, equation: Equation) -> Iterator[list[dict[str, float]]]:
        """The fits of laws that `equation` extends, best first, with its further constants at 0."""
        zeros = dict.fromkeys(equation.constants, 0.0)
        shorter = [
            fit
            for fit in self.fits.values()
            if fit.equation.variables == equation.variables
            and {*fit.equation.constants} < {*zeros}
            and fit.ok
            and not fit.per_run
            and fit.explained > FOLLOWS
        ]
        starts = [[zeros | run for run in unknowns_of(fit)] for fit in shorter]
        tried = [(Fit.at(equation, self.weighted, start), start) for start in starts]
        return (start for fit, start in sorted(tried, key=lambda t: _plain_misfit(t[0])) if fit.ok)

    def _in_order(self, variant: Variant, fit: Fit, knowledge: Knowledge) -> Fit:
        """Two rates that can change places are put in the order that the law requires."""
        for larger, smaller in variant.form.conditions:
            if not (isinstance(larger, Name) and isinstance(smaller, Name)):
                continue
            a, b, values = larger.name, smaller.name, fit.params
            if fit.ok and not fit.per_run and {a, b} <= values.keys() and values[a] < values[b]:
                swapped = values | {a: values[b], b: values[a]}
                start = [run | swapped for run in unknowns_of(fit)]
                # The hidden starts follow first, or the rates would slide back.
                for known in (replace(knowledge, fixed=swapped, bounds={}), knowledge):
                    fit = self._roughly(fit.equation, known, start)
                    start = unknowns_of(fit)
        return fit


def _plain_misfit(fit: Fit) -> float:
    """Under the weights that all fits start with. A fit's own misfit may be under finer ones."""
    if not fit.ok:
        return np.inf
    return float(np.log(fit.samples.noise_left(fit.predicted)[fit.samples.measured]).sum())


def _averaged(runs: Runs) -> Runs:
    usual = max(20, _SCREENED_SAMPLES // len(runs))
    few: list[Trajectory] = [run.averaged(run.thinning(usual=usual).rows) for run in runs]
    return runs if all(a is b for a, b in zip(few, runs, strict=True)) else Runs(few)


def _is_still(t: np.ndarray, y: np.ndarray) -> bool:
    t, y = t[np.isfinite(y)], y[np.isfinite(y)]
    return len(y) < 2 or is_flat(y) or (len(y) > 30 and noise_level(t, y) > 0.8 * y.std())
