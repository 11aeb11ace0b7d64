"""Printing text, JSON and the parts of a record.

Text from models and files is never read as markup, and its control characters are removed.
"""

import re
from typing import Any

import typer

from physix.episode.record import EpisodeRecord, FoundLawRecord, TruthRecord, TurnRecord
from physix.episode.record_file import dump_record
from physix.verifier.rules import CONVERGED, match_percent

# All control characters but tab and newline. An escape, for one, could rewrite the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# The R² that fitted constants must add before that is mentioned.
_MIN_GAIN_FROM_FITTING = 0.01


def printable(text: str) -> str:
    return _CONTROL.sub("", text)


def say(
    text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False
) -> None:
    typer.secho(printable(text), fg=colour, bold=bold, err=err)


def warn(text: str) -> None:
    say(text, colour="red", err=True)


def print_json(content: Any) -> None:
    typer.echo(dump_record(content))


def print_heading(record: EpisodeRecord) -> None:
    seed = "" if record.seed is None else f", seed {record.seed}"
    say(f"{record.system_id}{seed}, {record.rules} rules", bold=True)
    say(record.problem.hint)
    allowed = record.problem.allowed
    if allowed:
        ranges = [f"{name} from {low:g} to {high:g}" for name, (low, high) in allowed.items()]
        say(f"Experiments may start with {', '.join(ranges)}.")


def print_turn(turn: TurnRecord, player: str) -> None:
    match = turn.reward.match
    heading = (
        f"Turn {turn.turn}  {player}  R² {match_percent(match)}  reward {turn.reward.total:.2f}"
    )
    if turn.final:
        heading += "  final"
    say(f"\n{heading}", colour="green" if match >= CONVERGED else None, bold=True)
    if turn.equation:
        say(f"  {_law_text(turn)}")
    elif turn.error:
        say("  No readable equation.")
    else:
        say("  No law yet.")
    if turn.note:
        say(f"  {turn.note}", colour="yellow")
    if turn.rationale:
        say(f"  Player:   {' '.join(turn.rationale.split())}")
    if turn.experiment:
        say(f"  Measures: from {_values_text(turn.experiment)}")
    say(f"  Verifier: {turn.mismatch_summary}")
    if turn.usage:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in turn.usage.items())
        say(f"  Tokens:   {counts}")
    if turn.cut_off:
        say("  The reply ran into its budget, which --max-tokens raises.", colour="yellow")
    if turn.fitted and turn.fitted.match > match + _MIN_GAIN_FROM_FITTING:
        say(f"  With fitted constants this form would score {match_percent(turn.fitted.match)}.")


def print_ending(record: EpisodeRecord, side: str = "") -> None:
    """The status, the verdict and the true law. In a comparison, `side` is a prefix like "A: "."""
    say()
    if record.error:
        warn(f"{side}Error: {record.error}")
    status = record.status.replace("_", " ").capitalize()
    say(f"{side}{status} after {len(record.turns)} of {record.max_turns} turns.", bold=True)
    verdict = record.verdict
    if verdict:
        say(
            f"Verdict: {verdict.label} (held-out R² {match_percent(verdict.held_out_match)})",
            bold=True,
        )
        say(f"  {verdict.meaning}")
    if record.truth:
        say(f"  True law: {_law_text(record.truth)}")


def print_finding(record: EpisodeRecord) -> None:
    if record.discovery:
        law = record.discovery.law
        say(f"Found on all of the data, R² {match_percent(law.match)}:", bold=True)
        say(f"  {_law_text(law)}")


def _law_text(law: TurnRecord | TruthRecord | FoundLawRecord) -> str:
    return f"{law.equation}   with {_values_text(law.params)}" if law.params else law.equation


def _values_text(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
