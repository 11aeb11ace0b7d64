"""From a model's text to a proposal: JSON, LaTeX, chat and thinking."""
