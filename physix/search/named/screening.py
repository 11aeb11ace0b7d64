"""Fitting the named laws, with no starting values, as candidates for the one score.

Every law that may suit is screened on a few averaged samples. The likeliest then try each modifier,
and those that have a chance in some field are fitted to the samples that all candidates share.
Short laws go first. Once a common one leaves nothing to explain, much longer ones are left out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.fitting.assumptions import with_likeliest_inputs
from physix.numerics.fitting.budgets import NEAREST, QUICK
from physix.numerics.fitting.fit_result import Fit, Values, unknowns_of
from physix.numerics.fitting.fitter import fit_equation, fit_roughly
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.fitting.shooting import tolerance_for_noise
from physix.numerics.law import GOOD_MATCH
from physix.numerics.noise_models import CONSTANT, with_noise_model
from physix.numerics.runs import Runs
from physix.numerics.samples import Samples
from physix.search.named.modifier_starts import baseline_guess, starts_with
from physix.search.named.modifiers import BASELINE, DELAY, LAG, LAG_TIME, MODIFIERS
from physix.search.named.one_more_term import leaves_nothing_to_explain
from physix.search.named.variants import Variant, suits, variants_for
from physix.search.workers import never_cancelled
from physix.selection.candidate import Candidate
from physix.selection.dataset import Dataset
from physix.selection.evidence import EFFECT_SIZE, PRECISION
from physix.selection.ranking import Ranking
from physix.signals.noise import noise_level
from physix.signals.rounding import is_flat

_SCREENED_SAMPLES = 120
_FEWEST_PER_RUN = 20
# The work for each law. One with hidden states has no slopes to start from, and needs more.
_BUDGET = QUICK / 30
_BUDGET_IF_HIDDEN = QUICK / 4
# How many of the likeliest fits try a first modifier, and how many a second one.
_TRY_FIRST_MODIFIER = 5
_TRY_SECOND_MODIFIER = 3
# A common law tries one too, if it explains this share of the variance without.
_ROUGH_FIT = 0.8
# At most so many fits go on, and only within so many nats of the best under their own field.
_FINALISTS = 14
_FINALIST_MARGIN = 15.0
# A law is not tried if its further unknowns alone would put it so many nats behind.
_OUT_OF_REACH = 5.0
# In steps between screened samples. A shorter lag does not show there, and makes the law stiff.
_SHORTEST_LAG = 0.25

Key = object
"""`Variant.key`. Laws that differ only in their names have the same key, and share one fit."""


@np.errstate(all="ignore")
def named_candidates(
    dataset: Dataset,
    knowledge: Knowledge | None = None,
    law_id: str = "",
    cancelled: Callable[[], bool] = never_cancelled,
) -> list[Candidate]:
    """Fitted to `dataset.thinned`. With `law_id`, that law alone, with and without modifiers."""
    knowledge = knowledge or Knowledge()
    screening = _Screening(dataset, knowledge, cancelled)
    if screening.has_a_constant_column():
        return []
    screening.screen(variants_for(dataset, screening.averaged, law_id, knowledge.per_run))
    if not screening.likeliest(1):
        return []
    screening.settle_inputs()
    screening.try_modifiers([*screening.likeliest(_TRY_FIRST_MODIFIER), *screening.common()])
    screening.settle_noise()
    screening.try_modifiers(screening.likeliest(_TRY_SECOND_MODIFIER))
    return screening.finalists()


class _Screening:
    def __init__(
        self, dataset: Dataset, knowledge: Knowledge, cancelled: Callable[[], bool]
    ) -> None:
        self.dataset = dataset
        self.cancelled = cancelled
        self.between = knowledge.between
        self.noise_model = knowledge.noise_model
        self.averaged = _averaged(dataset.thinned)
        self.runs = self.averaged
        """What fits are made to: later with the noise's weights, and at last with more samples."""
        self.variants: dict[Key, list[Variant]] = {}
        self.fits: dict[Key, Fit] = {}
        self._ranking: Ranking | None = None
        self._most_unknowns = np.inf

        samples = Samples.of(self.averaged, dataset.measured, {})
        self._tolerance = tolerance_for_noise(samples, samples.unexplained(samples.states).min())
        short_step = float(np.quantile(np.diff(self.averaged[0].t), 0.1))
        self._shortest_lag = _SHORTEST_LAG * short_step

    # The stages, in their order.

    def has_a_constant_column(self) -> bool:
        """No named law has one, and each would fit it with a term of next to nothing."""
        return any(
            all(_is_constant(run.t, run.values[name]) for run in self.averaged)
            for name in self.dataset.measured
        )

    def screen(self, variants: Iterable[Variant]) -> None:
        for variant in variants:
            self.variants.setdefault(variant.key, []).append(variant)
        for key in sorted(self.variants, key=lambda key: self._unknowns(self.variants[key][0])):
            variant = self.variants[key][0]
            if self._unknowns(variant) > self._most_unknowns:
                break
            start = self._start_from_shorter_law(variant.form.equation)
            guess = baseline_guess(variant, self.averaged[0])
            self._keep(key, self._fit(variant, start, guess))
            self._limit_unknowns(key)

    def settle_inputs(self) -> None:
        """Choose what the inputs do between samples, or a delay could stand in for that."""
        if self.between or not self.dataset.inputs:
            return
        (key,) = self.likeliest(1)
        best = self.fits[key]
        runs = self.dataset.thinned
        knowledge = Knowledge(bounds=self.variants[key][0].form.bounds, per_run=best.per_run)
        fit = fit_equation(best.equation, runs, knowledge, start=best, budget=NEAREST)
        self.between = with_likeliest_inputs(fit, runs, knowledge).equation.between
        if self.between != best.equation.between:
            self._fit_again(list(self.fits), NEAREST)

    def try_modifiers(self, keys: Iterable[Key]) -> None:
        for key in dict.fromkeys(keys):
            for modifier in MODIFIERS:
                self._try_modifier(self.variants[key], self.fits[key], modifier)

    def settle_noise(self) -> None:
        """Where noise grows with the value, small values count more, and other optima appear."""
        keys = self.likeliest(_FINALISTS)
        best = self.fits[keys[0]]
        if self.noise_model is None and best.explained > GOOD_MATCH:
            leaders = self._candidates(keys[:_TRY_SECOND_MODIFIER])
            self.noise_model = Ranking.of(leaders, self.averaged).evidence.noise_model
        self.noise_model = self.noise_model or CONSTANT
        if self.noise_model != CONSTANT:
            self.runs = Runs.of(with_noise_model(self.averaged, best.curves, self.noise_model))
            self._fit_again(keys, None)

    def finalists(self) -> list[Candidate]:
        """Those that do what their law requires, fitted to `dataset.thinned`."""
        keys = self.likeliest(_FINALISTS, _FINALIST_MARGIN, must_meet_requirements=True)
        # On all the samples, what a modifier follows may pass for the rig's discrepancy.
        unmodified = [replace(self.variants[key][0], modifiers=frozenset()).key for key in keys]
        keys = list(dict.fromkeys(keys + [key for key in unmodified if key in self.fits]))

        thinned = self.dataset.thinned
        if keys and self.averaged is not thinned:
            best = self.fits[keys[0]]
            curves = Fit.at(best.equation, thinned, unknowns_of(best), per_run=best.per_run).curves
            self.runs = Runs.of(with_noise_model(thinned, curves, self.noise_model or CONSTANT))
        for key in keys:
            self._check_cancelled()
            variant = self.variants[key][0]
            knowledge = self._knowledge(variant)
            fit = fit_equation(
                variant.form.equation, self.runs, knowledge, start=self.fits[key], budget=NEAREST
            )
            self._keep(key, fit)
        return self._candidates(keys, must_meet_requirements=True)

    # Choosing among the fits.

    def likeliest(
        self, how_many: int, margin: float = np.inf, must_meet_requirements: bool = False
    ) -> list[Key]:
        """The best fits within `margin` nats, each judged under the field that favours it most.

        A law may fail its requirements only for want of a modifier, so at first they are ignored.
        """
        ranking = self._current_ranking()
        fits = [candidate.fit for candidate in ranking.candidates]
        evidence = dict(zip(fits, ranking.log_evidence, strict=True))
        scores: dict[Key, float] = {}
        for key in self.fits:
            for candidate in self._candidates([key], must_meet_requirements):
                assert candidate.base_law
                score = evidence[candidate.fit] + candidate.log_prior(candidate.base_law.field)
                scores[key] = max(score, scores.get(key, -np.inf))
        least = max(scores.values(), default=0.0) - margin
        keys = [key for key, score in scores.items() if score > least]
        return sorted(keys, key=lambda key: -scores[key])[:how_many]

    def common(self) -> list[Key]:
        """Common laws that fit roughly. A longer law outranks them by mimicking a modifier."""
        return [
            key
            for key, fit in self.fits.items()
            if fit.explained > _ROUGH_FIT
            and any(each.base_law.common for each in self.variants[key])
        ]

    def _current_ranking(self) -> Ranking:
        if self._ranking is None:
            # Until the noise is settled, each fit is judged under the weights that it has.
            noise_model = CONSTANT if self.runs is self.averaged else self.noise_model
            self._ranking = Ranking.of(self._candidates(self.fits), self.averaged, noise_model)
        return self._ranking

    def _candidates(
        self, keys: Iterable[Key], must_meet_requirements: bool = False
    ) -> list[Candidate]:
        candidates = []
        for key in keys:
            for variant in self.variants[key]:
                candidate = variant.candidate(self.fits[key])
                if not must_meet_requirements or variant.requirements_met_by(candidate):
                    candidates.append(candidate)
        return candidates

    def _unknowns(self, variant: Variant) -> int:
        """The number of its constants and starts."""
        equation = variant.form.equation
        shared = len(equation.constants) - len(variant.per_run)
        of_each_run = len(equation.variables) + len(variant.per_run)
        return shared + len(self.averaged) * of_each_run

    def _limit_unknowns(self, key: Key) -> None:
        """No law fits better than one that leaves nothing, so a longer one only costs more."""
        fit = self.fits[key]
        if self._most_unknowns < np.inf or not fit.only_noise_left:
            return
        candidates = self._candidates([key], must_meet_requirements=True)
        if not any(leaves_nothing_to_explain(each, self.averaged) for each in candidates):
            return
        noise = np.sqrt(max(1 - fit.explained, PRECISION**2))
        cost_per_unknown = np.log1p(EFFECT_SIZE * np.sqrt(len(fit.samples.t)) / noise)
        self._most_unknowns = (
            self._unknowns(self.variants[key][0]) + _OUT_OF_REACH // cost_per_unknown
        )

    # Fitting.

    def _try_modifier(self, variants: Sequence[Variant], fit: Fit, modifier: str) -> None:
        """`variants` share `fit`."""
        if modifier in variants[0].modifiers or not variants[0].unmodified.may_take(modifier):
            return
        modified = [variant.with_modifier(modifier) for variant in variants]
        first = modified[0]
        if self._unknowns(first) > self._most_unknowns or not suits(
            first.form.equation, self.dataset
        ):
            return
        sharing = self.variants.setdefault(first.key, [])
        ids = {variant.base_law.id for variant in sharing}
        sharing += [variant for variant in modified if variant.base_law.id not in ids]
        if first.key in self.fits:
            return

        starts = list(starts_with(modifier, first, fit, self.averaged))
        fits = [self._fit(sharing[0], start, budget=NEAREST) for start in starts]
        # The fit without the modifier may be too far off to start from, so also start afresh.
        if starts and modifier == DELAY and not self.dataset.inputs:
            added = [name for name in first.form.equation.constants if name not in fit.params]
            fits.append(self._fit(sharing[0], None, {name: starts[0][0][name] for name in added}))
        if modifier == BASELINE and not first.entry.swings:
            fits.append(self._fit(sharing[0], None, baseline_guess(first, self.averaged[0])))

        fits = [each for each in fits if each.params.get(LAG_TIME) != self._shortest_lag]
        if fits:
            self._keep(first.key, min(fits, key=_comparable_misfit))

    def _fit_again(self, keys: Iterable[Key], budget: float | None) -> None:
        for key in keys:
            start = unknowns_of(self.fits[key])
            self._keep(key, self._fit(self.variants[key][0], start, budget=budget))

    def _fit(
        self,
        variant: Variant,
        start: Sequence[Values] | None,
        guess: Values | None = None,
        budget: float | None = None,
    ) -> Fit:
        """Roughly. With no `budget`, with the usual one for screening."""
        self._check_cancelled()
        equation = variant.form.equation
        knowledge = replace(self._knowledge(variant), guess=guess or {})
        if LAG in variant.modifiers:
            bounds = {**knowledge.bounds, LAG_TIME: (self._shortest_lag, np.inf)}
            knowledge = replace(knowledge, bounds=bounds)
        if budget is None:
            has_hidden_state = self.averaged.samples_for(equation).hidden(equation)
            budget = _BUDGET_IF_HIDDEN if has_hidden_state else _BUDGET
        fit = self._fit_roughly(equation, knowledge, start, budget)
        return self._with_rates_in_order(variant, fit, knowledge)

    def _fit_roughly(
        self,
        equation: Equation,
        knowledge: Knowledge,
        start: Sequence[Values] | None,
        budget: float,
    ) -> Fit:
        return fit_roughly(
            equation, self.runs, knowledge, start=start, budget=budget, tolerance=self._tolerance
        )

    def _with_rates_in_order(self, variant: Variant, fit: Fit, knowledge: Knowledge) -> Fit:
        """Two rates that can change places are put in the order that the law requires."""
        for larger, smaller in variant.form.conditions:
            if not (isinstance(larger, Name) and isinstance(smaller, Name)):
                continue
            a = larger.name
            b = smaller.name
            values = fit.params
            if (
                not fit.ok
                or fit.per_run
                or not {a, b} <= values.keys()
                or not values[a] < values[b]
            ):
                continue
            swapped = values | {a: values[b], b: values[a]}
            start = [run | swapped for run in unknowns_of(fit)]
            # The hidden starts are fitted first, or the rates would slide back.
            holding = replace(knowledge, fixed=swapped, bounds={})
            fit = self._fit_roughly(fit.equation, holding, start, NEAREST)
            fit = self._fit_roughly(fit.equation, knowledge, unknowns_of(fit), NEAREST)
        return fit

    def _start_from_shorter_law(self, equation: Equation) -> list[dict[str, float]] | None:
        """The best good fit of a law that `equation` extends, with the further constants at 0."""
        zeros = dict.fromkeys(equation.constants, 0.0)
        best_start = None
        best_misfit = np.inf
        for fit in self.fits.values():
            has_same_variables = fit.equation.variables == equation.variables
            if not (has_same_variables and {*fit.equation.constants} < {*zeros}):
                continue
            if fit.per_run or not fit.explained > GOOD_MATCH:
                continue
            start = [zeros | run for run in unknowns_of(fit)]
            misfit = _comparable_misfit(Fit.at(equation, self.runs, start))
            if misfit < best_misfit:
                best_start = start
                best_misfit = misfit
        return best_start

    def _knowledge(self, variant: Variant) -> Knowledge:
        return Knowledge(bounds=variant.form.bounds, per_run=variant.per_run, between=self.between)

    def _keep(self, key: Key, fit: Fit) -> None:
        self.fits[key] = fit
        self._ranking = None

    def _check_cancelled(self) -> None:
        if self.cancelled():
            raise CancelledError


def _comparable_misfit(fit: Fit) -> float:
    """Under the weights that all fits start with. A fit's own misfit may be under finer ones."""
    if not fit.ok:
        return np.inf
    return float(np.log(fit.samples.residual_rms(fit.predicted)[fit.samples.measured]).sum())


def _averaged(runs: Runs) -> Runs:
    """With about `_SCREENED_SAMPLES` in all. `runs` itself if it has no more."""
    usual = max(_FEWEST_PER_RUN, _SCREENED_SAMPLES // len(runs))
    averaged = [run.averaged(run.thinning(usual=usual).rows) for run in runs]
    is_unchanged = all(new is old for new, old in zip(averaged, runs, strict=True))
    return runs if is_unchanged else Runs(averaged)


def _is_constant(t: np.ndarray, y: np.ndarray) -> bool:
    """Whether it is flat, or noise about a level."""
    kept = np.isfinite(y)
    t = t[kept]
    y = y[kept]
    if len(y) < 2 or is_flat(y):
        return True
    return len(y) > 30 and noise_level(t, y) > 0.8 * y.std()
