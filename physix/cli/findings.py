"""Measurements and findings, printed for people."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from physix.cli.output import say
from physix.episode import Turn
from physix.wording import counted

if TYPE_CHECKING:
    from physix.lab import Finding
    from physix.lab.measuring import Measurements

# The starts of more runs than this are left to the JSON and the script.
_MOST_STARTS = 4


def print_measurements(measurements: Measurements) -> None:
    window, runs = measurements.window, len(measurements.experiments)
    size = counted(runs, "run") if runs > 1 else f"{measurements.rows:,} rows"
    say(f"{measurements.name}: {size}", bold=True)
    ends = f", from {window.start:.10g} to {window.end:.10g}" if runs == 1 else ""
    say(f"  t = {measurements.series.time.caption}{ends}")
    for symbol, column in measurements.columns.items():
        say(f"  {symbol} = {column.caption}")
    for symbol, column in measurements.inputs.items():
        say(f"  {symbol} = {column.caption}, an input")
    for note in measurements.notes:
        say(f"  Note: {note}")


def print_turn(turn: Turn) -> None:
    law = turn.law.equation.shown() if turn.law else turn.mismatch_summary
    say("\n" * (turn.turn == 1) + f"Turn {turn.turn}  R² {turn.reward.match:.4f}  {law}")


def print_finding(finding: Finding, said: Collection[str]) -> None:
    """`said` are the notes on the measurements that have been printed already."""
    _print_law(finding)
    for note in (*finding.measurements.notes, *finding.remarks):
        if note not in said:
            say(f"  Note: {note}")
    if finding.rivals:
        say("\nRivals", bold=True)
    for rival in finding.rivals:
        say(f"  R² {rival.law.match:.5f}  {rival.law.equation.shown()}{'  (ties)' * rival.tied}")
    verdict = finding.verdict
    score = f" (held-out R² {verdict.held_out_match:.4f})" if verdict.held_out else ""
    whose = " by another form" * finding.revised
    say(f"\nForecast{whose}: {verdict.label}{score}", bold=True)
    if not finding.revised:
        say(f"  {verdict.meaning}")
    for doubt in finding.doubts:
        if doubt != verdict.meaning:
            say(f"Doubt: {doubt}", colour="yellow")
    if finding.conclusion != verdict.meaning:
        say(finding.conclusion, colour="yellow", bold=True)


def _print_law(finding: Finding) -> None:
    law, runs = finding.law, finding.measurements.experiments
    say(f"\nLaw: {law.equation.shown()}", bold=True)
    quantities = (*finding.constants, *finding.derived)
    for each in (each for each in quantities if not each.run):
        say(f"  {each.name} = {each.text}" + f"  ({each.remark})" * bool(each.remark))
    for label in dict.fromkeys(each.run for each in quantities if each.run):
        own = (f"{each.name} = {each.text}" for each in quantities if each.run == label)
        say(f"  {label}: {', '.join(own)}")
    count = len(law.initial)
    for index, run in enumerate(runs if len(runs) <= _MOST_STARTS else ()):
        start = finding.starts[index * count : (index + 1) * count]
        state = ", ".join(f"{each.name} = {each.text}" for each in start)
        say(f"  from {state} at t = {run.t[0]:.10g}" + f"  ({start[0].run})" * (len(runs) > 1))
    say(f"  R² {law.match:.5f} over {sum(len(run.t) for run in runs):,} points")
