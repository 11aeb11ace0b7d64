"""From measurements to a law, checked by a forecast, and to files that hold it."""

from physix.lab.exports import text_exports
from physix.lab.finding import Finding
from physix.lab.inquiry import Inquiry

__all__ = ["Finding", "Inquiry", "text_exports"]
