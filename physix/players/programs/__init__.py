"""Players that need no language model: the search, and the baselines."""
