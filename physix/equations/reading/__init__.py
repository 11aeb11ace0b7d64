"""The path from text to a checked tree. Nothing here evaluates text."""
