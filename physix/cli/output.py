"""Records, printed for people. Text from models and files is never read as markup or escapes."""

import json
import re
from collections.abc import Mapping
from typing import Any

import typer

from physix.episode import CONVERGED, Record, percent

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(
    text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False
) -> None:
    typer.secho(_CONTROL.sub("", text), fg=colour, bold=bold, err=err)


def warn(text: str) -> None:
    say(text, colour="red", err=True)


def print_json(content: Any) -> None:
    typer.echo(json.dumps(content, allow_nan=False))


def print_heading(record: Record) -> None:
    seed = "" if record["seed"] is None else f", seed {record['seed']}"
    say(f"{record['system_id']}{seed}, {record['rules']} rules", bold=True)
    say(record["problem"]["hint"])


def print_turn(turn: Mapping[str, Any], player: str | None) -> None:
    reward = turn["reward"]
    scores = f"R² {percent(reward['match'])}  reward {reward['total']:.2f}"
    say()
    say(
        f"Turn {turn['turn']}  {player or 'player'}  {scores}",
        colour="green" if reward["match"] >= CONVERGED else None,
        bold=True,
    )
    say(f"  {_law(turn) if turn['equation'] else 'No readable equation.'}")
    if turn["rationale"]:
        say(f"  Player:   {' '.join(turn['rationale'].split())}")
    say(f"  Verifier: {turn['mismatch_summary']}")
    if turn["fitted"] and turn["fitted"]["match"] > reward["match"] + 0.01:
        say(f"  With fitted constants this form would score {percent(turn['fitted']['match'])}.")


def print_ending(record: Record, side: str = "") -> None:
    say()
    if record["error"]:
        warn(f"{side}Error: {record['error']}")
    turns = len(record["turns"])
    status = record["status"].replace("_", " ").capitalize()
    say(f"{side}{status} after {turns} of {record['max_turns']} turns.", bold=True)
    if verdict := record["verdict"]:
        score = percent(verdict["held_out_match"])
        say(f"Verdict: {verdict['label']} (held-out R² {score})", bold=True)
        say(f"  {verdict['meaning']}")
    if record["truth"]:
        say(f"  True law: {_law(record['truth'])}")


def _law(law: Mapping[str, Any]) -> str:
    values = ", ".join(f"{name} = {value:.4g}" for name, value in law["params"].items())
    return f"{law['equation']}   with {values}" if values else str(law["equation"])
