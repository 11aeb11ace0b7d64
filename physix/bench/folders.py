from physix.bench.folder import RESULTS, SHIPPED, Folder, folders_in  # FORWARD # noqa
