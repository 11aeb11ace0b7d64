"""From where a fit ended to a `Law`: its curves, its errors, and whether it succeeded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations import Equation, Number
from physix.numerics.horizon import CHAOTIC_GROWTH, is_chaotic
from physix.numerics.law import CHAOTIC, POOR, Law, simulated_law
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.trajectory import Trajectory
from physix.numerics.uncertainty import uncertainty


def law_from(
    equation: Equation,
    fixed: Mapping[str, float],
    shooter: Shooter,
    program: Program,
    estimate: Estimate,
) -> Law:
    """`program` is `equation` with `fixed` filled in. Constants of each run are variables in it."""
    samples = shooter.samples
    params = {**fixed, **dict(zip(program.constants, estimate.constants.tolist(), strict=True))}
    starts = estimate.starts[np.isin(estimate.segments[:, 0], samples.runs[:, 0])]
    law = replace(simulated_law(equation, params, samples, starts), held=tuple(fixed))
    lost = law.status == POOR and not estimate.ok
    if lost and is_chaotic(shooter, program, estimate, CHAOTIC_GROWTH):
        law = replace(law, status=CHAOTIC)
    if (found := uncertainty(shooter, program, estimate)) is None:
        return law
    names = equation.constants
    return replace(
        law, errors=found.errors(names), inseparable=found.inseparable(names), uncertainty=found
    )


@np.errstate(all="ignore")
def with_errors(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """`law`, with the errors that these samples give at exactly its constants and starts."""
    held, shooter, program, estimate = resumed(law, trajectories)
    shooter.implicit = True
    estimate = shooter.descend(program, estimate, iterations=0)
    return law.with_errors_of(law_from(law.equation, held, shooter, program, estimate))


def resumed(
    law: Law, trajectories: Sequence[Trajectory]
) -> tuple[dict[str, float], Shooter, Program, Estimate]:
    """What `law_from` would take to give `law`."""
    held = {name: law.params[name] for name in law.held}
    form = with_own(law.equation.filled(held), tuple(law.per_run))
    program, samples = compile_equation(form), Samples.under(form, trajectories)
    runs = [{**start, **law.params_of(run)} for run, start in enumerate(law.initials)]
    return held, Shooter(samples), program, Estimate.named(program, samples.runs, runs)


def with_own(form: Equation, names: Sequence[str]) -> Equation:
    """With those constants as variables that never change, and so part of each run's start."""
    rates = (*form.rates, *[Number(0.0)] * len(names))
    return replace(form, variables=(*form.variables, *names), rates=rates)
