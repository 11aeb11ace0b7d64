"""The text of the exported `law.py`. `script.py` fills in each `{name}` with `str.format`.

So a brace of the script itself is doubled here.
"""

# For a differential equation.
ODE_SCRIPT = '''\
"""Reproduces a law found by PhysiX. Needs NumPy and SciPy, and draws it if matplotlib is there."""

import numpy as np
{imports}from scipy.integrate import solve_ivp

{legend}


def rates({signature}):
{caveat}    {variables} = state
    return [
{rates}
    ]


def measured({signature}):
    {variables} = state
    return {{{measured}}}


# The size of each variable, which sets the solver's absolute tolerance.
SIZES = {sizes!r}
# What the inputs do between their samples. One with a dead time reaches `rates` already delayed.
BETWEEN = {between!r}

RUNS = [
{runs}
]


def solve(run):
    times = run["t"]

    def input_at(t, values):
        if BETWEEN == "hold":
            return values[max(np.searchsorted(times, t, side="right") - 1, 0)]
        return np.interp(t, times, values)

    def given(t):
        inputs = {{u: input_at(t - run["delays"].get(u, 0), y) for u, y in run["inputs"].items()}}
        return run["constants"] | inputs

    solution = solve_ivp(
        lambda elapsed, state: rates(times[0] + elapsed, state, **given(times[0] + elapsed)),
        (0, times[-1] - times[0]),
        list(run["initial"].values()),
        t_eval=times - times[0],
        method="LSODA",
        rtol=1e-10,
        atol=1e-12 * np.array(SIZES),
        # A longer step could pass over a pulse of an input.
        max_step=np.median(np.diff(times)) if run["inputs"] else np.inf,
    )
    if not solution.success:
        raise SystemExit(solution.message)
    rows = [measured(t, state, **given(t)) for t, state in zip(times, solution.y.T)]
    states = dict(zip(run["initial"], solution.y))
    return states | {{name: np.array([row[name] for row in rows]) for name in rows[0]}}


curves = [solve(run) for run in RUNS]
predicted = curves[0]

{scores}

if __name__ == "__main__":
    try:
        import matplotlib.pyplot as plt
    except ImportError:
        print("To see the plot: pip install matplotlib")
        raise SystemExit from None
    for run, curve in zip(RUNS, curves):
        for name, y in run["values"].items():
            plt.plot(run["t"], y, ".", markersize=3, label=f"{{name}} measured")
            plt.plot(run["t"], curve[name], label=f"{{name}} predicted")
        if run is RUNS[0]:
            plt.legend()
    plt.xlabel("t")
    plt.savefig(__file__.removesuffix(".py") + "_curve.png", dpi=150)
'''


# For a plain formula, which needs no solver.
FORMULA_SCRIPT = '''\
"""Reproduces a formula fitted by PhysiX. Needs NumPy."""

import numpy as np
{imports}
{legend}


def measured({signature}):
    return {{{measured}}}


RUNS = [
{runs}
]

curves = [measured(run["t"], **run["constants"], **run["inputs"]) for run in RUNS]
predicted = curves[0]

{scores}
'''

# The `{scores}` of both scripts, which prints the script's own R² beside PhysiX's.
SCORES = """\
scores = [
    1 - np.nanmean((curve[name] - y) ** 2) / np.nanvar(y)
    for run, curve in zip(RUNS, curves)
    for name, y in run["values"].items()
]
print(f"match = {{np.clip(scores, 0, 1).mean():.6f}} (PhysiX scored {match:.6f})")"""
