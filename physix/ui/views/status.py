"""The status strip of a run, and what can be taken away from it."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from physix.episode import EpisodeRecord, dump_record, file_name, percent
from physix.plots.charts import AnyRecord, turn_on_show
from physix.problems import DEFAULT_NOISE, systems
from physix.ui.views.markup import download_button, escape
from physix.ui.views.transcript import side_heading

Phase = Literal["idle", "starting", "running", "your turn", "paused", "error", "done", "converged"]


@dataclass(frozen=True)
class RunView:
    """All that the page shows of a run at one moment."""

    phase: Phase = "idle"
    record: AnyRecord | None = None
    activity: str = ""
    pausing: bool = False
    """The turn in flight is the last one asked for."""
    error_row: str = ""
    """Markup, made once for each failure."""
    stepping: bool = False
    """It was asked for with Step."""

    @classmethod
    def of(cls, record: AnyRecord) -> "RunView":
        """Of a record that no player is working on."""
        status = EpisodeRecord.read(record).status
        return cls("done" if status in ("out_of_turns", "ended") else status, record)

    @property
    def busy(self) -> bool:
        return self.phase in ("starting", "running")

    @property
    def over(self) -> bool:
        return self.phase in ("done", "converged")


def status_strip(view: RunView, side: str = "") -> str:
    """`side` names it, where there are two."""
    record = EpisodeRecord.read(view.record) if view.record else None
    facts = "".join(
        f"<div><dt>{name}</dt><dd>{escape(value)}</dd></div>"
        for name, value in _facts(record).items()
    )
    phase = f'<span class="px-phase px-{view.phase.replace(" ", "-")}">{view.phase}</span>'
    activity = f'<p class="px-activity">{escape(_activity(view, record))}</p>'
    return (
        f'<div class="px-status">{side_heading(side, record)}'
        f'<div role="status">{phase}<dl>{facts}</dl></div>'
        # What changes most often comes last, since only the changed end is sent again.
        f"<footer>{_actions(record) if record else ''}{activity}</footer></div>"
    )


def problem_link(record: AnyRecord) -> str:
    record = EpisodeRecord.read(record)
    problem = record.problem
    query = {"system": record.system_id, "seed": record.seed, "rules": record.rules}
    query["turns"] = record.max_turns
    if problem.noise not in (None, DEFAULT_NOISE):
        query["noise"] = f"{problem.noise:.12f}".rstrip("0").rstrip(".")
    if problem.blind:
        query["blind"] = 1
    return f"?{urlencode(query)}"


def _facts(record: EpisodeRecord | None) -> dict[str, object]:
    if record is None:
        return dict.fromkeys(("Turn", "Match R²", "System", "Seed", "Episode"), "–")
    turn = turn_on_show(record)
    return {
        "Turn": f"{len(record.turns)} / {record.max_turns}",
        "Match R²": percent(turn.reward.match) if turn else "–",
        "System": record.system_id,
        "Seed": "–" if record.seed is None else record.seed,
        "Episode": record.episode_id,
    } | ({"Verdict": record.verdict.label.replace("_", " ")} if record.verdict else {})


def _activity(view: RunView, record: EpisodeRecord | None) -> str:
    if view.activity:
        return f"{view.activity}…" + (" Pausing after this turn." if view.pausing else "")
    if record is None:
        return {"starting": "Setting up the experiment…", "idle": "No run yet."}.get(view.phase, "")
    if view.phase == "your turn":
        turns = record.turns
        return f"Verifier: {turns[-1].mismatch_summary}" if turns else "Type an equation."
    fitted = record.ruleset.fits_constants
    ended = "Ended after its endpoint failed." if record.error else "Ended before it converged."
    if record.turns and record.turns[-1].final:
        ended = "Declared final, though it leaves more than noise or holds an idle term."
    return {
        "paused": "The episode is kept.",
        "error": "No turn was lost. Resume goes on with the player that is picked.",
        "converged": "Only noise is left." if fitted else "The curve matches the data.",
        "out_of_turns": "The turn budget is spent.",
        "ended": ended,
    }.get(record.status if view.over else view.phase, "")


def _actions(record: EpisodeRecord) -> str:
    actions = ""
    if record.system_id in systems() and record.seed is not None:
        actions += (
            f'<a class="px-action" href="{escape(problem_link(record))}" target="_blank">'
            "Link to this problem</a>"
        )
    return actions + download_button("Download record", file_name(record), dump_record(record))
