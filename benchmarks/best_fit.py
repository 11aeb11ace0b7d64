"""How often `physix.fit`, with no starting values, is as good as a fit that starts at the truth.

    python -m benchmarks.best_fit [--draws 10] [--first-seed 1000] [--only PATTERN]

Every named law is simulated at random constants, numbers of samples and noise, and is then put on
random scales of time and value. Both fits are told how the noise grows.
"""

import argparse
import re
import time
import zlib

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


def trial(law_id: str, seed: int) -> tuple[float, float, str]:
    """The log likelihood that the fit is behind, its CPU seconds, and the case in words."""
    rng = np.random.default_rng([zlib.crc32(law_id.encode()), seed])
    drawn = draw(law_id, rng, factor=2.0)
    fewest = 80 if drawn.entry.swings or drawn.equation.inputs else 15
    t = np.linspace(0, DURATION, int(fewest * (300 / fewest) ** rng.random()))
    clean, inputs = drawn.curves(t), drawn.inputs(t)
    is_positive = min(y.min() for y in clean.values()) > 0
    model = RELATIVE if is_positive and rng.random() < 0.5 else CONSTANT
    noise = 10 ** rng.uniform(-2.7, -1.3)
    observed = {
        name: rng.normal(y, noise * (y if model == RELATIVE else y.std()))
        for name, y in clean.items()
    }

    # The fit from the truth is made in the law's own units, which changes no likelihood ratio.
    run = Trajectory(t, observed, inputs=inputs)
    told = Knowledge(between="hold", noise_model=model)
    truth = [drawn.start | drawn.params]
    reference = fit_equation(drawn.equation, [run], told, start=truth, budget=NEAREST)

    second, size = 10 ** rng.uniform(-3, 3, 2)
    size = size if drawn.is_scale_free else 1.0
    scaled = Trajectory(second * t, {x: size * y for x, y in observed.items()}, inputs=inputs)
    started = time.process_time()
    law = physix.fit(
        drawn.equation, scaled.t, scaled.values, inputs=inputs, between="hold", noise_model=model
    )
    seconds = time.process_time() - started
    cost = noise_likelihood([scaled], law.curves, model).cost
    cost -= len(t) * len(observed) * np.log(size)
    behind = cost - noise_likelihood([run], reference.curves, model).cost
    return behind, seconds, f"{law_id} {seed}: {len(t)} samples, {noise:.1%} {model} noise"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10, help="of each law")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="a pattern for the laws' ids")
    arguments = parser.parse_args()
    warm_up()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    results = []
    for law_id in (each for each in physix.laws() if re.search(arguments.only, each)):
        for seed in seeds:
            behind, seconds, case = trial(law_id, seed)
            results.append((behind <= SLACK, seconds))
            if not behind <= SLACK:
                print(f"{case}, {behind:.1f} behind after {seconds:.2f} s", flush=True)
    good, seconds = np.transpose(results)
    print(f"{good.sum():.0f} of {len(good)} are as good ({good.mean():.1%})")
    print(f"CPU s: median {np.median(seconds):.3f}, worst {seconds.max():.1f}")


if __name__ == "__main__":
    main()
