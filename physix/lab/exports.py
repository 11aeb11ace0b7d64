"""A finding as files. Each holds exactly the law that was scored, and headers only as text."""

import csv
import io
import keyword
import textwrap
from collections.abc import Iterable

import numpy as np

from physix.episode import dump_record
from physix.equations import Call, Equation, Expr, Number, call, to_latex, to_text
from physix.equations.latex import symbol
from physix.equations.tree import PI, UNARY_FUNCTIONS, names_in, walk
from physix.lab.finding import Finding
from physix.numerics import Law, evaluate
from physix.wording import quoted

_NUMPY_NAMES = {"asin": "arcsin as asin", "acos": "arccos as acos", "atan": "arctan as atan"}

_SCRIPT = '''\
"""Reproduces a law found by PhysiX. Needs NumPy and SciPy, and draws it if matplotlib is there."""

import numpy as np
{imports}from scipy.integrate import solve_ivp

{legend}


def rates(t, state):
{constants}    {variables} = state
    return [
{rates}
    ]


INITIAL = {initial!r}
# The size of each variable, which sets the solver's absolute tolerance.
SIZES = {sizes!r}

TIMES = np.array([
{times}
])
MEASURED = {{
{measured}
}}

solution = solve_ivp(
    lambda elapsed, state: rates(TIMES[0] + elapsed, state),
    (0, TIMES[-1] - TIMES[0]),
    list(INITIAL.values()),
    t_eval=TIMES - TIMES[0],
    method="LSODA",
    rtol=1e-10,
    atol=1e-12 * np.array(SIZES),
)
if not solution.success:
    raise SystemExit(solution.message)
predicted = dict(zip(INITIAL, solution.y))

scores = [1 - np.mean((predicted[n] - y) ** 2) / y.var() for n, y in MEASURED.items()]
print(f"match = {{np.clip(scores, 0, 1).mean():.6f}} (PhysiX scored {match:.6f})")

if __name__ == "__main__":
    try:
        import matplotlib.pyplot as plt
    except ImportError:
        raise SystemExit from None
    for name, y in MEASURED.items():
        plt.plot(TIMES, y, ".", markersize=3, label=f"{{name}} measured")
        plt.plot(TIMES, predicted[name], label=f"{{name}} predicted")
    plt.xlabel("t")
    plt.legend()
    plt.savefig(__file__.removesuffix(".py") + "_curve.png", dpi=150)
'''


def text_exports(finding: Finding) -> dict[str, str]:
    """By file name."""
    return {
        "law.tex": latex(finding),
        "law.py": script(finding),
        "predictions.csv": predictions_csv(finding),
        "record.json": dump_record(finding.record | {"discovery": finding.to_dict()}),
    }


def _legend(finding: Finding, comment: str) -> str:
    measurements = finding.measurements
    columns = {"t": measurements.series.time, **measurements.columns}
    lines = [f"From {quoted(measurements.name, 80)}, with R^2 = {finding.law.match:.6f}."]
    lines += [f"{name} is {quoted(column.caption, 80)}." for name, column in columns.items()]
    return "\n".join(f"{comment} {line}" for line in lines)


def latex(finding: Finding) -> str:
    law, t0 = finding.law, finding.measurements.window.start
    rates = {rate: x for x, rate in law.equation.rate_of.items()}
    lines = to_latex(law.equation)
    for name, value in law.params.items():
        error = f" \\pm {_number(law.errors[name], 2)}" if name in law.errors else ""
        lines.append(f"{symbol(name)} = {_number(value)}{error}")
    for name, value in law.initial.items():
        variable = symbol(rates[name], dots=1) if name in rates else symbol(name)
        lines.append(f"{variable}({_number(t0)}) = {_number(value)}")
    body = " \\\\\n".join(f"  {line.replace(' = ', ' &= ', 1)}" for line in lines)
    return f"{_legend(finding, '%')}\n\\begin{{align*}}\n{body}\n\\end{{align*}}\n"


def _number(value: float, digits: int = 10) -> str:
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return f"{mantissa} \\times 10^{{{int(exponent)}}}" if exponent else mantissa


def predictions_csv(finding: Finding) -> str:
    """Each header starts with a symbol, so a spreadsheet never takes one for a formula."""
    measurements, curve = finding.measurements, finding.law.curves[0]
    table = {f"t: {measurements.series.time.caption}": measurements.trajectory.t}
    for name, column in measurements.columns.items():
        measured = measurements.trajectory.values[name]
        table[f"{name} measured: {column.caption}"] = measured
        table[f"{name} predicted"] = curve.values[name]
        table[f"{name} residual"] = measured - curve.values[name]
    out = io.StringIO()
    # Quoted, so that a semicolon in a header starts no cell where that is the separator.
    csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(table)
    csv.writer(out, lineterminator="\n").writerows(np.column_stack([*table.values()]).tolist())
    return out.getvalue()


def script(finding: Finding) -> str:
    law, run = finding.law, finding.measurements.trajectory
    names = {
        name: f"{name}_" if keyword.iskeyword(name) or name == "state" else name
        for name in (*law.equation.variables, *law.params)
    }
    smooth = Equation(law.equation.variables, tuple(_solvable(r, law) for r in law.equation.rates))
    equation = smooth.rename(names)
    constants = [f"    {names[name]} = {value!r}\n" for name, value in law.params.items()]
    if smooth != law.equation:
        constants.append("    # sign(u) is written as a steep tanh, where SciPy would stall.\n")
    measured = (f"    {n!r}: np.array([\n{_wrapped(y, 8)}\n    ])," for n, y in run.values.items())
    return _SCRIPT.format(
        imports=_imports(equation),
        legend=_legend(finding, "#"),
        constants="".join(constants),
        variables=", ".join(equation.variables) + "," * (len(equation.variables) == 1),
        rates="\n".join(f"        {to_text(rate)}," for rate in equation.rates),
        initial=dict(law.initial),
        sizes=[_size(law.curves[0].values[name]) for name in law.initial],
        times=_wrapped(run.t, 4),
        measured="\n".join(measured),
        match=law.match,
    )


def _solvable(expr: Expr, law: Law) -> Expr:
    """In terms that NumPy has and SciPy can integrate."""
    if not isinstance(expr, Call):
        return expr
    arguments = tuple(_solvable(argument, law) for argument in expr.arguments)
    if expr.function == "cot":
        return 1 / call("tan", *arguments)
    if expr.function == "sign":
        curve = law.curves[0]
        size = _size(evaluate(expr.arguments[0], {**law.params, **curve.values, "t": curve.t}))
        return call("tanh", arguments[0] / Number(float(f"{1e-6 * size:.0e}")))
    return Call(expr.function, arguments)


def _size(values: np.ndarray) -> float:
    return float(f"{np.abs(np.nan_to_num(values)).max() or 1:.2g}")


def _imports(equation: Equation) -> str:
    calls = {n.function for rate in equation.rates for n in walk(rate) if isinstance(n, Call)}
    needed = [name for name in UNARY_FUNCTIONS if name in calls and name != "abs"]
    needed += [PI] if any(PI in names_in(rate) for rate in equation.rates) else []
    names = ", ".join(_NUMPY_NAMES.get(name, name) for name in needed)
    return f"from numpy import {names}\n" if needed else ""


def _wrapped(values: Iterable[float], indent: int) -> str:
    text = ", ".join(repr(float(value)) for value in values)
    margin = " " * indent
    return textwrap.fill(
        text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
