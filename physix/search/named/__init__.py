"""Candidates from the catalogue of laws that have names."""
