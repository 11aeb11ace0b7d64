"""Choosing among named laws, and between the best of them and a free form.

Real apparatus never follows a law down to its noise, and among thousands of forms some odd one
always follows its quirks a little better. So a free form has to be clearly better, also on samples
that it was not fitted to.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from physix.equations.forms import same_form
from physix.equations.tree import TIME, Expr, Name, Number, call
from physix.numerics.fitting import refine
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import FOLLOWS, Law, simulated_law
from physix.numerics.noise_models import CONSTANT, noise_cost, standardised
from physix.numerics.program import compile_equation
from physix.numerics.quick_fit import resumed
from physix.numerics.shooting import Estimate
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.selection.conclusion import Discovery, Rival
from physix.selection.doubts import ADEQUATE_MATCH, Leftover, Step, doubts_about, note, ties
from physix.selection.prior import Prior
from physix.selection.ranking import smooth_error_gain
from physix.selection.simplify import tidied
from physix.signals.noise import is_white

ONE_MORE = ", plus one term"
_PRIOR = Prior()
# Nats by which a free form must lead: where it leaves only noise, and where no law does.
_MARGIN, _MARGIN_IF_ROUGH = 2.0, 10.0
# What a constant costs beyond Schwarz's half a logarithm of the samples.
_CONSTANT = 1.0
# Laws whose forecasts differ by this share of the signal's spread predict differently.
_DIFFERENT = 0.1
# The odds of one term among the twenty or so that are tried.
_ANY_TERM = -3.0
# Among approximations, a law that leaves more than this many times as much is no tie.
_AS_CLOSE = 1.5
_FOLDS, _MOST_RUNS = 4, 3
# The odds, in nats, of a common law that suits the columns' names.
_FAVOURITE = 5.0
# The share of the variance by which real apparatus departs from its law, however fine the sensor.
_IMPERFECTION = 5e-4
# Laws this many nats apart are about as likely.
_TIED = 2.5
# In standard errors.
_MOVED = 2.5


@dataclass(frozen=True, eq=False)
class Contender:
    law: Law
    source: str
    odds: float = 0.0
    """The nats by which it is likelier than another law of its size, before the data is seen."""
    form: Any = None
    """The named law that it is. None for a free form."""
    out_of_field: bool = False
    """Whether it is a law for a kind of quantity that the headers do not name."""
    behind: float = 0.0
    exact: bool = False
    """Whether it was ranked beside a law that leaves only noise."""

    @property
    def naming(self) -> dict[str, Any]:
        """The fields of a `Discovery` that it is named in."""
        return {"name": self.source, "about": self.form.entry.about, "formulas": self.form.formulas}

    @property
    def size(self) -> int:
        law = self.law
        return len(law.params) - len(law.held) + len(law.initial) * len(law.initials)


def ranked(contenders: Sequence[Contender], runs: Sequence[Trajectory]) -> list[Contender]:
    """Best first, and only the best of those that give the same curves."""
    if not contenders:
        return []
    residuals = [standardised(runs, c.law.curves, c.law.noise_model) for c in contenders]
    costs = np.array([_misfit(c.law, r, runs) for c, r in zip(contenders, residuals, strict=True)])
    # In computed data, what is left under the solver's own error tells no laws apart.
    perfect = [c.law.match > 1 - _PRIOR.solver_error for c in contenders]
    costs[perfect] = costs.min()
    count = sum(map(len, residuals[0]))
    exact = [cost + _price(c, count) for c, cost in zip(contenders, costs, strict=True)]
    lead = int(np.argmin(exact))
    best = contenders[lead]
    is_exact = all(map(is_white, residuals[lead])) or perfect[lead]
    # Beside the law that the headers call for, so faint a pattern is put down to the apparatus.
    favourites = (c.law.match for c in contenders if c.odds >= best.odds + _FAVOURITE)
    is_exact = is_exact and best.law.match - max(favourites, default=0.0) > 2 * _IMPERFECTION
    # Rough scores ignore the small values, which are the most precise where noise grows.
    by_likelihood = is_exact or (best.law.noise_model != CONSTANT and count < _PRIOR.few_samples)
    scores = exact if by_likelihood else _rough_scores(contenders, runs)
    order: list[Contender] = []
    for index in np.argsort(scores, kind="stable"):
        one = replace(
            contenders[index], behind=float(scores[index] - min(scores)), exact=bool(is_exact)
        )
        if not any(same_curves(one.law, other.law, runs) for other in order):
            order.append(one)
    return order


def _misfit(law: Law, residuals: Sequence[np.ndarray], runs: Sequence[Trajectory]) -> float:
    """In nats, where an instrument's smooth error may explain part of it."""
    cost = noise_cost(runs, law.curves, law.noise_model)[0]
    for name, residual in zip(runs[0].values, residuals, strict=True):
        observed = np.concatenate([run.values[name] for run in runs])
        if not is_white(residual):
            gain = smooth_error_gain(residual, observed[np.isfinite(observed)])
            cost -= max(0.0, gain - _PRIOR.smooth_error)
    return cost


