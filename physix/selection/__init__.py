"""Bayesian model selection: ranking fitted laws by one score, whoever suggested them.

A `Candidate` has a prior, and `evidence.py` gives its likelihood. `ranking.py` turns the two into
probabilities, and `conclusion.py` turns those into a `Discovery` with its rivals and doubts.
"""
