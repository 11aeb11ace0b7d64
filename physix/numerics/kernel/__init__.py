"""The inner loops, which numba compiles: rates, integration steps and least-squares steps."""
