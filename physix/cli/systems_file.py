from physix.cli.options import SystemsFile  # FORWARD # noqa
