"""The status strip of a run, and what can be taken away from it."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from physix.episode import EpisodeRecord, dump_record, file_name, percent
from physix.plots.charts import AnyRecord, turn_on_show
from physix.problems import DEFAULT_NOISE, systems
from physix.ui.views.markup import download_button, escape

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


def status_strip(view: RunView) -> str:
    record = EpisodeRecord.read(view.record) if view.record else None
    facts = "".join(
        f"<div><dt>{name}</dt><dd>{escape(value)}</dd></div>"
        for name, value in _facts(record).items()
    )
    phase = f'<span class="px-phase px-{view.phase.replace(" ", "-")}">{view.phase}</span>'
    activity = f'<p class="px-activity">{escape(_activity(view, record))}</p>'
    return (
        f'<div class="px-status"><div role="status">{phase}<dl>{facts}</dl></div>'
        f"<footer>{activity}{_actions(view, record)}</footer></div>"
    )


def problem_link(record: AnyRecord) -> str:
    record = EpisodeRecord.read(record)
    problem = record.problem
    query = {"system": record.system_id, "seed": record.seed, "rules": record.rules}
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
    return {
        "paused": "The episode is kept.",
        "error": "No turn was lost.",
        "converged": "Only noise is left." if fitted else "The curve matches the data.",
        "out_of_turns": "The turn budget is spent.",
        "ended": "Ended before it converged.",
    }.get(record.status if view.over else view.phase, "")


def _actions(view: RunView, record: EpisodeRecord | None) -> str:
    if record is None:
        return ""
    actions = ""
    if record.system_id in systems() and record.seed is not None:
        actions += (
            f'<a class="px-action" href="{escape(problem_link(record))}" target="_blank">'
            "Link to this problem</a>"
        )
    # While a player works, the strip is sent again at every change of activity.
    if not view.activity:
        actions += download_button("Download record", file_name(record), dump_record(record))
    return actions
