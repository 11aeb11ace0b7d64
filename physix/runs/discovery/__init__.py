"""From measurements to a law, checked by a forecast, and to files that hold it."""

from physix.runs.discovery.exports import text_exports
from physix.runs.discovery.finding import Finding
from physix.runs.discovery.inquiry import Inquiry

__all__ = ["Finding", "Inquiry", "text_exports"]