def _price(contender: Contender, count: int) -> float:
    """Schwarz's, for the unknowns of a law that is fitted to `count` values."""
    # With few samples to spare, each unknown takes up more than its share of the noise.
    crowding = count / max(count - contender.size - 1, 1)
    return contender.size * (0.5 * np.log(count) + _CONSTANT * crowding) - contender.odds


def _rough_scores(contenders: Sequence[Contender], runs: Sequence[Trajectory]) -> list[float]:
    leftovers = [[Leftover.of(c.law, runs, x) for x in runs[0].values] for c in contenders]
    noise = np.min([[left.noise for left in each] for each in leftovers], axis=0)
    tolerated = np.fmax(_PRIOR.tolerated(noise), _IMPERFECTION)
    # A misfit that recurs in several runs is more than one rig's quirk on one day.
    weight = min(len(runs), _MOST_RUNS)
    return [
        weight * _PRIOR.rough_cost(np.array([left.share for left in each]), tolerated, 0)
        + _PRIOR.rough_constant * c.size
        - c.odds
        for c, each in zip(contenders, leftovers, strict=True)
    ]


def same_curves(one: Law, other: Law, runs: Sequence[Trajectory]) -> bool:
    """With as many unknowns, and to within a small part of what they leave of the data."""
    pairs = zip(one.curves, other.curves, runs, strict=True)
    gaps = [
        np.mean((a.values[x] - b.values[x]) ** 2) / (np.nanvar(y) or 1.0)
        for a, b, run in pairs
        for x, y in run.values.items()
    ]
    sizes = (len(law.params) + len(law.initial) for law in (one, other))
    return len({*sizes}) == 1 and bool(np.mean(gaps) < 2e-4 * (1 - one.match) + 1e-11)


def verdict_on(
    named: Sequence[Contender], runs: Sequence[Trajectory], free: Discovery | None = None
) -> Discovery:
    """The best named law, unless it is overtaken. Without `free`, this is the first answer."""
    if not named:
        assert free
        return free
    best, others = named[0], list(named[1:])
    if free and all(curve.ok for curve in free.curves):
        # The search has weighted the noise as it found it, and is judged as the named law is.
        free = replace(free, noise_model=best.law.noise_model)
        lead = Contender(free, free.source)
        # Of two that give the same curves, the one that builds on a name is the better account.
        if longer := with_one_more_term(best, runs):
            alike = longer.law.initial.keys() == free.initial.keys()
            alike = alike and same_curves(longer.law, free, runs)
            lead = replace(longer, odds=0.0) if alike else ranked([lead, longer], runs)[0]
        if _overtakes(lead, best, runs):
            return _unnamed(lead, named, runs, free)
        others.append(lead)
    elif free:
        others = []
    rivals = [rival for other in others if (rival := _as_rival(other, best, runs))]
    misfit, follows = doubts_about(best.law, runs), best.law.match > FOLLOWS
    if misfit and free and (not free.doubts or (free.match > best.law.match and not follows)):
        return _unnamed(Contender(free, free.source), named, runs, free)
    same = free and same_curves(best.law, free, runs)
    if free and same and best.exact:
        rivals += free.rivals
    tied = [rival for rival in rivals if rival.tied]
    doubts = [f"The data cannot tell it from {_called(rival)}." for rival in tied[:2]]
    if free and best.exact and not tied and len(runs[0].values) > 1:
        doubts += free.doubts
    if lost := bool(misfit) and not follows:
        doubts = [f"No named law fits well. The nearest is: {best.source}."]
    steps = free.steps if free and same else ()
    step = Step(
        best.law, f"{best.source}. {steps[-1].reason if steps[1:] else best.form.entry.about}"
    )
    return Discovery.of(
        best.law,
        rivals=tuple(rivals),
        steps=(*steps[:-1], step),
        adequate=not misfit,
        note=note(best.law, best.exact and best.behind == 0, [rival.law for rival in tied]),
        source="the nearest named law" if lost else "the catalogue of named laws",
        doubts=(*doubts, *misfit),
        trajectories=runs,
        **({} if lost else best.naming),
    )


