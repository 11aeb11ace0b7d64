"""Reading JSON and MATLAB files, which hold nested lists and mappings, into sheets.

The tree is walked recursively to collect every flat list of values, a vector. Vectors of the same
length and run become the columns of one sheet, and single values become its settings.
"""

from __future__ import annotations

import json
import pickle
import re
import struct
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from physix.errors import InputError
from physix.tables.headers import names_time
from physix.tables.limits import (
    MAX_COLUMNS,
    MIN_ROWS,
    check_cell_count,
    check_shape,
    check_table_count,
)
from physix.tables.number_cells import is_value
from physix.tables.sheet import Sheet
from physix.tables.texts import Texts
from physix.wording import listed

_CONTAINERS = (dict, list, np.ndarray)
# These keys name no variable: that of `{"x": {"unit": "m", "values": [...]}}` is `x`.
_GENERIC_KEYS = ("", "data", "value", "values")

_MAT_HEADER_BYTES = 128
# The type code of a variable that is compressed with zlib.
_MAT_COMPRESSED = 15
_LOAD_MAT_SCRIPT = """
import io, pickle, sys, scipy.io
file = io.BytesIO(sys.stdin.buffer.read())
pickle.dump(scipy.io.loadmat(file, simplify_cells=True), sys.stdout.buffer)
"""


class _RunIndex(NamedTuple):
    number: int
    """Counted from 1."""
    out_of: int


@dataclass(frozen=True)
class _Path:
    """Where a node lies in the tree."""

    keys: tuple[str, ...] = ()
    run: tuple[_RunIndex, ...] = ()
    """The item taken from each list of runs on the way to the node."""
    part: str = ""
    """For a row or column of a matrix: which one, such as `column 2`."""

    def child(self, key: object) -> _Path:
        if self.keys and key in _GENERIC_KEYS:
            return self
        return replace(self, keys=(*self.keys, str(key)))

    @property
    def parent_keys(self) -> tuple[str, ...]:
        return self.keys[:-1]

    @property
    def name(self) -> str:
        return " ".join([*self.keys[-1:], self.part]).strip()


class _Vector(NamedTuple):
    path: _Path
    values: Sequence[object]


class _GroupKey(NamedTuple):
    """What the vectors of one sheet have in common."""

    parent_keys: tuple[str, ...]
    run: tuple[_RunIndex, ...]
    length: int


def read_json(lines: Texts) -> list[Sheet]:
    """Empty for text that is not one JSON value, such as a log with one on each line."""
    if not re.match(r"\s*[\[{]", lines.block(0)):
        return []
    try:
        return _sheets(json.loads("\n".join(lines.blocks)))
    except json.JSONDecodeError as error:
        # Text of more lines may still be a table whose rows open with a bracket.
        if len(lines) <= 2 and error.msg != "Extra data":
            raise InputError(f"The JSON is broken: {error}. Export it again.") from None
        return []
    except RecursionError:
        raise InputError("The JSON is nested too deeply to be a table.") from None


def mat_size(data: bytes) -> int:
    """The unpacked size of a MATLAB 5 file in bytes, as the tags of its variables state it."""
    is_little_endian = data[_MAT_HEADER_BYTES - 2 : _MAT_HEADER_BYTES] == b"IM"
    # Each variable opens with a tag of two integers: its type and its length.
    tag = struct.Struct("<II" if is_little_endian else ">II")
    offset = _MAT_HEADER_BYTES
    size = 0
    while offset < len(data):
        kind, length = tag.unpack_from(data, offset)
        start = offset + tag.size
        offset = start + length
        if kind == _MAT_COMPRESSED:
            inner_tag = zlib.decompressobj().decompress(data[start:offset], tag.size)
            _, length = tag.unpack(inner_tag)
        size += length
    return size


