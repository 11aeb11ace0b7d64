"""How the readers' time grows when one scrap of text is repeated, as by a model that loops.

python -m benchmarks.long_input
"""

import time
from collections.abc import Callable
from contextlib import suppress

from physix import InputError
from tests.support.garbage import PIECES, READERS

# Lengths in characters.
SHORT = 9_000
LONG = 36_000


def seconds(read: Callable[[str], object], piece: str, length: int) -> float:
    started = time.process_time()
    with suppress(InputError):
        read(piece * (length // len(piece)))
    return time.process_time() - started


def main() -> None:
    print(f"The slowest of {len(PIECES)} scraps at {LONG:,} characters. A ratio of 4 is linear")
    for kind, read in READERS.items():
        for piece in PIECES:
            seconds(read, piece, 100)  # To warm up.
        long_s, slowest = max((seconds(read, piece, LONG), piece) for piece in PIECES)
        short_s = seconds(read, slowest, SHORT)
        print(f"{kind:10}{slowest!r:16}{long_s:6.2f} s, {long_s / short_s:.1f} times")


if __name__ == "__main__":
    main()
