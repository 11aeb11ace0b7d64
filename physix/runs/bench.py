"""Released names, which now live in `physix.bench`."""

from physix.bench import BUILT_IN, Job, Outcome, Plan, Results, play_jobs, read_seeds, summarise

__all__ = ["BUILT_IN", "Job", "Outcome", "Plan", "Results", "play_jobs", "read_seeds", "summarise"]
