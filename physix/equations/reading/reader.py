"""From the text of an equation to a checked `Equation`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from numbers import Real

from physix.equations.equation import Equation, rate_name
from physix.equations.printing import to_text
from physix.equations.reading.derivatives import with_primes
from physix.equations.reading.limits import MAX_EQUATION_CHARS, MAX_VARIABLES, check_length
from physix.equations.reading.parser import parse_statement
from physix.equations.reading.solving import Statement, solve
from physix.equations.reading.statements import split_statements, stated_value
from physix.equations.reading.tokens import quoted
from physix.equations.reading.vocabulary import Vocabulary, looks_like_symbol
from physix.equations.tree import PI, TIME, Expr, Name, names_in
from physix.errors import InputError

DIFFERENTIATED = re.compile(r"(?<![A-Za-z_])([A-Za-z]\w*+)('+)")
_DEFINED = re.compile(r"\s*([A-Za-z]\w*)(?:\(t\))?\s*=")
_INITIAL_CONDITION = re.compile(r"\s*\w+'*\s*\(\s*(?:t\s*=\s*)?0\s*\)\s*=")


def read_equation(
    text: str,
    variables: Iterable[str] | None = None,
    params: Mapping[str, float] | None = None,
    inputs: Iterable[str] = (),
) -> Equation:
    """Read `text` as a law for `variables`, or for whatever it differentiates.

    The result's variables begin with `variables`; any others, such as the rate of a second-order
    law, follow. Constants need no values, but the names in `params` settle spellings like `kx`.
    """
    listed = list(variables or ())
    texts, stated = _statements(text, listed)
    names = listed or _differentiated(texts)
    return _read(texts, stated, listed, names, params, list(inputs), [])


def read_model(
    text: str,
    measured: Iterable[str],
    inputs: Iterable[str] = (),
    params: Mapping[str, float] | None = None,
) -> Equation:
    """Read `text` as an account of the `measured` columns, each by a law or by a formula.

    A variable that has a law and is not measured is hidden.
    """
    columns, inputs = list(measured), list(inputs)
    texts, stated = _statements(text, columns)
    known = Vocabulary(columns + inputs, [*stated, *map(str, params or ())], ())

    def meant(spelling: str) -> str:
        return known.resolve(spelling, beside_operator=False)[-1].rstrip("'")

    moving = [meant(f"{name}'") for name in _differentiated(texts)]
    defined = [meant(found[1]) for text in texts if (found := _DEFINED.match(text))]
    outputs = [name for name in columns if name in defined and name not in moving]
    listed = [name for name in columns if name not in outputs]
    names = dict.fromkeys([*listed, *(x for x in moving if x not in ("v", *inputs))] or moving)
    return _read(texts, stated, listed, list(names), params, inputs, outputs)


def _statements(text: str, listed: list[str]) -> tuple[list[str], dict[str, float]]:
    """Laws and definitions with primes for derivatives, and the values stated beside them."""
    if not isinstance(text, str):
        raise InputError(f"An equation is text, such as \"x'' = -k*x\", not {type(text).__name__}.")
    check_length(text, MAX_EQUATION_CHARS, "equation")
    texts, stated = separate_values(_with_accelerations(split_statements(text), listed))
    texts = [t for t in dict.fromkeys(map(with_primes, texts)) if not _INITIAL_CONDITION.match(t)]
    if fragment := next((t for t in texts if "=" not in t), None):
        raise InputError(
            f"{quoted(fragment)} is not an equation. Write it like d2x/dt2 = -k*x, "
            "with a point for decimals."
        )
    return texts, stated


def _differentiated(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(x for x, _ in DIFFERENTIATED.findall(" ".join(texts))))


def _read(
    texts: list[str],
    stated: dict[str, float],
    listed: list[str],
    names: list[str],
    params: Mapping[str, float] | None,
    inputs: list[str],
    outputs: list[str],
) -> Equation:
    vocabulary = _vocabulary(texts, names, [*stated, *map(str, params or ())], inputs + outputs)
    statements = [Statement(*parse_statement(t, vocabulary), t) for t in texts]
    for name in inputs:
        _check_input(name, statements, stated)
    laws, definitions = _expand_definitions(statements, names)
    laws, positions = _first_order(laws, names)
    solved = solve(laws) | positions
    formulas = {name: _of_the_state(definitions[name], solved) for name in outputs}
    return _assemble(solved, listed, stated, formulas).driven_by(inputs)


def _check_input(name: str, statements: list[Statement], stated: Mapping[str, float]) -> None:
    if name in stated or any(statement.subject == name for statement in statements):
        raise InputError(f"'{name}' is a measured input, so it takes no value or formula.")
    if any(used.rstrip("'") == name for s in statements for used in s.derivatives):
        raise InputError(f"'{name}' is a measured input: it has no law, and no rate to use.")


def _of_the_state(definition: Statement, solved: Mapping[str, Expr]) -> Expr:
    """The right side of `I = C*V'`, with each derivative replaced by its law."""
    rates = {f"{x}'": rate for x, rate in solved.items()}
    rates |= {
        f"{x}''": solved[rate.name]
        for x, rate in solved.items()
        if isinstance(rate, Name) and rate.name in solved
    }
    formula = definition.substitute(rates)
    if formula.derivatives:
        raise InputError(f"{quoted(formula.text)} uses {formula.derivatives[0]}, which has no law.")
    return formula.right


def _with_accelerations(statements: list[str], variables: list[str]) -> list[str]:
    """Where nothing is differentiated, `a = -k*x` and `a_x = -k*x` are laws for `x''`."""
    if "'" in with_primes("; ".join(statements)):
        return statements
    positions = [x for x in variables if rate_name(x, variables) in variables]
    spelled = {f"{prefix}{x}": x for x in positions for prefix in ("a", "a_", "dd", "d2")}
    if len(positions) == 1:
        spelled["a"] = positions[0]
    sides = (statement.partition("=") for statement in statements)
    return [
        (f"{spelled[left.strip()]}'' " if left.strip() in spelled else left) + equals + right
        for left, equals, right in sides
    ]


def separate_values(statements: list[str]) -> tuple[list[str], dict[str, float]]:
    """The statements that are not of the kind `k = 4`, and the values of those that are."""
    others = []
    values: dict[str, float] = {}
    for statement in statements:
        if (found := stated_value(statement)) is None:
            others.append(statement)
        elif values.setdefault(*found) != found[1]:
            raise InputError(f"'{found[0]}' is given two different values. Keep one.")
    return others, values


def constant_values(equation: Equation, params: Mapping[str, float] | None) -> dict[str, float]:
    """A finite value for each constant, from `params` or else from beside the equation."""
    given = {**equation.stated, **(params or {})}
    for name in equation.constants:
        if name not in given:
            sides = (*equation.rates, *equation.outputs.values())
            side = to_text(next(side for side in sides if name in names_in(side)))
            raise InputError(
                f"Unknown name '{name}' in {quoted(side)}. Give it a value in params, "
                f"or use one of: {', '.join((TIME, *equation.variables, *equation.inputs))}."
            )
        if not _is_finite(given[name]):
            raise InputError(f"The constant '{name}' needs a finite number as its value.")
    return {name: float(given[name]) for name in equation.constants}


def _is_finite(value: object) -> bool:
    try:
        return isinstance(value, (float, Real)) and math.isfinite(value)
    except OverflowError:
        return False


def _vocabulary(
    texts: list[str], variables: list[str], valued: list[str], measured: list[str]
) -> Vocabulary:
    # No derivative lies past the last prime.
    differentiated = DIFFERENTIATED.findall(" ".join([t[: t.rfind("'") + 1] for t in texts]))
    rates = [
        rate_name(x, variables) for x, primes in differentiated if x in variables and primes != "'"
    ]
    defined = [found[1] for text in texts if (found := _DEFINED.match(text))]
    if not differentiated:  # Then `dx = -x` is the law itself.
        defined = [name for name in defined if name.lstrip("d2") not in variables]
    if unlisted := [x for x, _ in differentiated if x not in variables]:
        no_variables = {"v", *(constant + x for constant in valued for x in variables)}  # c_1x'
        defined += [x for x in unlisted if looks_like_symbol(x) and x not in no_variables]
    return Vocabulary(list(dict.fromkeys(variables + rates + measured)), valued, defined)


def _expand_definitions(
    statements: list[Statement], variables: Sequence[str]
) -> tuple[list[Statement], dict[str, Statement]]:
    """The differential equations and the helpers, such as `w = sqrt(k/m)`, filled into both."""
    if statements and all(statement.is_solved for statement in statements):
        return statements, {}
    differentiated = {name.rstrip("'") for s in statements for name in s.derivatives}
    state = {*variables, *differentiated, TIME, PI}
    pending = [s for s in statements if s.left != s.right]
    laws: list[Statement] = []
    defined: dict[str, Statement] = {}
    while pending:
        statement, *pending = pending
        name = statement.subject
        if name is None or name.endswith("'") or name in state:
            laws.append(statement)
            continue
        if name in statement.right_names:
            raise InputError(f"'{name}' is defined in terms of itself. Give it a number.")
        if name in defined:
            raise InputError(f"'{name}' is defined twice. Keep one definition.")
        definition = {name: statement.right}
        defined = {n: s.substitute(definition) for n, s in defined.items()} | {name: statement}
        laws = [law.substitute(definition) for law in laws]
        pending = [s if s.left == statement.left else s.substitute(definition) for s in pending]

    algebraic = next((law for law in laws if not law.derivatives), None)
    if algebraic or not laws:
        x = variables[0] if variables else "x"
        subject = f"{quoted(algebraic.text)} has no" if algebraic else "There is no"
        raise InputError(
            f"{subject} derivative. Give the law of motion, not its solution: "
            f"d{x}/dt = ... or d2{x}/dt2 = ..."
        )
    return laws, defined


def _first_order(
    statements: list[Statement], variables: Sequence[str]
) -> tuple[list[Statement], dict[str, Expr]]:
    """Rewrite `x''` as `vx'`. Also gives the rates that this implies: `{"x": vx}`."""
    unknowns = [statement.derivatives for statement in statements]
    seen = dict.fromkeys(chain.from_iterable(unknowns))
    if not any(name.endswith("''") or name[0] in "vd" for name in seen):
        return statements, {}
    if high := next((name for name in seen if name.endswith("'''")), None):
        raise InputError(f"{high} is above second order. Write the law as a first-order set.")
    positions = [name[:-2] for name in seen if name.endswith("''")]
    # Beside an equation for vx, x' needs none of its own.
    positions += [
        x
        for x in variables
        if f"{rate_name(x, variables)}'" in seen
        and not any(u[0] == f"{x}'" for u in unknowns if len(u) == 1)
    ]
    rates = {x: rate_name(x, variables) for x in positions}
    if not rates:
        return statements, {}
    replacements: dict[str, Expr] = {}
    for x, rate in rates.items():
        replacements |= {f"{x}'": Name(rate), f"{x}''": Name(f"{rate}'")}
    kept = []
    for statement in statements:
        reduced = statement.substitute(replacements)
        if reduced.derivatives:
            kept.append(reduced)
        elif reduced.left != reduced.right:
            x = statement.derivatives[0][:-1]
            raise InputError(
                f"There are two equations for {x}: {quoted(statement.text)} contradicts "
                f"d{x}/dt = {rates[x]}. Give either the second-order law or the first-order pair."
            )
    return kept, {x: Name(rate) for x, rate in rates.items()}


def _assemble(
    solved: dict[str, Expr], listed: list[str], stated: dict[str, float], outputs: dict[str, Expr]
) -> Equation:
    if reserved := solved.keys() & {TIME, PI}:
        raise InputError(f"'{min(reserved)}' cannot be a variable. Choose another name.")
    if len(solved) > MAX_VARIABLES:
        raise InputError(f"The law has {len(solved)} variables. The limit is {MAX_VARIABLES}.")
    equation = Equation(tuple(solved), tuple(solved.values()), stated, (), outputs)
    if [*solved] == listed:
        return equation
    # In `theta' = omega; omega' = ...`, omega is the listed dtheta under another name.
    aliases = {
        rate: proper
        for x, rate in equation.rate_of.items()
        if rate not in listed
        and (proper := rate_name(x, listed)) in listed
        and proper not in solved
    }
    if aliases:
        equation = equation.rename(aliases)
        solved = dict(equation.items())
    unlisted = [name for name in solved if name not in listed]
    if missing := [name for name in listed if name not in solved]:
        strangers = ", ".join(x for x in unlisted if x not in equation.derivatives)
        raise InputError(
            f"This problem has no variable {strangers}. "
            * bool(strangers)
            + f"There is no equation for {', '.join(missing)}. The variables are "
            f"{', '.join(listed)}, and each needs one; a second-order equation covers a position "
            "and its rate."
        )
    if not listed:
        unlisted = _positions_before_rates(equation)
    order = (*listed, *unlisted)
    return Equation(order, tuple(solved[name] for name in order), stated, (), equation.outputs)


def _positions_before_rates(equation: Equation) -> list[str]:
    position_of = {rate: x for x, rate in equation.rate_of.items()}
    pairs = ((position_of.get(name, name), name) for name in equation.variables)
    return list(dict.fromkeys(name for pair in pairs for name in pair))
