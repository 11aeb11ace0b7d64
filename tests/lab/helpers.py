"""What several of the lab's test files share."""

import json

import numpy as np

from tests.cases import REPOSITORY, lab_case

CASES = REPOSITORY / "tests/cases/lab"


def json_of(file, *more_options):
    """What `physix discover --json` gives for a file of `CASES`, with its listed options."""
    return json.loads(lab_case(file, "--json", *more_options))


def noisy(values, noise, seed=0):
    """The values plus Gaussian noise of that standard deviation."""
    return np.random.default_rng(seed).normal(values, noise)
