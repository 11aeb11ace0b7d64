"""Beam search for the few terms whose sum best explains a target."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physix.numerics.kernel.arrays import IndexTable, Indices, Matrices, Matrix, Vector
from physix.numerics.kernel.jit import entry

# Beside the likeliest subsets, the beam keeps those that would be likeliest on this few samples.
# Common terms often explain little until the last of them is in place.
_SCEPTICAL_SAMPLES = 3.0
DOUBTS = (1.0, 4.0, 20.0)
"""Subsets are ranked as if the residual were worth its samples over each of these."""
# From each such ranking, so many subsets have their terms exchanged in a round.
_EXCHANGED = 2

Subset = Mapping[int, tuple[int, int]]
"""For each term in it, the first column of its atom, and how many columns are in use."""
# A column with less than this share of its square left over is taken to repeat earlier ones.
_DEPENDENT = 1e-12


@dataclass(frozen=True)
class Scoring:
    costs: np.ndarray
    """Of each term, with its constants."""
    samples: float
    """How many independent ones the residual is worth."""
    noise: float
    """The part of the sum of squares that no column can remove."""
    terms: int = 7
    """The most that a subset may hold."""
    exchanges: int = 0
    """Rounds in which the terms of the best subsets are exchanged."""


@dataclass(frozen=True, eq=False)
class ScoredSubset:
    subset: Subset
    misfit: float
    """Minus the log likelihood, per sample."""
    cost: float

    def score(self, samples: float) -> float:
        return samples * self.misfit + self.cost


Found = dict[frozenset[int], ScoredSubset]
"""By their terms."""


class Regression:
    """`columns` is scaled in place. `shapes` gives each term's atoms, and the columns in each.

    A term that has to be `positive` joins a subset only with a positive coefficient.
    """

    def __init__(
        self,
        columns: np.ndarray,
        target: np.ndarray,
        shapes: np.ndarray,
        positive: np.ndarray | None = None,
    ) -> None:
        widths = shapes[:, 0] * shapes[:, 1]
        signs = 0 * widths if positive is None else positive
        self.layout = np.column_stack([np.cumsum(widths) - widths, shapes, signs])
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        # An atom's slopes keep their size relative to its value.
        sizes = np.repeat(shapes[:, 1], shapes[:, 0])
        lengths = np.repeat(lengths[np.cumsum(sizes) - sizes], sizes)
        self.scales = np.where((lengths > 0) & (lengths < np.inf), 1 / lengths, 0.0)
        columns *= self.scales
        self.columns, self.length = columns, float(np.linalg.norm(target)) or 1.0
        self.target = target @ columns / self.length
        self.norms = np.einsum("ij,ij->j", columns, columns)
        self.neighbours = np.zeros((2, len(lengths)))
        for k in (1, 2):
            self.neighbours[k - 1, :-k] = np.einsum("ij,ij->j", columns[:, :-k], columns[:, k:])
        self.gram, self.slots = np.empty((0, len(lengths))), np.full(len(lengths), -1)
        self.work = 3e-3 * columns.size

    def whole(self, terms: Iterable[int]) -> Subset:
        """The subset of these terms, each at its first atom."""
        return {term: (self.layout[term, 0], self.layout[term, 2]) for term in terms}

    def _load(self, columns: Iterable[int]) -> None:
        if missing := sorted(c for c in set(columns) if self.slots[c] < 0):
            first = self.slots.max() + 1
            if (end := first + len(missing)) > len(self.gram):
                loaded, self.gram = self.gram[:first], np.empty((2 * end + 200, len(self.slots)))
                self.gram[:first] = loaded
            self.slots[missing] = np.arange(first, end)
            np.matmul(self.columns[:, missing].T, self.columns, out=self.gram[first:end])
            self.work += (5e-5 * len(missing) + 5e-4) * self.columns.size

    def solve(self, subset: Subset) -> dict[int, tuple[float, int, np.ndarray]]:
        """For each term: its coefficient, its atom, and the steps by which its constants move."""
        chosen = _columns(subset)
        self._load(chosen)
        gram = self.gram[self.slots[chosen]][:, chosen] + 1e-14 * np.eye(len(chosen))
        amounts = np.linalg.solve(gram, self.target[chosen])
        solution, at = {}, 0
        for term, (first, used) in subset.items():
            start, _, count, _ = self.layout[term]
            moves = np.zeros(count - 1)
            moves[: used - 1] = np.nan_to_num(amounts[at + 1 : at + used] / amounts[at]).clip(-1, 1)
            size = float(amounts[at] * self.scales[first] * self.length)
            solution[term], at = (size, (first - start) // count, moves), at + used
        return solution

    def search(
        self, scoring: Scoring, width: int, seeds: Sequence[Subset] = ()
    ) -> list[ScoredSubset]:
        """Good subsets of each size. `seeds` join the beam at their own size."""
        found: Found = {}
        beam: list[Subset] = [{}]
        best, stale = np.inf, 0
        for size in range(scoring.terms + 1):
            beam += [seed for seed in seeds if len(seed) == size and size]
            if not beam:
                continue
            is_last = size == scoring.terms
            scored, beam = self._step(beam, scoring, 0 if is_last else width, found)
            lowest = min(each.score(scoring.samples) for each in scored)
            best, stale = min(best, lowest), (stale + 1) * (lowest >= best)
            if stale >= 2 and size >= max([3, *map(len, seeds)]):
                break
        self._exchange(scoring, width, found)
        return list(found.values())

    def _exchange(self, scoring: Scoring, width: int, found: Found) -> None:
        """Replace one term at a time in the best subsets (Efroymson's stepwise selection).

        A term that joined early was chosen to stand in for those that were still missing.
        """
        exchanged: set[ScoredSubset] = set()
        for _ in range(scoring.exchanges):
            leaders: list[ScoredSubset] = []
            for doubt in DOUBTS:
                ranked = sorted(
                    found.values(), key=lambda each: each.score(scoring.samples / doubt)
                )
                leaders += [each for each in ranked[:_EXCHANGED] if each not in exchanged]
                exchanged.update(leaders)
            smaller = {
                frozenset(leader.subset.keys() - {term}): _without(leader.subset, term)
                for leader in leaders
                for term in leader.subset
            }
            if not smaller:
                return
            _, refilled = self._step(list(smaller.values()), scoring, width, found)
            if refilled:
                self._step(refilled, scoring, 0, found)

    def _step(
        self, beam: Sequence[Subset], scoring: Scoring, width: int, found: Found
    ) -> tuple[list[ScoredSubset], list[Subset]]:
        """Score `beam` and enter it in `found`. Also gives the best subsets of one term more."""
        noise = scoring.noise / self.length**2 + 1e-13
        rests, left, picks = self._extend(beam)
        spent = np.array([scoring.costs[list(subset)].sum() for subset in beam])
        misfits = 0.5 * np.log(np.abs(rests) + noise)
        scored = list(map(ScoredSubset, beam, misfits.tolist(), spent.tolist()))
        for each in scored:
            key = frozenset(each.subset)
            if key not in found or each.misfit < found[key].misfit:
                found[key] = each

        children: dict[frozenset[int], Subset] = {}
        if width:
            fits, costs = 0.5 * np.log(np.abs(left) + noise), spent[:, None] + scoring.costs
            for samples in (scoring.samples, _SCEPTICAL_SAMPLES):
                _adopt(children, beam, samples * fits + costs, picks, width // 2)
        return scored, list(children.values())

    def _extend(self, beam: Sequence[Subset]) -> tuple[list[float], np.ndarray, np.ndarray]:
        chosen = [_columns(subset) for subset in beam]
        self._load(c for columns in chosen for c in columns)
        left = np.empty((len(beam), len(self.layout)))
        picks = np.zeros((*left.shape, 2), dtype=np.int64)
        rests, rows = [], np.zeros((max(map(len, chosen)) + 4, len(self.norms) + 2))
        for i, columns in enumerate(chosen):
            rests.append(
                extend(
                    self.gram, self.slots, np.array(columns, dtype=np.int64), self.target,
                    self.norms, self.neighbours, self.layout, rows, left[i], picks[i],
                )
            )  # fmt: skip
            left[i, list(beam[i])] = np.inf
            self.work += 25 + 1e-3 * len(self.norms) * (8 + 2 * len(columns))
        return rests, left, picks


def _columns(subset: Subset) -> list[int]:
    return [first + k for first, used in subset.values() for k in range(used)]


def _without(subset: Subset, term: int) -> Subset:
    return {other: atom for other, atom in subset.items() if other != term}


def _adopt(
    children: dict[frozenset[int], Subset],
    beam: Sequence[Subset],
    scores: np.ndarray,
    picks: np.ndarray,
    count: int,
) -> None:
    """Add to `children` the `count` best subsets that it lacks, of one term more than `beam`'s."""
    flat, wanted = scores.ravel(), len(children) + count
    order = np.argpartition(flat, min(8 * count, len(flat) - 1))[: 8 * count]
    order = order[np.argsort(flat[order], kind="stable")]
    for index in order[flat[order] < np.inf].tolist():
        parent, term = divmod(index, scores.shape[1])
        key = frozenset([*beam[parent], term])
        if key not in children:
            first, used = picks[parent, term].tolist()
            children[key] = {**beam[parent], term: (first, used)}
            if len(children) == wanted:
                return


@entry
def propagate(
    carry: Matrices,
    push: Matrix,
    columns: Matrix,
    weights: Matrix,
    shifts: Matrices,
    out: Matrix,
) -> None:
    """How the samples move if a column is added to one rate, for each column.

    In each cell, shift <- carry @ shift + push * column. Every variable that has weight at the
    cell's end gives the next row of `out`. `shifts` is zero, of shape (2, variables, columns).
    """
    n, width = carry.shape[1], columns.shape[1]
    shift, previous = shifts[0], shifts[1]
    row = 0
    for cell in range(len(carry)):
        shift, previous = previous, shift
        for i in range(n):
            amount = push[cell, i]
            for c in range(width):
                shift[i, c] = amount * columns[cell, c]
            for j in range(n):
                amount = carry[cell, i, j]
                if amount != 0:
                    for c in range(width):
                        shift[i, c] += amount * previous[j, c]
            amount = weights[cell, i]
            if amount > 0:
                for c in range(width):
                    out[row, c] = amount * shift[i, c]
                row += 1


@entry
def extend(
    gram: Matrix,
    slots: Indices,
    chosen: Indices,
    target: Vector,
    norms: Vector,
    neighbours: Matrix,
    layout: IndexTable,
    rows: Matrix,
    left: Vector,
    picks: IndexTable,
) -> float:
    """The share of the target that the columns `chosen` leave, and would with each term added.

    Row `slots[c]` of `gram` holds the products of column c with all the others, `target` theirs
    with the target, and `neighbours[k, c]` that of columns c and c + 1 + k. A term's `layout` is
    (first column, atoms, columns in each, whether it has to be positive). Its best atom goes to
    `picks`, as (first column, count).
    `rows` is room to work in: four rows more than are chosen, and two columns of zeros more.
    """
    width = len(norms)
    square, along, next_to, beyond = rows[-1], rows[-2], rows[-3], rows[-4]
    for c in range(width):
        square[c], along[c] = norms[c], target[c]
        next_to[c], beyond[c] = neighbours[0, c], neighbours[1, c]
    rest = 1.0
    for k in range(len(chosen)):
        pivot, row = chosen[k], rows[k]
        if square[pivot] < _DEPENDENT:
            for c in range(width):
                row[c] = 0.0
            continue
        scale = 1 / np.sqrt(square[pivot])
        share = along[pivot] * scale
        rest -= share * share
        for c in range(width):
            row[c] = gram[slots[pivot], c] * scale
        for earlier in range(k):
            amount = rows[earlier, pivot] * scale
            for c in range(width):
                row[c] -= amount * rows[earlier, c]
        for c in range(width):
            square[c] -= row[c] * row[c]
            along[c] -= row[c] * share
            next_to[c] -= row[c] * row[c + 1]
            beyond[c] -= row[c] * row[c + 2]

    for term in range(len(layout)):
        first, count, best = layout[term, 0], layout[term, 2], -np.inf
        for c in range(first, first + layout[term, 1] * count, count):
            if square[c] < 100 * _DEPENDENT or (layout[term, 3] and along[c] < 0):
                continue
            size = along[c] / square[c]
            gain, used = size * along[c], 1
            if count > 1:
                # The slopes let the constants leave the grid point, but by no more than a step.
                lean, tilt = next_to[c] / square[c], beyond[c] / square[c]
                a, u = (
                    square[c + 1] - lean * next_to[c] + _DEPENDENT,
                    along[c + 1] - lean * along[c],
                )
                b, d, v = 0.0, 1.0, 0.0
                if count > 2:
                    b, v = next_to[c + 1] - lean * beyond[c], along[c + 2] - tilt * along[c]
                    d = square[c + 2] - tilt * beyond[c] + _DEPENDENT
                determinant = a * d - b * b
                p, q = (u * d - v * b) / determinant, (v * a - u * b) / determinant
                if determinant > 0 and max(abs(p), abs(q)) < abs(size - lean * p - tilt * q):
                    gain, used = gain + p * u + q * v, count
            if gain > best:
                best, picks[term, 0], picks[term, 1] = gain, c, used
        left[term] = rest - best
    return rest
