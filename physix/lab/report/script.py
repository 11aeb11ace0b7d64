"""A fitted law as a Python script that needs only NumPy and SciPy.

The script holds the law and the data. It solves the law again, and prints its R², so that a user
can check the result without PhysiX. This module fills in the templates of `script_templates.py`.
"""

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
from physix.lab.report.script_templates import FORMULA_SCRIPT, ODE_SCRIPT, SCORES
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory

# How to import the functions that NumPy has under other names.
_NUMPY_IMPORTS = {"asin": "arcsin as asin", "acos": "arccos as acos", "atan": "arctan as atan"}
# sign(u) becomes tanh(u / width), where the width is this share of the largest u.
_SIGN_WIDTH = 1e-6
_SIGN_CAVEAT = "    # sign(u) is written as a steep tanh, where SciPy would stall.\n"
_LINE_WIDTH = 100


def script(law: Law, runs: Sequence[Trajectory], legend: str) -> str:
    """`runs` are those that `law` was fitted to, and `legend` is a comment."""
    python_names = _python_names(law.equation)
    equation = _solvable_equation(law, runs[0]).rename(python_names)
    run_entries = [_run_entry(law, index, run, python_names) for index, run in enumerate(runs)]

    template = ODE_SCRIPT if equation.variables else FORMULA_SCRIPT
    return template.format(
        imports=_numpy_imports(equation),
        legend=legend,
        signature=_signature(equation, law.params, python_names),
        caveat=_SIGN_CAVEAT if "sign" in _functions_in(law.equation) else "",
        variables=_unpacking_target(equation.variables),
        rates="\n".join(f"        {to_text(rate)}," for rate in equation.rates),
        measured=_measured_entries(equation, runs[0], python_names),
        sizes=[_magnitude(law.curves[0].values[name]) for name in law.initial],
        runs="\n".join(run_entries),
        scores=SCORES.format(match=law.match),
        between=law.between,
    )


def _python_names(equation: Equation) -> dict[str, str]:
    """The script's name for each of the equation's: `lambda_` for `lambda`, and mostly the same."""
    python_names = {}
    for name in (*equation.variables, *equation.names, *equation.outputs):
        # The script's functions have an argument called `state`.
        is_reserved = keyword.iskeyword(name) or name == "state"
        python_names[name] = f"{name}_" if is_reserved else name
    return python_names


def _solvable_equation(law: Law, first_run: Trajectory) -> Equation:
    """The law's equation in functions that NumPy has, and that SciPy can integrate."""
    values: dict[str, Any] = {**law.params, **first_run.inputs, **law.curves[0].values}
    values["t"] = first_run.t
    equation = law.equation
    rates = tuple(_solvable(rate, values) for rate in equation.rates)
    outputs = {name: _solvable(formula, values) for name, formula in equation.outputs.items()}
    return replace(equation, rates=rates, outputs=outputs)


def _solvable(expr: Expr, values: Mapping[str, np.ndarray | float]) -> Expr:
    """Rewrites cot and sign. `values` are those along the first run, which set a tanh's width."""
    if not isinstance(expr, Call):
        return expr
    arguments = tuple(_solvable(argument, values) for argument in expr.arguments)
    if expr.function == "cot":
        return 1 / call("tan", *arguments)
    if expr.function == "sign":
        width = _SIGN_WIDTH * _magnitude(evaluate(expr.arguments[0], values))
        width_to_one_digit = float(f"{width:.0e}")
        return call("tanh", arguments[0] / Number(width_to_one_digit))
    return Call(expr.function, arguments)


def _magnitude(values: np.ndarray) -> float:
    """The largest absolute value, to two digits. 1 if they are all 0."""
    largest = np.abs(np.nan_to_num(values)).max() or 1
    return float(f"{largest:.2g}")


def _functions_in(equation: Equation) -> set[str]:
    nodes = [node for side in equation.sides for node in walk(side)]
    return {node.function for node in nodes if isinstance(node, Call)}


def _numpy_imports(equation: Equation) -> str:
    """A line such as `from numpy import sin, pi`, or nothing. `abs` is built into Python."""
    used = _functions_in(equation)
    names = [name for name in UNARY_FUNCTIONS if name in used and name != "abs"]
    if PI in equation.names:
        names.append(PI)
    if not names:
        return ""
    imports = ", ".join(_NUMPY_IMPORTS.get(name, name) for name in names)
    return f"from numpy import {imports}\n"


def _signature(
    equation: Equation, params: Mapping[str, float], python_names: Mapping[str, str]
) -> str:
    """Such as `t, state, k=9.0, *, u`: the fitted constants are defaults, and the inputs follow."""
    arguments = ["t"]
    if equation.variables:
        arguments.append("state")
    arguments += [f"{python_names[name]}={value!r}" for name, value in params.items()]
    if equation.inputs:
        arguments += ["*", *equation.inputs]
    return ", ".join(arguments)


def _unpacking_target(variables: Sequence[str]) -> str:
    """`x, vx` for two variables, and `x,` for one."""
    if len(variables) == 1:
        return f"{variables[0]},"
    return ", ".join(variables)


def _measured_entries(equation: Equation, run: Trajectory, python_names: Mapping[str, str]) -> str:
    """Such as `'x': x, 'F': m*x`. A measured column is a variable, or an output with a formula."""
    entries = []
    for column in run.values:
        name = python_names[column]
        formula = equation.outputs.get(name, Name(name))
        entries.append(f"{column!r}: {to_text(formula)}")
    return ", ".join(entries)


def _run_entry(law: Law, index: int, run: Trajectory, python_names: Mapping[str, str]) -> str:
    """One dict of the script's list `RUNS`: the data, start and constants of the run at `index`."""
    equation = law.equation
    constants = {python_names[name]: values[index] for name, values in law.per_run.items()}
    delays = {
        python_names[name]: float(evaluate(delay, law.params))
        for name, delay in equation.delays.items()
    }
    inputs = {python_names[name]: run.inputs[name] for name in equation.inputs}
    measured = {name: values for name, values in run.values.items() if np.isfinite(values).any()}
    lines = [
        "    {",
        f'        "constants": {constants!r},',
        f'        "delays": {delays!r},',
        f'        "initial": {dict(law.initials[index])!r},',
        f'        "t": {_array_literal(run.t, indent=8)},',
        f'        "inputs": {_dict_of_arrays(inputs)},',
        f'        "values": {_dict_of_arrays(measured)},',
        "    },",
    ]
    return "\n".join(lines)


def _dict_of_arrays(arrays: Mapping[str, np.ndarray]) -> str:
    if not arrays:
        return "{}"
    lines = ["{"]
    for name, values in arrays.items():
        lines.append(f"            {name!r}: {_array_literal(values, indent=12)},")
    lines.append("        }")
    return "\n".join(lines)


def _array_literal(values: np.ndarray, indent: int) -> str:
    """`np.array([…])` over several lines. `indent` is that of the line on which it opens."""
    numbers = ", ".join(map(repr, values.tolist())).replace("nan", "np.nan")
    outer = " " * indent
    inner = " " * (indent + 4)
    lines = textwrap.fill(
        numbers, _LINE_WIDTH, initial_indent=inner, subsequent_indent=inner, break_on_hyphens=False
    )
    return f"np.array([\n{lines}\n{outer}])"
