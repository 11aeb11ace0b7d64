"""Candidates that are built term by term: sparse regression proposes, and simulation tests."""
