"""Many episodes for each of several players, on paired seeds."""

from physix.bench.plan import BUILT_IN, Job, Plan, read_seeds
from physix.bench.playing import play_jobs
from physix.bench.results import Results
from physix.bench.summary import Outcome, summarise

__all__ = ["BUILT_IN", "Job", "Outcome", "Plan", "Results", "play_jobs", "read_seeds", "summarise"]
