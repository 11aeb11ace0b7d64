"""How often the verdict credits the true form, and a plausible wrong law, under discovery rules.

python -m benchmarks.verdict [SEEDS]
"""

import sys
from collections import Counter

from physix import Episode, systems
from tests.support.laws import WRONG_LAWS


def verdicts(system_id: str, law: str | None, seeds: int) -> Counter[str]:
    """For `law`, or else for the true form with no values given."""
    labels: Counter[str] = Counter()
    for seed in range(seeds):
        episode = Episode(system_id, seed, max_turns=1, rules="discovery")
        truth = episode.problem.truth
        episode.step(law or str(truth and truth.equation))
        labels[episode.to_dict()["verdict"]["label"]] += 1
        labels["converged"] += episode.status == "converged"
    return +labels


def main(seeds: int = 20) -> None:
    for title, cases in (
        ("True forms", [(s, None) for s in systems()]),
        ("Wrong laws", WRONG_LAWS),
    ):
        total: Counter[str] = Counter()
        for system_id, law in cases:
            labels = verdicts(system_id, law, seeds)
            print(f"  {system_id:20} {law or '':60} {dict(labels)}", flush=True)
            total += labels
        print(f"{title}, {len(cases) * seeds} episodes: {dict(total)}\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
