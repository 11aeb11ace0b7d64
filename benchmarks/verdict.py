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
    """Count the verdicts over the seeds, on `law` or else on the true form with no values given."""
    labels: Counter[str] = Counter()
    for seed in range(seeds):
        episode = Episode(system_id, seed, max_turns=1, rules="discovery")
        truth = episode.problem.truth
        episode.step(law or str(truth and truth.equation))
        labels[episode.to_dict()["verdict"]["label"]] += 1
        labels["converged"] += episode.status == "converged"
    return +labels  # Drops a count of zero.


def value_that_switches_off(constant: str, value: float) -> float | None:
    """For a constant of an alteration, such as `a1`, `h1` or `p1`. None for any other."""
    by_letter = {"a": 1e-30 * value, "h": 1e30 * value, "p": 1.0}
    return by_letter.get(constant[:-1])


def on_suite(name: str) -> None:
    """Judge each true law, and each with one alteration removed, after three experiments."""
    true_labels: Counter[str] = Counter()
    wrong_labels: Counter[str] = Counter()
    for system_id in SUITES[name]():
        truth = truth_of(system_id)
        episode = after_looking(system_id, truth.equation, truth.params)
        true_labels[episode.verdict.label] += 1
        for constant, value in truth.params.items():
            off = value_that_switches_off(constant, value)
            if off:
                episode = after_looking(
                    system_id, truth.equation.filled({constant: off}), truth.params
                )
                wrong_labels[episode.verdict.label] += 1
    print(
        f"{name}: true laws {dict(true_labels)}; "
        f"with one alteration switched off {dict(wrong_labels)}"
    )


def main(seeds: int = 20) -> None:
    for name in FROZEN:
        on_suite(name)
    true_forms = [(system_id, None) for system_id in systems()]
    for title, cases in {"True forms": true_forms, "Wrong laws": WRONG_LAWS}.items():
        total: Counter[str] = Counter()
        for system_id, law in cases:
            labels = verdicts(system_id, law, seeds)
            print(f"  {system_id:20} {law or '':60} {dict(labels)}", flush=True)
            total += labels
        print(f"{title}, {len(cases) * seeds} episodes: {dict(total)}\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
