"""An estimate of a text's length in tokens, which needs no tokenizer."""

import re

# Up to five letters, with any space before them: " physicist" is " physi" and "cist".
_WORD_PIECE = re.compile(" ?[A-Za-z]{1,5}")


def estimate_tokens(text: str) -> int:
    """Counts a token for each piece of a word, and one for every other byte.

    That errs high: Qwen and SmolLM spend a token on each digit, and about one on four letters.
    """
    return len(_WORD_PIECE.sub("w", text).encode())