def with_rival(named: Discovery, free: Discovery, runs: Sequence[Trajectory]) -> Discovery:
    """For a free form that fits more closely, but that held-out data has not borne out."""
    tied = free.match - named.match > 4 * _IMPERFECTION and predict_differently(named, free, runs)
    rival = Rival(free, 0.0, tied, "a closer fit, not borne out by the held-out data")
    doubts = (f"The data cannot tell it from {_called(rival)}.",) if tied else ()
    return replace(named, rivals=(*named.rivals, rival), doubts=named.doubts + doubts)


def _called(rival: Rival) -> str:
    return (
        f"“{rival.name}”"
        if rival.name
        else rival.law.equation.filled(rival.law.params).shown(digits=3)
    )


def _unnamed(
    lead: Contender, named: Sequence[Contender], runs: Sequence[Trajectory], free: Discovery
) -> Discovery:
    rivals = [rival for other in named[:2] if (rival := _as_rival(other, lead, runs))]
    if lead.law is free:
        return replace(free, rivals=(*free.rivals, *rivals))
    same = same_curves(lead.law, free, runs)
    if not same and (rival := _as_rival(Contender(free, free.source), lead, runs)):
        rivals.append(rival)
    tied = [rival.law for rival in rivals if rival.tied]
    return Discovery.of(
        lead.law,
        rivals=(*rivals, *(free.rivals if same else ())),
        steps=(*(free.steps[:-1] if same else ()), Step(lead.law, f"{lead.source}.")),
        adequate=lead.law.match > ADEQUATE_MATCH,
        note=note(lead.law, lead.exact, tied),
        source=lead.source,
        doubts=free.doubts
        if same
        else (*doubts_about(lead.law, runs, expected=False), *ties(tied)),
        trajectories=runs,
    )


def _as_rival(other: Contender, best: Contender, runs: Sequence[Trajectory]) -> Rival | None:
    """None if it is the same answer in other words."""
    order = ranked([best, other], runs)
    if not order[1:]:
        return None
    behind = order[1].behind if order[0].law is best.law else -order[1].behind
    if best.form and not other.form:
        behind += _MARGIN if order[0].exact else _MARGIN_IF_ROUGH
    # A longer law that is no likelier only adds a term which the data does not ask for.
    close = behind < _TIED and (other.size <= best.size or behind < 0.5)
    close &= order[0].exact or 1 - other.law.match < _AS_CLOSE * (1 - best.law.match)
    # Nobody doubts a spring for the sake of a pendulum, unless the headers speak of an angle.
    close &= best.out_of_field or not other.out_of_field
    if best.form and other.form and best.form.entry is other.form.entry:
        # A sensor's zero that may or may not be off matters only where it moves a constant.
        tied = order[0].exact and behind < _TIED and _moves_a_constant(best.law, other.law)
    else:
        # Beside a shorter named law, the further constants are not established either.
        shorter = order[0].exact and other.form and other.size < best.size
        tied = close and (shorter or predict_differently(best.law, other.law, runs))
    name = other.source if other.form else None
    return Rival(other.law, max(float(behind), 0.0), bool(tied), other.source, name)


def _moves_a_constant(law: Law, other: Law) -> bool:
    shared = law.errors.keys() & other.params.keys()
    return any(abs(law.params[c] - other.params[c]) > _MOVED * law.errors[c] for c in shared)


