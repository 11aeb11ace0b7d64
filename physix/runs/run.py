from physix.players.run import Run  # FORWARD # noqa
