"""How long `Episode.step` takes to answer a reply, under each set of rules.

    python -m benchmarks.turns [SEEDS]

On each built-in system it plays a linear law twice and then the true form three times. Constants
are given only under classic rules, 30% off. Where experiments are allowed, each turn but the last,
which is final, asks for one. The peer is SciPy's `solve_ivp`, simulating the law that was scored
once on each experiment, with no fit. Exits with 1 if a median reaches the limit.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import sympy
from scipy.integrate import solve_ivp

from physix import Episode, Law, systems
from physix.episode import write_reply
from physix.equations.reader import read_equation
from physix.players.programs.baseline_laws import textbook_law
from physix.players.programs.experiment_requests import random_start
from physix.search import warm_up
from physix.verifier.rules import RULES

LIMIT_MS = 100


def replies(episode: Episode) -> Iterator[str]:
    truth = episode.problem.truth
    # Without a hint, the textbook player falls back on a linear law.
    unhinted = replace(episode.observation, hint="")
    linear = read_equation(textbook_law(unhinted), episode.problem.variables)
    for law in (linear, linear, truth.equation, truth.equation, truth.equation):
        guess = {name: 1.3 * truth.params.get(name, -0.5) for name in law.constants}
        start = random_start(episode.observation) if episode.experiments_left else None
        params = {} if episode.ruleset.fits_constants else guess
        yield write_reply(law, params, experiment=start, final=not start)


def peer_ms(law: Law) -> float:
    states = [sympy.Symbol(name) for name in law.equation.variables]
    rates = sympy.lambdify([sympy.Symbol("t"), states], list(law.to_sympy().values()))
    started = time.process_time()
    for start, curve in zip(law.initials, law.curves, strict=True):
        solve_ivp(rates, curve.t[[0, -1]], [*start.values()], t_eval=curve.t, rtol=1e-6)
    return 1000 * (time.process_time() - started)


def time_turns(episode: Episode) -> tuple[list[float], list[float]]:
    """The CPU milliseconds of each turn, and of the peer on those laws that it can simulate."""
    ours = []
    theirs = []
    for reply in replies(episode):
        if episode.done:
            break
        started = time.process_time()
        turn = episode.step(reply)
        ours.append(1000 * (time.process_time() - started))
        # SciPy stalls where dry friction sticks.
        if turn.law and "sign" not in turn.equation:
            theirs.append(peer_ms(turn.law))
    return ours, theirs


def main(seeds: int = 3) -> int:
    warm_up()
    slowest = 0.0
    for rules in RULES:
        ours = []
        theirs = []
        for system_id, seed in product(systems(), range(seeds)):
            our_times, peer_times = time_turns(Episode(system_id, seed, rules=rules))
            ours += our_times
            theirs += peer_times
        median, p90, longest = np.percentile(ours, [50, 90, 100])
        ratio = median / np.median(theirs)
        slowest = max(slowest, median)
        print(
            f"{rules:10} {len(ours)} turns: median {median:.0f} ms, 90% within {p90:.0f}, "
            f"longest {longest:.0f}; the median is {ratio:.1f} times the peer's",
            flush=True,
        )
    return 1 if slowest >= LIMIT_MS else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
