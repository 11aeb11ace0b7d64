"""Fitting candidate laws to evidence, and ranking them by one score, whoever suggested them."""

from physix.selection.candidates import Candidate
from physix.selection.conclusion import select
from physix.selection.discovery import Discovery, Rival, Step

__all__ = ["Candidate", "Discovery", "Rival", "Step", "select"]
