from physix.players.comparison import audit_file  # FORWARD # noqa
