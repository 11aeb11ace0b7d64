"""A fitted law as a Python script that needs only NumPy and SciPy."""

import keyword
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from physix.equations.equation import Equation
from physix.equations.printing import to_text
from physix.equations.tree import (
    PI,
    UNARY_FUNCTIONS,
    Call,
    Expr,
    Name,
    Number,
    call,
    evaluate,
    walk,
)
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory

_NUMPY_NAMES = {"asin": "arcsin as asin", "acos": "arccos as acos", "atan": "arctan as atan"}

_SCRIPT = '''\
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


_FORMULA_SCRIPT = '''\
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

_SCORES = """\
scores = [
    1 - np.nanmean((curve[name] - y) ** 2) / np.nanvar(y)
    for run, curve in zip(RUNS, curves)
    for name, y in run["values"].items()
]
print(f"match = {{np.clip(scores, 0, 1).mean():.6f}} (PhysiX scored {match:.6f})")"""


def script(law: Law, runs: Sequence[Trajectory], legend: str) -> str:
    """`runs` are those that `law` was fitted to, and `legend` is a comment."""
    plain = law.equation
    names = {
        name: f"{name}_" if keyword.iskeyword(name) or name == "state" else name
        for name in (*plain.variables, *plain.names, *plain.outputs)
    }
    values: dict[str, Any] = {**law.params, **runs[0].inputs, **law.curves[0].values}
    values["t"] = runs[0].t
    smooth = replace(
        plain,
        rates=tuple(_solvable(rate, values) for rate in plain.rates),
        outputs={name: _solvable(formula, values) for name, formula in plain.outputs.items()},
    )
    equation = smooth.rename(names)
    arguments = [f"{names[name]}={value!r}" for name, value in law.params.items()]
    arguments += ["*", *equation.inputs] if equation.inputs else []
    formulas = {x: to_text(equation.outputs.get(names[x], Name(names[x]))) for x in runs[0].values}
    caveat = "    # sign(u) is written as a steep tanh, where SciPy would stall.\n"
    template, state = (_SCRIPT, ["state"]) if plain.variables else (_FORMULA_SCRIPT, [])
    return template.format(
        imports=_imports(equation),
        legend=legend,
        signature=", ".join(["t", *state, *arguments]),
        caveat=caveat if "sign" in _calls(plain) else "",
        variables=", ".join(equation.variables) + ("" if equation.variables[1:] else ","),
        rates="\n".join(f"        {to_text(rate)}," for rate in equation.rates),
        measured=", ".join(f"{name!r}: {formula}" for name, formula in formulas.items()),
        sizes=[_size(law.curves[0].values[name]) for name in law.initial],
        runs="\n".join(_run(law, index, run, names) for index, run in enumerate(runs)),
        scores=_SCORES.format(match=law.match),
        between=law.between,
    )


def _run(law: Law, index: int, run: Trajectory, names: Mapping[str, str]) -> str:
    def arrays(key: str, columns: Mapping[str, np.ndarray]) -> str:
        entries = "".join(f"            {x!r}: {_array(y, 12)},\n" for x, y in columns.items())
        return (
            f'        "{key}": {{\n{entries}        }},' if entries else f'        "{key}": {{}},'
        )

    constants = {names[name]: values[index] for name, values in law.per_run.items()}
    delays = {names[u]: float(evaluate(d, law.params)) for u, d in law.equation.delays.items()}
    return "\n".join(
        [
            "    {",
            f'        "constants": {constants!r},',
            f'        "delays": {delays!r},',
            f'        "initial": {dict(law.initials[index])!r},',
            f'        "t": {_array(run.t, 8)},',
            arrays("inputs", {names[u]: run.inputs[u] for u in law.equation.inputs}),
            arrays("values", {x: y for x, y in run.values.items() if np.isfinite(y).any()}),
            "    },",
        ]
    )


def _array(values: np.ndarray, indent: int) -> str:
    text = ", ".join(map(repr, values.tolist())).replace("nan", "np.nan")
    margin = " " * (indent + 4)
    lines = textwrap.fill(
        text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    return f"np.array([\n{lines}\n{' ' * indent}])"


def _solvable(expr: Expr, values: Mapping[str, np.ndarray | float]) -> Expr:
    """In terms that NumPy has and SciPy can integrate."""
    if not isinstance(expr, Call):
        return expr
    arguments = tuple(_solvable(argument, values) for argument in expr.arguments)
    if expr.function == "cot":
        return 1 / call("tan", *arguments)
    if expr.function == "sign":
        size = _size(evaluate(expr.arguments[0], values))
        return call("tanh", arguments[0] / Number(float(f"{1e-6 * size:.0e}")))
    return Call(expr.function, arguments)


def _size(values: np.ndarray) -> float:
    return float(f"{np.abs(np.nan_to_num(values)).max() or 1:.2g}")


def _calls(equation: Equation) -> set[str]:
    sides = (*equation.rates, *equation.outputs.values())
    return {node.function for side in sides for node in walk(side) if isinstance(node, Call)}


def _imports(equation: Equation) -> str:
    needed = [name for name in UNARY_FUNCTIONS if name in _calls(equation) and name != "abs"]
    needed += [PI] if PI in equation.names else []
    names = ", ".join(_NUMPY_NAMES.get(name, name) for name in needed)
    return f"from numpy import {names}\n" if needed else ""