def read_mat(data: bytes) -> list[Sheet]:
    """SciPy's reader can crash on a damaged file, so it runs in a separate process."""
    command = [sys.executable, "-P", "-c", _LOAD_MAT_SCRIPT]
    process = subprocess.run(command, input=data, capture_output=True, check=True)
    loaded = pickle.loads(process.stdout)
    variables = {name: value for name, value in loaded.items() if not name.startswith("__")}
    sheets = _sheets(variables)
    if not sheets:
        raise InputError(
            "The MATLAB file holds no arrays of numbers: export a table with writetable."
        )
    return sheets


def _sheets(tree: object) -> list[Sheet]:
    settings = []
    vectors = []
    total_cells = 0
    for vector in _vectors(tree, _Path()):
        length = len(vector.values)
        if length == 1:
            settings.append((vector.path.name, str(vector.values[0])))
        elif length > 1:
            vectors.append(vector)
            total_cells += length
            check_shape(length)
            check_cell_count(total_cells)

    longest = max((len(vector.values) for vector in vectors), default=0)
    min_length = min(MIN_ROWS, longest)
    groups = _grouped([vector for vector in vectors if len(vector.values) >= min_length])
    check_table_count(len(groups))
    sheets = []
    for group in groups:
        columns = _columns(group)
        name = _sheet_name(group) if len(groups) > 1 else ""
        lines = np.arange(len(columns[0]))
        sheets.append(Sheet(columns, lines, name, settings=settings[:MAX_COLUMNS]))
    return sheets


def _grouped(vectors: Sequence[_Vector]) -> list[list[_Vector]]:
    """Sort the vectors into one group for each sheet."""
    # If several mappings each have a time, they are separate runs or sensors.
    timed_parents = {vector.path.parent_keys for vector in vectors if names_time(vector.path.name)}
    groups: dict[_GroupKey, list[_Vector]] = defaultdict(list)
    for vector in vectors:
        path = vector.path
        is_separate = len(timed_parents) > 1 and path.parent_keys in timed_parents
        parent_keys = path.parent_keys if is_separate else ()
        groups[_GroupKey(parent_keys, path.run, len(vector.values))].append(vector)

    # A run with no time takes the vectors of its length that belong to no run.
    shared = set()
    for key, group in groups.items():
        common = _GroupKey(parent_keys=(), run=(), length=key.length)
        if key.run and common in groups and not any(names_time(v.path.name) for v in group):
            group[:0] = groups[common]
            shared.add(common)
    return [group for key, group in groups.items() if key not in shared]


def _columns(vectors: Sequence[_Vector]) -> list[Texts]:
    """Each is headed by its name, and by its parent's too if that name is not unique."""
    check_shape(1, len(vectors))
    uses = Counter(vector.path.name for vector in vectors)
    columns = []
    for path, values in vectors:
        header = path.name
        if uses[header] > 1 and path.parent_keys:
            header = f"{path.parent_keys[-1]}: {header}"
        cells = ("" if value is None else str(value) for value in values)
        columns.append(Texts.of(chain([header], cells)))
    return columns


def _sheet_name(vectors: Sequence[_Vector]) -> str:
    """The top-level keys and the number of the run, such as `t and x {2}`."""
    top_keys = dict.fromkeys(vector.path.keys[0] for vector in vectors if vector.path.keys)
    run_numbers = [f"{{{index.number}}}" for index in vectors[-1].path.run]
    return " ".join([listed(list(top_keys), 2), *run_numbers]).strip()


def _vectors(node: Any, path: _Path) -> Iterator[_Vector]:
    """Yield every vector under `node`. A single value is a vector of length 1."""
    if isinstance(node, np.ndarray):
        yield from _vectors_of_array(node, path)
    elif isinstance(node, dict):
        yield from _vectors_of_mapping(node, path)
    elif isinstance(node, list):
        yield from _vectors_of_list(node, path)
    else:
        yield _Vector(path, [node])


def _vectors_of_array(array: np.ndarray, path: _Path) -> Iterator[_Vector]:
    # This skips objects of MATLAB's own classes, which come as bytes with named fields.
    if array.dtype.kind not in "biufUO" or array.ndim > 2:
        return
    if array.ndim == 2 and array.dtype != object:
        yield from _vectors_of_matrix(array, path)
    else:
        yield from _vectors(array.tolist(), path)


