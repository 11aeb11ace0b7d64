"""The three readers give a result or an `InputError`, whatever they are given.

`benchmarks/long_input.py` measures how their time grows with the length.
"""

import random
from contextlib import suppress

import pytest

from physix import InputError, parse_reply
from tests.support.garbage import PIECES, READERS


@pytest.mark.parametrize("kind", READERS)
def test_random_text_never_crashes_a_reader(kind):
    rng, read = random.Random(0), 0
    for _ in range(150 if kind == "table" else 1500):
        with suppress(InputError):
            READERS[kind]("".join(rng.choices(PIECES, k=rng.randint(1, 12))))
            read += 1
    assert read


@pytest.mark.parametrize("loop", ["1e", "x' ", "\\[", "1,", "sorry "])
def test_a_model_that_loops_is_refused(loop):
    with pytest.raises(InputError):
        parse_reply(loop * (38_000 // len(loop)))


@pytest.mark.parametrize(
    "reply",
    [
        r"\boxed{x'' = -4x} cm/s^2",
        r"$$\boxed{\ddot x = -4x}\ \mathrm{m/s^2}$$",
        r"\boxed{\ddot x = -4x\ \mathrm{km/h^2}}",
        r"\[\boxed{x'' = -4x}\,\text{mg/(L h)}\]",
    ],
)
def test_a_unit_after_a_boxed_law_is_no_factor(reply):
    assert parse_reply(reply).equation == "x'' = -4x"


def test_a_reading_that_passes_over_another_law_is_marked():
    assert parse_reply("I propose x'' = -4*x - x'. Its undamped twin is x'' = -4*x.").in_doubt
    assert not parse_reply("My last law was x'' = -4*x. Now: x'' = -4*x - x'").in_doubt
