"""The way to a law, and how far to trust it, in words."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from physix.equations import Expr, Name, to_text
from physix.equations.tree import substitute
from physix.numerics import Law
from physix.search.discovery import Step
from physix.search.forms import Form, Term, term_expr

ADEQUATE_MATCH = 0.99


def _share(law: Law) -> str:
    left = 100 * (1 - law.match)
    return "none" if left < 1e-6 else f"{left:.0f}%" if left >= 10 else f"{left:.2g}%"


def steps(path: Sequence[tuple[Form, Law]]) -> tuple[Step, ...]:
    """`path` holds ever larger parts of a law."""
    first = path[0][1]
    if len(path) == 1:
        opening = f"The simplest law that follows the data leaves {_share(first)} of its variance."
    else:
        opening = "The strongest effects first, with the weaker ones left out."
    found = [Step(first, opening)]
    for (fewer, before), (more, after) in pairwise(path):
        added = [_described(*placed, after) for placed in more.terms if placed not in fewer.terms]
        change = f"from {_share(before)} to {_share(after)}"
        found.append(
            Step(after, f"Adding {' and '.join(added)} cuts the unexplained variance {change}.")
        )
    return tuple(found)


def _described(row: int, term: Term, law: Law) -> str:
    variables = law.equation.variables
    states: list[Expr] = [Name(name) for name in variables]
    symbols = {name: Name(name[0]) for name in term.constants}
    text = to_text(substitute(term_expr(term, states), symbols))
    position = next((x for x, v in law.equation.rate_of.items() if v == variables[row]), None)
    rate = f"d2{position}/dt2" if position else f"d{variables[row]}/dt"
    return f"{'a constant' if text == '1' else f'a term in {text}'} to {rate}"


def note(law: Law, white: bool, tied: Sequence[Law]) -> str:
    """`white`: whether the law leaves only noise. `tied` has the closest rival first."""
    if white and law.match < 0.5 and law.params:
        text = "It follows the data over short stretches, but no single curve follows all of it."
    elif white:
        text = "Only noise is left."
    elif law.match > ADEQUATE_MATCH:
        text = "It follows the data closely, though what is left is more than noise."
    else:
        text = f"No law found fits well: the best explains {law.match:.0%} of the variance."
    if tied:
        closest = tied[0].equation.filled(tied[0].params).text(digits=3)
        more = f" (or {len(tied) - 1} more)" * (len(tied) > 1)
        text += f" The data cannot tell it from {closest}{more}; another start may."
    return text


def set_aside(glitches: Mapping[str, Sequence[float]]) -> str:
    counts = ", ".join(f"{len(times)} of {name}" for name, times in glitches.items())
    return f"Stray readings were left out: {counts}."
