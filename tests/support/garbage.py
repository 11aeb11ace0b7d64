"""Scraps that models and files are made of, and the readers that must survive them."""

from physix import parse_reply
from physix.equations.reader import read_equation
from tests.support.measured import measurements_of

PIECES = [
    *"1a (=\\{}\"'$*|-\n_^[]`;,\t°#:/.", "1e", "x' ", "x' = ", "x'' = -k*x",
    "k = 1 ", "dx/dt", "if ",
    '{"equation": "x\' = -x"}', "\\frac{", "\\boxed{", "\\[", "\\begin{align}", "<think>", "sorry ",
    "sin(", "H(t - ", "1.5", "1,", "θ", "²", "2024-01-02", "1:05", "Run 1", "(s)",
]  # fmt: skip
_ROWS = "".join(f"{i},{i * i}\n" for i in range(20))
READERS = {
    "reply": parse_reply,
    "equation": lambda text: read_equation(f"x' = {text}", ["x"]),
    "table": lambda text: measurements_of(f"{text}\nt,x\n{_ROWS}"),
}
