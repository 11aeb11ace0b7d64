"""From measurements to a law, checked by a forecast, and to files that hold it."""

from physix.lab.exports import text_exports
from physix.lab.finding import Finding
from physix.lab.inquiry import Inquiry
from physix.lab.question import Question

__all__ = ["Finding", "Inquiry", "Question", "text_exports"]
