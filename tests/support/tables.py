"""Files made in memory, and what is read from them."""

import numpy as np

from physix.lab.discover_options import Options, with_flags
from physix.lab.measuring.reading import measure
from physix.tables.document import open_bytes

STEPS = np.arange(30)
COOLING = (20 + 61 * np.exp(-STEPS / 12)).round(2).tolist()


def read(content, format=None, **selection):
    data = content.encode() if isinstance(content, str) else content
    return measure(open_bytes(data, "data.csv", format), Options(**selection))


def lines(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([*filter(None, [header]), *rows]) + "\n"


def arrays(found):
    return [found.trajectory.t.tolist(), *(y.tolist() for y in found.trajectory.values.values())]


def headers(found):
    return [column.header for column in (found.series.time, *found.columns.values())]


def noted(found, *phrases):
    return any(all(phrase in with_flags(note) for phrase in phrases) for note in found.notes)
