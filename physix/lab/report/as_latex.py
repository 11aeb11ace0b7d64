"""A finding's law, constants and starts as a LaTeX `align*` environment.

Where the runs differ, the values are those of the first run.
"""

from typing import NamedTuple

from physix.equations.equation import to_latex
from physix.equations.printing import symbol
from physix.lab.finding import Finding
from physix.wording import quoted, rounded


class _Statement(NamedTuple):
    latex: str
    """Such as `k = 9.81`."""
    unit: str = ""


def law_as_latex(finding: Finding, legend: str) -> str:
    """`legend` is a comment, which comes first."""
    statements = [_Statement(line) for line in to_latex(finding.law.equation)]
    statements += _constants(finding)
    statements += _starts(finding)

    lines = [legend, r"\begin{align*}"]
    for number, statement in enumerate(statements, 1):
        line = "  " + statement.latex.replace(" = ", " &= ", 1)
        if number < len(statements):
            line += r" \\"
        if statement.unit:
            # A unit may be any text, so it stands in a comment, on one line and with no quotes.
            line += f"  % {quoted(statement.unit)[1:-1]}"
        lines.append(line)
    lines.append(r"\end{align*}")
    return "\n".join(lines) + "\n"


def _constants(finding: Finding) -> list[_Statement]:
    """The derived quantities too."""
    first_run = finding.measurements.run_labels[0]
    statements = []
    for quantity in (*finding.constants, *finding.derived):
        if not quantity.run or quantity.run == first_run:
            value = _number(rounded(quantity.value, quantity.error))
            statements.append(_Statement(f"{symbol(quantity.name)} = {value}", quantity.unit))
    return statements


def _starts(finding: Finding) -> list[_Statement]:
    """The start of a rate, such as vx, is written with a dot over its variable."""
    law = finding.law
    time = _number(f"{finding.measurements.window.start:.10g}")
    variable_of_rate = {rate: variable for variable, rate in law.equation.rate_of.items()}
    statements = []
    for name, value in law.initial.items():
        left = symbol(variable_of_rate[name], dots=1) if name in variable_of_rate else symbol(name)
        statements.append(_Statement(f"{left}({time}) = {_number(rounded(value, None))}"))
    return statements


def _number(text: str) -> str:
    r"""`(1.2 ± 0.1)e-05` becomes `(1.2 \pm 0.1) \times 10^{-5}`."""
    mantissa, _, exponent = text.replace("±", r"\pm").partition("e")
    if not exponent:
        return mantissa
    return rf"{mantissa} \times 10^{{{int(exponent)}}}"
