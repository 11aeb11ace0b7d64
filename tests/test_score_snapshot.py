"""Scores of fixed replies. After a deliberate change: python -m tests.test_score_snapshot"""

import json
from pathlib import Path

import pytest

from physix import Episode
from tests.support.laws import WRONG_LAWS, true_reply

SNAPSHOT = Path(__file__).with_name("score_snapshot.json")
CASES = [(system, "discovery", law) for system, law in WRONG_LAWS[::3]] + [
    (system, rules, factor)
    for system in ("damped_spring", "logistic_growth", "predator_prey")
    for rules, factor in (("classic", 1), ("classic", 1.1), ("discovery", 1), ("experiment", 1))
]


def scores(system, rules, law):
    episode = Episode(system, 0, rules=rules, show_fitted=False)
    first = next(iter(episode.problem.truth.params))
    turn = episode.step(law if isinstance(law, str) else true_reply(episode, **{first: law}))
    episode.end()
    rewards = {name: round(value, 3) for name, value in vars(turn.reward).items()}
    return {"converged": turn.converged, "verdict": episode.verdict.label, **rewards}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_reply_scores_as_the_snapshot_says(case):
    stored = json.loads(SNAPSHOT.read_text())[" | ".join(map(str, case))]
    assert scores(*case) == pytest.approx(stored, abs=0.003)


if __name__ == "__main__":
    lines = (f'"{" | ".join(map(str, case))}": {json.dumps(scores(*case))}' for case in CASES)
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
