"""How often the verdict credits the true form, and a plausible wrong law, under discovery rules.

python -m benchmarks.verdict [SEEDS]
"""

import sys
from collections import Counter

from physix import Episode, systems
from physix.problems.catalogue import FROZEN, SUITES
from tests.support.exploits import after_looking, truth_of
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


def on_suite(name: str) -> None:
    """Under experiment rules, after the three bold experiments."""
    true: Counter[str] = Counter()
    off: Counter[str] = Counter()
    for system_id in SUITES[name]():
        truth = truth_of(system_id)
        true[after_looking(system_id, truth.equation, truth.params).verdict.label] += 1
        for constant, value in truth.params.items():
            if switch := {"a": 1e-30 * value, "h": 1e30 * value, "p": 1.0}.get(constant[:-1]):
                law = truth.equation.filled({constant: switch})
                off[after_looking(system_id, law, truth.params).verdict.label] += 1
    print(f"{name}: true laws {dict(true)}; with one alteration switched off {dict(off)}")


def main(seeds: int = 20) -> None:
    for name in FROZEN:
        on_suite(name)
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
