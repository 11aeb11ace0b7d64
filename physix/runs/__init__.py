from physix.players.comparison import compare, standing  # FORWARD # noqa
from physix.players.run import Run  # FORWARD # noqa
