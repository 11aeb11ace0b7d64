from physix.files import PRESETS  # FORWARD # noqa
