"""Fitting candidate laws to evidence, and ranking them by one score, whoever suggested them."""

from physix.selection.candidates import Candidate
from physix.selection.conclusion import select
from physix.selection.discovery import Discovery, Rival, Step
from physix.selection.doubts import doubts_about
from physix.selection.fitted import best_of

__all__ = ["Candidate", "Discovery", "Rival", "Step", "best_of", "doubts_about", "select"]
