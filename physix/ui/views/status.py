"""What the status strip says of a run."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from physix.episode.record import EpisodeRecord
from physix.problems.catalogue import systems
from physix.problems.problem import DEFAULT_NOISE
from physix.verifier.rules import match_percent

Phase = Literal["idle", "starting", "running", "your turn", "paused", "error", "done", "converged"]


@dataclass(frozen=True)
class RunView:
    """All that the page shows of a run at one moment."""

    phase: Phase = "idle"
    record: EpisodeRecord | None = None
    activity: str = ""
    pausing: bool = False
    """The turn in flight is the last one asked for."""
    error_row: str = ""
    """Markup, made once for each failure."""
    stepping: bool = False
    """The turn in flight was asked for with Step."""
    why_paused: str = ""

    @classmethod
    def of(cls, record: EpisodeRecord) -> "RunView":
        """The view of a record that no player is working on."""
        if record.status in ("out_of_turns", "ended"):
            return cls("done", record)
        return cls(record.status, record)

    @property
    def busy(self) -> bool:
        return self.phase in ("starting", "running")

    @property
    def over(self) -> bool:
        return self.phase in ("done", "converged")

    @property
    def hidden(self) -> bool:
        return bool(self.record and self.record.hides_its_system)

    @property
    def link(self) -> str:
        """A query string that poses the same problem. Empty if it is hidden or cannot be posed."""
        record = self.record
        if not record or record.system_id not in systems() or record.seed is None or self.hidden:
            return ""
        query = {
            "system": record.system_id,
            "seed": record.seed,
            "rules": record.rules,
            "turns": record.max_turns,
        }
        if record.problem.noise not in (None, DEFAULT_NOISE):
            query["noise"] = f"{record.problem.noise:.12f}".rstrip("0").rstrip(".")
        if record.problem.blind:
            query["blind"] = 1
        return f"?{urlencode(query)}"

    @property
    def facts(self) -> dict[str, object]:
        record = self.record
        if not record:
            return {}
        turn = record.turn_on_show
        facts: dict[str, object] = {
            "Turn": f"{len(record.turns)} / {record.max_turns}",
            "Match R²": match_percent(turn.reward.match) if turn else "–",
            "System": "hidden" if self.hidden else record.system_id,
            "Rules": record.rules,
            "Seed": "–" if record.seed is None else record.seed,
            "Episode": record.episode_id,
        }
        if record.verdict:
            facts["Verdict"] = record.verdict.label.replace("_", " ")
        return facts

    @property
    def sentence(self) -> str:
        """What the run is doing, or why it has stopped."""
        if self.activity:
            pausing = " Pausing after this turn." if self.pausing else ""
            return f"{self.activity}…{pausing}"
        if not self.record:
            return "Setting up the experiment…" if self.phase == "starting" else ""
        match self.record.status if self.over else self.phase:
            case "your turn":
                return "Type an equation, and submit it."
            case "paused":
                return f"{self.why_paused} The episode is kept.".strip()
            case "error":
                return "No turn was lost. Mend the cause or pick another player, and then resume."
            case "converged" if self.record.ruleset.fits_constants:
                return "Only noise is left."
            case "converged":
                return "The curve matches the data."
            case "out_of_turns":
                return "The turn budget is spent."
            case "ended":
                return _why_ended(self.record)
        return ""


def _why_ended(record: EpisodeRecord) -> str:
    if record.turns and record.turns[-1].final:
        return "Declared final, though it leaves more than noise or holds an idle term."
    if record.error:
        return "Ended after its endpoint failed."
    return "Ended before it converged."
