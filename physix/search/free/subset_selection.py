"""Sparse regression: a beam search for the few terms whose sum best explains a target.

Subsets grow by one term at a time, and the best of each size are kept. A subset's score is its
misfit plus the prior cost of its terms, in nats. `dictionary.py` says what atoms are.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from physix.search.free.subset_kernel import COLUMNS_PER_ATOM, FIRST_COLUMN, score_additions

SAMPLE_DISCOUNTS = (1.0, 4.0, 20.0)
"""The linearisation is rough, so subsets are also ranked as if there were so many times fewer."""
# Half of the beam is the subsets that would be likeliest on this few samples. Common terms often
# explain little until the last of them is in place.
_FEW_SAMPLES = 3.0
# From each ranking, so many subsets have their terms exchanged in a round.
_EXCHANGED = 2

Subset = Mapping[int, tuple[int, int]]
"""For each term in it: the first column of its atom, and how many of the atom's are in use."""


@dataclass(frozen=True)
class Scoring:
    costs: np.ndarray
    """Of each term, with its constants."""
    samples: float
    """How many independent ones the residual is worth."""
    noise: float
    """The part of the sum of squares that no column can remove."""
    most_terms: int = 7
    exchange_rounds: int = 0


@dataclass(frozen=True, eq=False)
class ScoredSubset:
    subset: Subset
    misfit: float
    """Minus the log likelihood, per sample."""
    cost: float

    def score(self, samples: float) -> float:
        return samples * self.misfit + self.cost


class TermSolution(NamedTuple):
    coefficient: float
    atom: int
    moves: np.ndarray
    """Of the term's inner constants from the atom's grid point, in steps of the grid."""


Found = dict[frozenset[int], ScoredSubset]
"""The best version of each subset so far, by its terms."""


