"""The two failures that front ends show as one sentence. Anything else is a bug."""


class InputError(ValueError):
    """An equation, file or setting cannot be used. The message names the cause and a remedy."""


class PlayerError(RuntimeError):
    """A player could not answer, through no fault of its physics. It costs no turn."""
