"""The search's two compiled loops."""

import numpy as np

from physix.numerics.kernel.jit import entry

# A column with less than this share of its square left over is taken to repeat earlier ones.
_DEPENDENT = 1e-12


@entry
def propagate(
    carry: np.ndarray,
    push: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    shifts: np.ndarray,
    out: np.ndarray,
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
    gram: np.ndarray,
    slots: np.ndarray,
    chosen: np.ndarray,
    target: np.ndarray,
    norms: np.ndarray,
    neighbours: np.ndarray,
    layout: np.ndarray,
    rows: np.ndarray,
    left: np.ndarray,
    picks: np.ndarray,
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
