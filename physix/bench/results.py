from physix.bench.folder import DEFAULT_ROOT, Results  # FORWARD # noqa
