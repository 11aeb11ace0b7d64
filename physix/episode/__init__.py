"""One problem played turn by turn, and its record."""

from physix.episode.record import EpisodeRecord
from physix.episode.turn import write_reply

__all__ = ["EpisodeRecord", "write_reply"]
