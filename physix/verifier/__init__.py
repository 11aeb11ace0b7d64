"""Reward, diagnostics, feedback and the verdict. Nothing here asks a language model."""