def _vectors_of_list(items: list[Any], path: _Path) -> Iterator[_Vector]:
    if _is_flat(items):
        yield _Vector(path, items)
        return
    signals = _named_signals(items)
    if signals:
        yield from _vectors_of_mapping(signals, path)
    elif _are_records(items):
        records = [item if isinstance(item, dict) else {} for item in items]
        keys = dict.fromkeys(chain.from_iterable(records))
        check_shape(len(records), len(keys))
        for key in keys:
            yield from _vectors([record.get(key) for record in records], path.child(key))
    elif _are_rows(items):
        yield from _vectors_of_matrix(np.array(items, object), path)
    else:
        for number, item in enumerate(items, 1):
            run = (*path.run, _RunIndex(number, len(items)))
            yield from _vectors(item, replace(path, run=run))


def _vectors_of_mapping(mapping: Mapping[Any, Any], path: _Path) -> Iterator[_Vector]:
    names = mapping.get("columns")
    rows = mapping.get("data")
    if isinstance(names, list) and isinstance(rows, list) and _are_rows([names, *rows]):
        # pandas writes this for `orient="split"`.
        yield from _vectors(mapping.get("index", []), path.child("index"))
        yield from _vectors([names, *rows], path)
    elif len(mapping) >= MIN_ROWS and all(map(is_value, mapping)):
        # The keys are times, or the row numbers that pandas writes.
        row_numbers = [str(row) for row in range(len(mapping))]
        if list(mapping) != row_numbers:
            yield _Vector(_Path(("index",), path.run), list(mapping))
        yield from _vectors(list(mapping.values()), path)
    else:
        for key, value in mapping.items():
            yield from _vectors(value, path.child(key))


def _vectors_of_matrix(matrix: np.ndarray, path: _Path) -> Iterator[_Vector]:
    """The samples lie along the longer side. A word before them is their name."""
    check_shape(max(matrix.shape), min(matrix.shape))
    height, width = matrix.shape
    side = "row"
    if height >= width:
        side = "column"
        matrix = matrix.T
    for number, values in enumerate(matrix, 1):
        if len(values) and isinstance(values[0], str) and not is_value(values[0]):
            yield _Vector(path.child(values[0]), values[1:])
        else:
            yield _Vector(replace(path, part=f"{side} {number}"), values)


def _named_signals(items: list[Any]) -> dict[str, np.ndarray]:
    """Each item's series by its header, as dSPACE and Simulink save signals.

    Empty unless every item is a struct with a distinct name and exactly one series.
    """
    signals = {}
    for item in items:
        if not isinstance(item, dict):
            return {}
        fields = {key.lower(): value for key, value in item.items()}
        name = fields.get("name", fields.get("label"))
        arrays = [value for value in fields.values() if isinstance(value, np.ndarray)]
        series = [array for array in arrays if len(array) >= MIN_ROWS]
        if not isinstance(name, str) or len(series) != 1:
            return {}
        header = name.replace('"', "")
        unit = fields.get("unit")
        if isinstance(unit, str) and unit:
            header += f" ({unit})"
        signals[header] = series[0]
    return signals if len(signals) == len(items) else {}


def _is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, _CONTAINERS) for item in items)


def _are_records(items: list[Any]) -> bool:
    """Whether the items are mappings that each hold one sample, and not a whole run."""
    first = next(item for item in items if isinstance(item, _CONTAINERS))
    if not isinstance(first, dict):
        return False
    return not any(
        isinstance(value, list | np.ndarray) and len(value) >= MIN_ROWS for value in first.values()
    )


def _are_rows(items: list[Any]) -> bool:
    """Whether the items are flat lists of one length."""
    return all(
        isinstance(item, list) and len(item) == len(items[0]) and _is_flat(item) for item in items
    )
