"""The inner loop of subset selection: what each further term would gain, given the chosen ones.

It is forward selection by an incomplete Cholesky factorisation of the Gram matrix, so it never
touches the samples. `dictionary.py` says what atoms are.
"""

import numpy as np

from physix.numerics.kernel.arrays import IndexTable, Indices, Matrix, Vector
from physix.numerics.kernel.jit import entry

# A column with less than this share of its square left over is taken to repeat earlier ones.
_DEPENDENT = 1e-12
# The columns of `layout`, which has a row for each term.
FIRST_COLUMN, ATOMS, COLUMNS_PER_ATOM, MUST_BE_POSITIVE = range(4)


@entry
def score_additions(
    gram: Matrix,
    gram_row_of: Indices,
    chosen: Indices,
    with_target: Vector,
    squares: Vector,
    with_neighbours: Matrix,
    layout: IndexTable,
    work: Matrix,
    left_with_term: Vector,
    best_atoms: IndexTable,
) -> float:
    """The share of the target that the columns `chosen` leave, and would with each term added.

    The inputs are inner products. `gram[gram_row_of[c]]` has those of column c with all columns,
    and `with_neighbours[k, c]` that with column c + 1 + k. Each term's best atom goes to
    `best_atoms`, as (first column, columns used). `work` needs four rows more than are chosen, and
    two columns of zeros more than there are columns.
    """
    width = len(squares)
    # The same inner products, after the chosen columns have been projected out.
    square = work[-1]
    target = work[-2]
    with_next = work[-3]
    with_second = work[-4]
    for c in range(width):
        square[c] = squares[c]
        target[c] = with_target[c]
        with_next[c] = with_neighbours[0, c]
        with_second[c] = with_neighbours[1, c]

    left = 1.0
    for k in range(len(chosen)):
        pivot = chosen[k]
        row = work[k]
        if square[pivot] < _DEPENDENT:
            for c in range(width):
                row[c] = 0.0
            continue
        scale = 1 / np.sqrt(square[pivot])
        explained = target[pivot] * scale
        left -= explained * explained
        for c in range(width):
            row[c] = gram[gram_row_of[pivot], c] * scale
        for earlier in range(k):
            overlap = work[earlier, pivot] * scale
            for c in range(width):
                row[c] -= overlap * work[earlier, c]
        for c in range(width):
            square[c] -= row[c] * row[c]
            target[c] -= row[c] * explained
            with_next[c] -= row[c] * row[c + 1]
            with_second[c] -= row[c] * row[c + 2]

    for term in range(len(layout)):
        first = layout[term, FIRST_COLUMN]
        per_atom = layout[term, COLUMNS_PER_ATOM]
        best_gain = -np.inf
        for c in range(first, first + layout[term, ATOMS] * per_atom, per_atom):
            if square[c] < 100 * _DEPENDENT or (layout[term, MUST_BE_POSITIVE] and target[c] < 0):
                continue
            coefficient = target[c] / square[c]
            gain = coefficient * target[c]
            used = 1
            if per_atom > 1:
                # Project the atom's value out of its one or two derivatives. That leaves the
                # system [[a, b], [b, d]] @ [p, q] = [u, v] for their coefficients.
                on_next = with_next[c] / square[c]
                on_second = with_second[c] / square[c]
                a = square[c + 1] - on_next * with_next[c] + _DEPENDENT
                u = target[c + 1] - on_next * target[c]
                b = 0.0
                d = 1.0
                v = 0.0
                if per_atom > 2:
                    b = with_next[c + 1] - on_next * with_second[c]
                    d = square[c + 2] - on_second * with_second[c] + _DEPENDENT
                    v = target[c + 2] - on_second * target[c]
                determinant = a * d - b * b
                p = (u * d - v * b) / determinant
                q = (v * a - u * b) / determinant
                # The constants may leave their grid point, but by no more than a step.
                adjusted = coefficient - on_next * p - on_second * q
                if determinant > 0 and max(abs(p), abs(q)) < abs(adjusted):
                    gain = gain + p * u + q * v
                    used = per_atom
            if gain > best_gain:
                best_gain = gain
                best_atoms[term, 0] = c
                best_atoms[term, 1] = used
        left_with_term[term] = left - best_gain
    return left
