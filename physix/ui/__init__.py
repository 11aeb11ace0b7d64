"""The Gradio page and its API."""

from physix.ui.server import launch, serve

__all__ = ["launch", "serve"]
