"""The way to a law, and how far to trust it, in words."""

from collections.abc import Mapping, Sequence

from physix.equations import Equation, Expr, to_text
from physix.equations.tree import substitute
from physix.numerics import Law
from physix.selection.anatomy import Kind, anatomy_of
from physix.selection.discovery import Step
from physix.selection.doubts import doubts_about, percent
from physix.selection.evidence import Evidence
from physix.selection.parts import Remainder
from physix.selection.writing import tidied

ADEQUATE_MATCH = 0.99
_CHAOTIC = "It follows the data over short stretches, but no single curve follows all of it."


def _share(law: Law) -> str:
    return percent(1 - law.match)


def steps(law: Law, parts: Sequence[tuple[Remainder, Law]]) -> tuple[Step, ...]:
    """From the smallest of `parts` to the whole `law`, by those that each fit better."""
    found, after, added = [], law, []
    for part, before in parts:
        added.append(_described(part, law))
        if all(curve.ok for curve in before.curves) and before.match < after.match:
            change = f"from {_share(before)} to {_share(after)}"
            reason = f"Adding {' and '.join(added)} cuts the unexplained variance {change}."
            found.append(Step(after, reason))
            after, added = before, []
    opening = "The strongest effects first, with the weaker ones left out."
    if not found:
        opening = f"The simplest law that follows the data leaves {_share(law)} of its variance."
    return Step(after, opening), *reversed(found)


def _described(part: Remainder, law: Law) -> str:
    roles = anatomy_of(law.equation).roles
    ones = {name: 1.0 for name, role in roles.items() if role.kind == Kind.COEFFICIENT}
    return _addition(law.equation, part.variable, tidied(substitute(part.dropped, ones)))


def _addition(equation: Equation, variable: str, term: Expr) -> str:
    text = to_text(term).removeprefix("-")
    position = next((x for x, v in equation.rate_of.items() if v == variable), None)
    rate = f"d2{position}/dt2" if position else f"d{variable}/dt"
    return f"{'a constant' if text == '1' else f'a term in {text}'} to {rate}"


def note(law: Law, white: bool, tied: Sequence[Law]) -> str:
    """`white`: whether the law leaves only noise. `tied` has the closest rival first."""
    if _is_chaotic(law, white):
        text = _CHAOTIC
    elif white:
        text = "Only noise is left."
    elif law.match > ADEQUATE_MATCH:
        text = "It follows the data closely, though what is left is more than noise."
    else:
        text = f"No law found fits well: the best explains {law.match:.0%} of the variance."
    return " ".join([text, *_ties(tied)])


def doubts(
    law: Law, white: bool, tied: Sequence[Law], evidence: Evidence, familiar: bool
) -> tuple[str, ...]:
    prior, count = evidence.prior, len(evidence.samples.t)
    found = [*doubts_about(law, evidence.trajectories, prior, familiar), *_ties(tied)]
    if _is_chaotic(law, white):
        found = [_CHAOTIC, *_ties(tied)]
    unknowns = len(law.params) + len(law.initial) * len(law.initials)
    traced = not familiar and count * len(evidence.measured) < prior.samples_an_unknown * unknowns
    close = prior.clean if traced else prior.loose
    if not found and count < prior.few_samples and 1 - law.match > close:
        found = [f"With only {count} samples and {_share(law)} left over, other laws may fit too."]
    return tuple(found)


def open_term(equation: Equation, variable: str, term: Expr) -> str:
    return (
        f"The data covers too few states to rule out adding {_addition(equation, variable, term)}, "
        "which would matter from other starts."
    )


def _is_chaotic(law: Law, white: bool) -> bool:
    return white and not law.ok and law.match < 0.5 and bool(law.params)


def _ties(tied: Sequence[Law]) -> list[str]:
    if not tied:
        return []
    closest = tied[0].equation.filled(tied[0].params).shown(digits=3)
    more = f" (or {len(tied) - 1} more)" * (len(tied) > 1)
    return [f"The data cannot tell it from {closest}{more}; another start may."]


def set_aside(glitches: Mapping[str, Sequence[float]]) -> str:
    counts = ", ".join(f"{len(times)} of {name}" for name, times in glitches.items())
    return f"Stray readings were left out: {counts}."
