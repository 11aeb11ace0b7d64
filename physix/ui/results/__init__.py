"""The Results tab: what `physix bench` has measured."""

from physix.ui.results.tab import ResultsTab

__all__ = ["ResultsTab"]
