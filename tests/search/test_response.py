import numpy as np
import pytest

from physix.equations.reader import read_equation
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.search.free.linearisation import response_about_law


@pytest.mark.parametrize("law", ["x'' = -5*sin(x) - 0.2*vx", "x'' = -5*x - 0.9*sign(vx)"])
def test_the_response_to_a_small_term_is_what_a_simulation_with_it_shows(law):
    t, start, nudge = np.linspace(0, 10, 100), {"x": 2.0, "vx": 0.5}, 1e-3
    equation = read_equation(law)
    before = simulate(equation, {}, start, t).values
    after = simulate(f"{law} + {nudge}*x**3", {}, start, t).values
    samples = Samples.of([Trajectory(t, after, start)], equation.variables, {})
    shooter, starts = Shooter(samples, tolerance=1e-8), np.array([list(start.values())])
    estimate = shooter.minimise(
        compile_equation(equation), Estimate(np.empty(0), samples.runs, starts)
    )

    response, _, states = response_about_law(shooter, equation, estimate, samples.weights)
    expected = (samples.weights * np.stack([after[x] - before[x] for x in start], axis=1)).ravel()
    shift = nudge * response.to(1, states[:, [0]] ** 3)[:, 0]
    assert np.linalg.norm(shift - expected) < 0.05 * np.linalg.norm(expected)