class Regression:
    """`columns` is scaled in place. `shapes` is `Dictionary.shapes`.

    A term that has to be `positive` joins a subset only with a positive coefficient.
    """

    def __init__(
        self,
        columns: np.ndarray,
        target: np.ndarray,
        shapes: np.ndarray,
        positive: np.ndarray | None = None,
    ) -> None:
        atoms, columns_per_atom = shapes.T
        widths = atoms * columns_per_atom
        must_be_positive = np.zeros_like(widths) if positive is None else positive
        self._layout = np.column_stack([np.cumsum(widths) - widths, shapes, must_be_positive])

        # Each atom's value gets unit length, and its derivatives keep their size relative to it.
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        atom_widths = np.repeat(columns_per_atom, atoms)
        lengths = np.repeat(lengths[np.cumsum(atom_widths) - atom_widths], atom_widths)
        self._scales = np.where((lengths > 0) & (lengths < np.inf), 1 / lengths, 0.0)
        columns *= self._scales
        self.columns = columns

        width = len(lengths)
        self._target_length = float(np.linalg.norm(target)) or 1.0
        self._with_target = target @ columns / self._target_length
        self._squares = np.einsum("ij,ij->j", columns, columns)
        self._with_neighbours = np.zeros((2, width))
        for k in (1, 2):
            self._with_neighbours[k - 1, :-k] = np.einsum(
                "ij,ij->j", columns[:, :-k], columns[:, k:]
            )

        # The whole Gram matrix would be too large, so a row is computed when it is first needed.
        self._gram = np.empty((0, width))
        self._gram_row_of = np.full(width, -1)
        self.work = 3e-3 * columns.size

    def subset_of(self, terms: Iterable[int]) -> Subset:
        """With each of these terms at its first atom."""
        layout = self._layout
        return {
            term: (layout[term, FIRST_COLUMN], layout[term, COLUMNS_PER_ATOM]) for term in terms
        }

    def search(
        self, scoring: Scoring, width: int, seeds: Sequence[Subset] = ()
    ) -> list[ScoredSubset]:
        """Good subsets of each size, from a beam of that width. `seeds` join it at their size."""
        found: Found = {}
        beam: list[Subset] = [{}]
        best_score = np.inf
        sizes_without_gain = 0
        least_size = max([3, *map(len, seeds)])
        for size in range(scoring.most_terms + 1):
            if size:
                beam += [seed for seed in seeds if len(seed) == size]
            if not beam:
                continue
            is_last = size == scoring.most_terms
            scored, beam = self._step(beam, scoring, 0 if is_last else width, found)
            lowest = min(each.score(scoring.samples) for each in scored)
            sizes_without_gain = sizes_without_gain + 1 if lowest >= best_score else 0
            best_score = min(best_score, lowest)
            if sizes_without_gain >= 2 and size >= least_size:
                break
        self._exchange(scoring, width, found)
        return list(found.values())

    def solve(self, subset: Subset) -> dict[int, TermSolution]:
        """By least squares. Raises `LinAlgError` if its terms repeat each other."""
        chosen = _columns(subset)
        self._compute_gram_rows(chosen)
        gram = self._gram[self._gram_row_of[chosen]][:, chosen] + 1e-14 * np.eye(len(chosen))
        weights = np.linalg.solve(gram, self._with_target[chosen])

        solution = {}
        position = 0
        for term, (column, used) in subset.items():
            on_value = weights[position]
            on_derivatives = weights[position + 1 : position + used]
            position += used
            first_column, _, per_atom, _ = self._layout[term]
            moves = np.zeros(per_atom - 1)
            moves[: used - 1] = np.nan_to_num(on_derivatives / on_value).clip(-1, 1)
            coefficient = float(on_value * self._scales[column] * self._target_length)
            solution[term] = TermSolution(coefficient, (column - first_column) // per_atom, moves)
        return solution

    def _exchange(self, scoring: Scoring, width: int, found: Found) -> None:
        """Replace one term at a time in the best subsets (Efroymson's stepwise selection).

        A term that joined early was chosen to stand in for those that were still missing.
        """
        done: set[ScoredSubset] = set()
        for _ in range(scoring.exchange_rounds):
            leaders: list[ScoredSubset] = []
            for discount in SAMPLE_DISCOUNTS:
                ranked = ranked_subsets(found.values(), scoring.samples / discount)
                leaders += [each for each in ranked[:_EXCHANGED] if each not in done]
                done.update(leaders)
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
        """Score `beam` and enter it in `found`. Also gives `width` subsets of one term more."""
        noise = scoring.noise / self._target_length**2 + 1e-13
        left, left_with_term, best_atoms = self._score_additions(beam)
        costs = np.array([scoring.costs[list(subset)].sum() for subset in beam])
        misfits = 0.5 * np.log(np.abs(left) + noise)
        scored = list(map(ScoredSubset, beam, misfits.tolist(), costs.tolist()))
        for each in scored:
            key = frozenset(each.subset)
            if key not in found or each.misfit < found[key].misfit:
                found[key] = each
        if not width:
            return scored, []

        child_misfits = 0.5 * np.log(np.abs(left_with_term) + noise)
        child_costs = costs[:, None] + scoring.costs
        children: dict[frozenset[int], Subset] = {}
        for samples in (scoring.samples, _FEW_SAMPLES):
            child_scores = samples * child_misfits + child_costs
            _add_best_children(children, beam, child_scores, best_atoms, width // 2)
        return scored, list(children.values())

    def _score_additions(
        self, beam: Sequence[Subset]
    ) -> tuple[list[float], np.ndarray, np.ndarray]:
        """The kernel's three results, each with an entry for each subset."""
        columns_by_subset = [_columns(subset) for subset in beam]
        self._compute_gram_rows(chain.from_iterable(columns_by_subset))
        width = len(self._squares)
        work = np.zeros((max(map(len, columns_by_subset)) + 4, width + 2))
        left = []
        left_with_term = np.empty((len(beam), len(self._layout)))
        best_atoms = np.zeros((*left_with_term.shape, 2), dtype=np.int64)
        for i, columns in enumerate(columns_by_subset):
            share = score_additions(
                self._gram, self._gram_row_of, np.array(columns, dtype=np.int64),
                self._with_target, self._squares, self._with_neighbours, self._layout,
                work, left_with_term[i], best_atoms[i],
            )  # fmt: skip
            left.append(share)
            left_with_term[i, list(beam[i])] = np.inf
            self.work += 25 + 1e-3 * width * (8 + 2 * len(columns))
        return left, left_with_term, best_atoms

    def _compute_gram_rows(self, columns: Iterable[int]) -> None:
        missing = sorted(column for column in set(columns) if self._gram_row_of[column] < 0)
        if not missing:
            return
        first = self._gram_row_of.max() + 1
        end = first + len(missing)
        if end > len(self._gram):
            larger = np.empty((2 * end + 200, len(self._gram_row_of)))
            larger[:first] = self._gram[:first]
            self._gram = larger
        self._gram_row_of[missing] = np.arange(first, end)
        np.matmul(self.columns[:, missing].T, self.columns, out=self._gram[first:end])
        self.work += (5e-5 * len(missing) + 5e-4) * self.columns.size


def ranked_subsets(subsets: Iterable[ScoredSubset], samples: float) -> list[ScoredSubset]:
    return sorted(subsets, key=lambda each: each.score(samples))


def _columns(subset: Subset) -> list[int]:
    return [first + k for first, used in subset.values() for k in range(used)]


def _without(subset: Subset, term: int) -> Subset:
    return {other: atom for other, atom in subset.items() if other != term}


def _add_best_children(
    children: dict[frozenset[int], Subset],
    beam: Sequence[Subset],
    scores: np.ndarray,
    best_atoms: np.ndarray,
    how_many: int,
) -> None:
    """Add the best subsets that `children` lacks. `scores[i, j]` is for beam[i] with term j."""
    wanted = len(children) + how_many
    flat = scores.ravel()
    # Several parents may lead to the same child, so more are looked at than are wanted.
    looked_at = 8 * how_many
    best = np.argpartition(flat, min(looked_at, len(flat) - 1))[:looked_at]
    best = best[np.argsort(flat[best], kind="stable")]
    for index in best[flat[best] < np.inf].tolist():
        parent, term = divmod(index, scores.shape[1])
        key = frozenset([*beam[parent], term])
        if key in children:
            continue
        first, used = best_atoms[parent, term].tolist()
        children[key] = {**beam[parent], term: (first, used)}
        if len(children) == wanted:
            return
