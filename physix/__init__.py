"""Watch a language model do physics, checked by simulation."""

from physix.errors import InputError, PlayerError

__all__ = ["InputError", "PlayerError"]
