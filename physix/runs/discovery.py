"""Released names, which now live in `physix.lab`."""

from physix.lab import Finding, Inquiry, text_exports

__all__ = ["Finding", "Inquiry", "text_exports"]
