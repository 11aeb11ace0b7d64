from physix.players.comparison import Decision, compare, decide, standing  # FORWARD # noqa
