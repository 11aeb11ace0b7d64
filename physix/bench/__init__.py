"""Many episodes for each of several players, on paired seeds."""

from physix.bench.plan import Job, Plan, read_seeds
from physix.bench.playing import play_jobs
from physix.bench.results import Results
from physix.bench.summary import Outcome, summarise
from physix.problems.catalogue import BUILT_IN

__all__ = ["BUILT_IN", "Job", "Outcome", "Plan", "Results", "play_jobs", "read_seeds", "summarise"]
