"""One problem played turn by turn, and its record."""

from physix.episode.audit import UNCHECKED, Audit, audit_record, replay
from physix.episode.episode import DEFAULT_TURNS, FORMAT, MAX_TURNS, Episode
from physix.episode.observation import Attempt, Observation
from physix.episode.record import Record, dump_record, predictions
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
    "Observation",
    "Record",
    "Turn",
    "audit_record",
    "dump_record",
    "percent",
    "predictions",
    "replay",
]
