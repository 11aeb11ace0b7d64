"""One problem played turn by turn, and its record."""

from physix.episode.audit.auditing import UNCHECKED, Audit, audit_record, replay
from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.observation import Attempt, Observation
from physix.episode.record import (
    FORMAT,
    MAX_TURNS,
    EpisodeRecord,
    ExperimentRecord,
    ProblemRecord,
    Record,
    TurnRecord,
    VerdictRecord,
    dump_record,
    file_name,
    predictions,
)
from physix.episode.reply import write_reply
from physix.episode.turn import Turn
from physix.problems import DEFAULT_NOISE
from physix.verifier import CONVERGED, LABELS, RULES, percent

__all__ = [
    "CONVERGED",
    "DEFAULT_NOISE",
    "DEFAULT_TURNS",
    "FORMAT",
    "LABELS",
    "MAX_TURNS",
    "RULES",
    "UNCHECKED",
    "Attempt",
    "Audit",
    "Episode",
    "EpisodeRecord",
    "ExperimentRecord",
    "Observation",
    "ProblemRecord",
    "Record",
    "Turn",
    "TurnRecord",
    "VerdictRecord",
    "audit_record",
    "dump_record",
    "file_name",
    "percent",
    "predictions",
    "replay",
    "write_reply",
]
