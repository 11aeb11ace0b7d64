"""Many episodes for each of several players, on paired seeds."""

from physix.bench.plan import Job, Plan, read_seeds  # FORWARD # noqa
from physix.bench.playing import play_jobs  # FORWARD # noqa
from physix.bench.folder import Results  # FORWARD # noqa
from physix.bench.summary import Outcome  # FORWARD # noqa
from physix.problems.catalogue import BUILT_IN  # FORWARD # noqa
