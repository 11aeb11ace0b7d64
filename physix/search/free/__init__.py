"""The search for a form that has no name: sparse regression proposes terms, and simulation tests.

From the top down: `scheduler` shares the work between first and second order. For each order, a
`local_search` picks the form to vary. `proposals` and `edits` suggest changes, `form_fitter` fits
them, and a `pool` keeps the results. `finalists` hands the best to the one score.
"""
