"""Where the preset data lives."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

# Beside the package in a checkout or a Space, inside it in a wheel.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"
