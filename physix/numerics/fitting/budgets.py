"""How much work a fit may do.

Work is counted and not timed, so no result depends on the machine's load. One unit of
`Shooter.work` takes about a microsecond.
"""

NEAREST = 0.0
"""No fresh starts: only the local optimum that is nearest to the given start."""
QUICK = 100_000.0
THOROUGH = 4_000_000.0

WORK_PER_SAMPLE = 150
"""Allowed beyond the budget, since each simulation of a long record takes longer."""
