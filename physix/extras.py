"""The optional parts of an installation, and what to type where one is missing."""

from importlib.util import find_spec

from physix.errors import InputError

# For each extra, the import names of the packages that it installs.
_MODULES = {
    "gym": ("gymnasium",),
    "inspect": ("inspect_ai",),
    "local": ("torch", "transformers"),
    "mcp": ("mcp",),
    "oauth": ("authlib", "itsdangerous"),
    "openenv": ("openenv",),
    "train": ("torch", "transformers", "trl", "peft", "accelerate", "datasets"),
}


def missing(extra: str) -> list[str]:
    """The extra's modules that are not installed. None of them is imported."""
    return [name for name in _MODULES[extra] if not find_spec(name)]


def how_to_install(extra: str) -> str:
    return f'In a clone of PhysiX: pip install ".[{extra}]"'


def require(extra: str, feature: str) -> None:
    """Raises `InputError`, with the command to install it, if `feature` lacks its extra."""
    lacking = missing(extra)
    if lacking:
        raise InputError(f"{feature} needs {', '.join(lacking)}. {how_to_install(extra)}")