def _overtakes(free: Contender, named: Contender, runs: Sequence[Trajectory]) -> bool:
    """Whether the free form is clearly better, and also on stretches that neither was fitted to."""
    order = ranked([named, free], runs)
    ours, theirs = (c.law.equation.filled(c.law.params) for c in (free, named))
    if order[0].law is named.law or not order[1:] or same_form(ours, theirs, theirs.variables):
        return False
    # A form that is shorter, too, needs no margin.
    margin, shorter_by = (_MARGIN, 1) if order[0].exact else (_MARGIN_IF_ROUGH, 2)
    if order[1].behind < margin and named.size - free.size < shorter_by:
        return False
    return free.size <= named.size or _held_out_error(free.law, runs) < _held_out_error(
        named.law, runs
    )


def _held_out_error(law: Law, runs: Sequence[Trajectory]) -> float:
    """By cross-validation in long blocks, which a correlated residual cannot bridge."""
    _, shooter, program, start = resumed(law, runs)
    samples, errors = shooter.samples, []
    place = np.concatenate([np.arange(len(run.t)) * _FOLDS // len(run.t) for run in runs])
    # The first block stays, since it holds the start.
    for fold in range(1, _FOLDS):
        hidden = (place == fold)[:, None]
        fewer = replace(shooter, samples=replace(samples, weights=samples.weights * ~hidden))
        if not (found := fewer.descend(program, start, iterations=10)).ok:
            return np.inf
        errors.append(
            np.sum((hidden * samples.weights * (samples.observed - found.predicted)) ** 2)
        )
    return float(np.sum(np.log(np.array(errors) + 1e-300)))


def with_one_more_term(named: Contender, runs: Sequence[Trajectory]) -> Contender | None:
    """The named law with the plain term that helps it most."""
    law, best, least = named.law, None, np.inf
    name = next(c for c in ("eps", "eps_1", "eps_2") if c not in (*law.params, *law.initial))
    shooter, starts = (
        resumed(law, runs)[1],
        [{**start, **law.params, name: 0.0} for start in law.initials],
    )
    for variable, term in _terms(law):
        rates = tuple(
            rate + tidied(Name(name) * term) if x == variable else rate
            for x, rate in law.equation.items()
        )
        program = compile_equation(equation := replace(law.equation, rates=rates))
        start = Estimate.named(program, shooter.samples.runs, starts)
        found = shooter.descend(program, start, iterations=8, rival=least)
        if found.misfit < least:
            fitted = simulated_law(
                equation, found.by_name(program)[0], shooter.samples, found.starts
            )
            least, best = found.misfit, replace(fitted, noise_model=law.noise_model)
    if best is None:
        return None
    longer = refine(best, runs, Knowledge(bounds=named.form.bounds))
    return Contender(longer, named.source + ONE_MORE, _ANY_TERM) if longer.uncertainty else None


def _terms(law: Law) -> Iterator[tuple[str, Expr]]:
    equation = law.equation
    states: list[Expr] = [*map(Name, equation.variables)]
    for variable in (x for x in equation.variables if x not in equation.rate_of):
        own = Name(variable)
        terms: list[Expr] = [Number(1.0), own * call("abs", own), call("sign", own), Name(TIME)]
        terms += [x**n if n > 1 else x for x in states for n in (1, 2, 3)]
        terms += [own * x for x in states if x != own]
        yield from ((variable, term) for term in terms)


def predict_differently(one: Law, other: Law, runs: Sequence[Trajectory]) -> bool:
    """Over twice the time of the first run, or from a start further out or faster than its own."""
    run, (name, y) = runs[0], next(iter(runs[0].values.items()))
    t = np.append(run.t, run.t[-1] + (run.t[1:] - run.t[0]))
    inputs = {u: np.append(values, values[-2::-1]) for u, values in run.inputs.items()}
    spread, starts = np.nanstd(y), [dict[str, float]()]
    if name in one.initial and name in other.initial:
        starts.append(
            {name: one.initial[name] + np.sign(one.initial[name] - np.nanmean(y)) * spread}
        )
    if (rate := one.equation.rate_of.get(name)) and rate in other.initial:
        starts.append({rate: 2 * max(one.curves[0].values[rate], key=abs)})
    for start in starts:
        a, b = (
            simulate(law.equation, law.params, {**law.initial, **start}, t, inputs).values[name]
            for law in (one, other)
        )
        both = np.isfinite(a - b)
        if both.any() and np.sqrt(np.mean((a - b)[both] ** 2)) > _DIFFERENT * spread:
            return True
    return False
