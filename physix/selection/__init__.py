"""Bayesian model selection: ranking fitted laws by one score, whoever suggested them."""
