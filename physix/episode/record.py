"""Using a record: the JSON that every front end shows."""

import json
from collections.abc import Mapping
from typing import Any

from physix.numerics import Simulation, simulate

Record = dict[str, Any]


def dump_record(record: Mapping[str, Any]) -> str:
    """Strict JSON: no NaN, so that any language can read it."""
    return json.dumps(record, allow_nan=False)


def predictions(record: Record, turn: Mapping[str, Any]) -> list[Simulation]:
    """The curves that `turn` was scored on, one for each experiment. Empty if it was unreadable."""
    if not turn["equation"]:
        return []
    runs = zip(record["problem"]["experiments"], turn["initials"], strict=True)
    return [simulate(turn["equation"], turn["params"], initial, run["t"]) for run, initial in runs]
