"""A summary in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from physix.bench.summary import Summary

_MEANS = {"match": ".3f", "experiments": ".1f", "turns": ".1f", "seconds": ".2f", "tokens": ",.0f"}
# Lost replies are said to explain a score once they spoil this share of the episodes.
_TELLING = 0.1


class Cell(NamedTuple):
    successes: str
    value: str
    interval: str


def shares(summary: Summary) -> dict[str, list[Mapping[str, float] | None]]:
    """Each rate by its name, with a figure for each player. The headline comes first."""
    players, named = summary["players"], {}
    for key in players[0]["rates"]:
        name = key.replace("odebench_", "ODEBench: ").replace("_", " ")
        named[name] = [player["rates"].get(key) for player in players]
        levels = (
            {level for p in players for level in p.get("levels", ())} if key == "recovered" else ()
        )
        for level in sorted(levels):
            named[f"{name}, level {level}"] = [player["levels"].get(level) for player in players]
    return named


def figures(summary: Summary) -> dict[str, list[Cell]]:
    """Every line of the table by its name, with a cell for each player."""
    players = summary["players"]

    def counts(key: str) -> list[Cell]:
        return [Cell("", str(player.get(key, "-")), "") for player in players]

    return {
        **{name: [_cell(f, ".0%") for f in line] for name, line in shares(summary).items()},
        **{
            f"mean {key}": [_cell(player["means"].get(key), style) for player in players]
            for key, style in _MEANS.items()
            if key in players[0]["means"]
        },
        "episodes": counts("episodes"),
        "endpoint failures": counts("endpoint_failures"),
        "replies": counts("replies"),
        "cut off": counts("cut_off"),
        "unreadable": counts("unreadable"),
    }


def verdicts(player: Mapping[str, Any]) -> dict[tuple[str, int], str | None]:
    """By system and seed."""
    return {
        (system_id, int(seed)): label
        for seed, labels in player.get("verdicts", {}).items()
        for system_id, label in labels.items()
    }


def warnings(summary: Summary) -> list[str]:
    """What a reader must know before comparing the players."""
    found = []
    if len({frozenset(verdicts(player)) for player in summary["players"]}) > 1:
        found.append("These players have not all met the same problems.")
    for player in summary["players"]:
        model, episodes = player["model"], player["episodes"]
        if failures := player["endpoint_failures"]:
            found.append(
                f"{model}: the endpoint failed in {failures} episodes, "
                f"which the same command will play again. {player['last_failure']}"
            )
        if (spoilt := player.get("spoilt")) and spoilt >= _TELLING * episodes:
            cause = (
                "cut off. Raise --max-tokens, or lower --reasoning-effort"
                if player["cut_off"] >= player["unreadable"]
                else "unreadable. Its records say why"
            )
            found.append(
                f"{model}: this score may not measure its physics. It failed {spoilt} of "
                f"{episodes} episodes with half or more of its replies lost, mostly {cause}."
            )
    return found


def _cell(figure: Mapping[str, Any] | None, style: str) -> Cell:
    if figure is None:
        return Cell("", "-", "")
    count = f"{figure['count']:>3} " if "count" in figure else ""
    low, high = figure["low"], figure["high"]
    interval = "" if low is None else f"({low:{style}} to {high:{style}})"
    return Cell(count, f"{figure['value']:{style}}", interval)
