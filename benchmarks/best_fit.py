"""How often `physix.fit`, with no starting values, is as good as a fit that starts at the truth.

    python -m benchmarks.best_fit [--draws 10] [--first-seed 1000] [--only PATTERN]

Every named law is simulated at random constants, numbers of samples and noise, and is then put on
random scales of time and value. Both fits are told how the noise grows.
"""

import argparse
import re
import time
import zlib
from typing import NamedTuple

import numpy as np

import physix
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.noise_models import CONSTANT, RELATIVE, noise_likelihood
from physix.numerics.trajectory import Trajectory
from physix.search import warm_up
from tests.support.catalogue import DURATION, draw

# A fit is as good if its log likelihood is no more than this behind.
SLACK = 1.0


class Trial(NamedTuple):
    behind: float
    """How far the log likelihood is below that of the fit from the truth."""
    cpu_s: float
    description: str

    @property
    def is_as_good(self) -> bool:
        return self.behind <= SLACK


def run_trial(law_id: str, seed: int) -> Trial:
    rng = np.random.default_rng([zlib.crc32(law_id.encode()), seed])
    drawn = draw(law_id, rng, factor=2.0)
    fewest = 80 if drawn.entry.swings or drawn.equation.inputs else 15
    n_samples = int(fewest * (300 / fewest) ** rng.random())  # Log-uniform, up to 300.
    t = np.linspace(0, DURATION, n_samples)
    clean = drawn.curves(t)
    inputs = drawn.inputs(t)
    is_positive = min(y.min() for y in clean.values()) > 0
    model = RELATIVE if is_positive and rng.random() < 0.5 else CONSTANT
    noise = 10 ** rng.uniform(-2.7, -1.3)
    observed = {
        name: rng.normal(y, noise * (y if model == RELATIVE else y.std()))
        for name, y in clean.items()
    }

    # The fit from the truth is made in the law's own units, which changes no likelihood ratio.
    run = Trajectory(t, observed, inputs=inputs)
    knowledge = Knowledge(between="hold", noise_model=model)
    truth = [drawn.start | drawn.params]
    reference = fit_equation(drawn.equation, [run], knowledge, start=truth, budget=NEAREST)

    time_scale, value_scale = 10 ** rng.uniform(-3, 3, 2)
    if not drawn.is_scale_free:
        value_scale = 1.0
    scaled_values = {name: value_scale * y for name, y in observed.items()}
    scaled = Trajectory(time_scale * t, scaled_values, inputs=inputs)
    started = time.process_time()
    law = physix.fit(
        drawn.equation, scaled.t, scaled.values, inputs=inputs, between="hold", noise_model=model
    )
    seconds = time.process_time() - started
    cost = noise_likelihood([scaled], law.curves, model).cost
    # The Jacobian of the scaling brings the likelihood back to the law's own units.
    cost -= len(t) * len(observed) * np.log(value_scale)
    behind = cost - noise_likelihood([run], reference.curves, model).cost
    description = f"{law_id} {seed}: {len(t)} samples, {noise:.1%} {model} noise"
    return Trial(behind, seconds, description)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10, help="of each law")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="a pattern for the laws' ids")
    arguments = parser.parse_args()
    warm_up()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    law_ids = [law_id for law_id in physix.laws() if re.search(arguments.only, law_id)]
    trials = []
    for law_id in law_ids:
        for seed in seeds:
            trial = run_trial(law_id, seed)
            trials.append(trial)
            if not trial.is_as_good:
                shortfall = f"{trial.behind:.1f} behind after {trial.cpu_s:.2f} s"
                print(f"{trial.description}, {shortfall}", flush=True)
    good = np.array([trial.is_as_good for trial in trials])
    seconds = np.array([trial.cpu_s for trial in trials])
    print(f"{good.sum():.0f} of {len(good)} are as good ({good.mean():.1%})")
    print(f"CPU s: median {np.median(seconds):.3f}, worst {seconds.max():.1f}")


if __name__ == "__main__":
    main()
