"""Fitting candidate laws to evidence, and ranking them by one score, whoever suggested them."""
