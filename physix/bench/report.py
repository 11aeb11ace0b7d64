"""A summary as a table and as sentences, for the terminal and the page.

Summaries of earlier releases lack some keys, which are therefore read with `get`.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from physix.bench.summary import Summary, verdicts
from physix.verifier.rules import SCORING_VERSION
from physix.verifier.verdict_types import GRADED, RECOVERED
from physix.wording import counted, listed

# The means that the table shows, in order, each with its number format.
_MEAN_FORMATS = {
    "match": ".3f",
    **dict.fromkeys(GRADED, ".2f"),
    "experiments": ".1f",
    "turns": ".1f",
    "seconds": ".2f",
    "tokens": ",.0f",
}
_COUNTS = ("episodes", "endpoint_failures", "replies", "cut_off", "unreadable")
# A warning is given once this share of a player's episodes failed with most replies lost.
_LOST_REPLIES_WARNING_SHARE = 0.1


class Cell(NamedTuple):
    """One figure of the table, as text. A part that does not apply is empty."""

    successes: str
    value: str
    interval: str


def shares(summary: Summary) -> dict[str, list[Mapping[str, float] | None]]:
    """Each rate by its name, with an estimate for each player. The headline comes first."""
    players = summary["players"]
    levels = {level for player in players for level in player.get("levels", ())}
    rows = {}
    for key in players[0]["rates"]:
        name = key.replace("odebench_", "ODEBench: ").replace("_", " ")
        rows[name] = [player["rates"].get(key) for player in players]
        if key == RECOVERED:
            for level in sorted(levels):
                rows[f"{name}, level {level}"] = [player["levels"].get(level) for player in players]
    return rows


def figures(summary: Summary) -> dict[str, list[Cell]]:
    """Every row of the table by its name, with a cell for each player: rates, means and counts."""
    players = summary["players"]
    rows = {}
    for name, estimates in shares(summary).items():
        rows[name] = [_cell(estimate, ".0%") for estimate in estimates]
    for key, number_format in _MEAN_FORMATS.items():
        if key in players[0]["means"]:
            name = f"mean {key}".replace("_", " ")
            rows[name] = [_cell(player["means"].get(key), number_format) for player in players]
    for key in _COUNTS:
        name = key.replace("_", " ")
        rows[name] = [_plain_cell(str(player.get(key, "-"))) for player in players]
    return rows


def _cell(estimate: Mapping[str, Any] | None, number_format: str) -> Cell:
    if estimate is None:
        return _plain_cell("-")
    successes = f"{estimate['count']:>3} " if "count" in estimate else ""
    interval = ""
    if estimate["low"] is not None:
        interval = f"({estimate['low']:{number_format}} to {estimate['high']:{number_format}})"
    return Cell(successes, format(estimate["value"], number_format), interval)


def _plain_cell(value: str) -> Cell:
    return Cell(successes="", value=value, interval="")


def ranked(summary: Summary) -> list[tuple[Mapping[str, Any], Mapping[str, float]]]:
    """Each player with its headline rate, best first."""
    headline_rates = next(iter(shares(summary).values()))
    pairs = zip(summary["players"], headline_rates, strict=True)
    scored = [(player, rate) for player, rate in pairs if rate]
    return sorted(scored, key=lambda pair: -pair[1]["value"])


def lead(summary: Summary) -> str:
    """The headline rates of the three best players, in a sentence."""
    ranking = ranked(summary)
    best, best_rate = ranking[0]
    problems = counted(best["episodes"] + best["endpoint_failures"], "problem")
    achieved = "found the true law" if summary.get("headline") == RECOVERED else "matched the data"
    clauses = [f"{best['model']} {achieved} in {best_rate['value']:.0%}"]
    for player, rate in ranking[1:3]:
        clauses.append(f"{player['model']} in {rate['value']:.0%}")
    return f"Of {problems}, {listed(clauses)}."


def comparisons(summary: Summary) -> list[str]:
    """A sentence for each two players, on the difference of their headline rates."""
    sentences = []
    for pair in summary.get("pairs", ()):
        difference = f"{100 * pair['value']:+.0f} points {summary['headline']}"
        interval = f"{100 * pair['low']:+.0f} to {100 * pair['high']:+.0f}"
        sentences.append(
            f"{pair['a']} less {pair['b']}: {difference} ({interval}), "
            f"on the same {pair['problems']} problems."
        )
    return sentences


def warnings(summary: Summary) -> list[str]:
    """What a reader must know before comparing the players."""
    found = []
    version = summary["scoring_version"]
    if version < SCORING_VERSION:
        found.append(f"These are scores of version {version}. `physix rescore` judges them anew.")
    # A summary joins the distinct hashes with commas. Records without one add "unknown".
    known_prompt_hashes = summary.get("prompt_hash", "").removesuffix(", unknown")
    if "," in known_prompt_hashes:
        found.append("These episodes were played with prompts of more than one version.")
    problem_sets = {frozenset(verdicts(player)) for player in summary["players"]}
    if len(problem_sets) > 1:
        found.append("These players have not all met the same problems.")
    for player in summary["players"]:
        found += [f"{player['model']}: {warning}" for warning in _player_warnings(player)]
    return found


def _player_warnings(player: Mapping[str, Any]) -> Iterator[str]:
    yield from player.get("notes", ())
    if player["endpoint_failures"]:
        yield (
            f"the endpoint failed in {player['endpoint_failures']} episodes. They count as misses "
            f"until the same command plays them again. {player['last_failure']}"
        )
    n_episodes = player["episodes"]
    n_failed = player.get("spoilt")
    if n_failed and n_failed >= _LOST_REPLIES_WARNING_SHARE * n_episodes:
        if player["cut_off"] >= player["unreadable"]:
            cause = "cut off. Raise --max-tokens, or lower --reasoning-effort"
        else:
            cause = "unreadable. Its records say why"
        yield (
            f"this score may not measure its physics. It failed {n_failed} of "
            f"{n_episodes} episodes with half or more of its replies lost, mostly {cause}."
        )
