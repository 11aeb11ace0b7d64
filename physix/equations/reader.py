"""From the text of an equation to a checked `Equation`.

The text is put into plain notation and split into statements, and values such as `k = 4` are set
aside. The other statements are parsed, and then solved for the rate of each variable.
"""

import re
from collections.abc import Iterable, Mapping

from physix.equations.equation import Equation, rate_name
from physix.equations.inputs import check_input, separate_delays, with_delays
from physix.equations.notation import to_plain, with_primes
from physix.equations.ordering import in_listed_order
from physix.equations.parser import parse_statement
from physix.equations.printing import quoted
from physix.equations.scope import Scope
from physix.equations.solving import Statement, expand_definitions, solve, to_first_order
from physix.equations.tokens import looks_like_symbol
from physix.equations.tree import PI, TIME, Expr, Name
from physix.equations.units import si_value
from physix.errors import InputError

MAX_EQUATION_CHARS = 4_000
MAX_VARIABLES = 16

DIFFERENTIATED = re.compile(r"(?<![A-Za-z_])([A-Za-z]\w{0,100}+)('+)")
"""A name and its primes, as two groups: `x''`."""
_DEFINITION = re.compile(r"\s*([A-Za-z]\w*)(?:\(t\))?\s*=")  # `w =` or `F(t) =`
_INITIAL_CONDITION = re.compile(r"\s*\w+'*\s*\(\s*(?:t\s*=\s*)?0\s*\)\s*=")  # `x'(0) =`

_CONNECTIVE = r"(?:where|with|and)\b"
_NEXT_IS_EQUATION = r"(?=\s*[\w'()/^]+\s*=)"
# Punctuation, or the `where` of `where k = 4`. The first lookahead only speeds up the search.
_SEPARATOR = re.compile(rf"(?=[;,\nwa])(?:[;,\n]|\b{_CONNECTIVE}:?{_NEXT_IS_EQUATION})")
_SPACES = re.compile(r"[ \t][ \t]+")
_BRACKETED_VALUES = re.compile(rf"\s\(\s*(?:{_CONNECTIVE})?\s*(\w+\s*=[^()]*)\)")  # (with k = 4)
# An equation's number, such as `(2)`: before a statement, after it, or alone.
_LABEL = re.compile(r"^\(\d\)\s+(?=[A-Za-z])|(?<=[\w')|])\s+\(\d\)$|^\(\d\)$")
# The `F =` of `F = m x'' = -k x`.
_NAMED_SIDE = re.compile(r"^(?:a|F)(?:_?[xyz]|_net)?\s*=\s*(?=[A-Za-z][^=]*(?:''|/\s*dt)[^=]*=)")
# The end of `y'' = -9.81m/s^2`. These are units even without a space, and on the right of a law.
_RATE_UNIT = re.compile(r"(?P<value>=\s*[-+]?[\d.]+)\s*(?P<unit>(?:m|rad)/s(?:\^2|\^\(2\))?)$")
# A left side that may be a derivative: `a_y =`, `dx =`, `xdot =`, or one with a sign, as `y'' =`.
_MAY_BE_A_LAW = re.compile(r"(?:a_?\w?|[dv]\w+|.*(?:dot|dt|[^\w\s]\S*))\s*=")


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
    texts, stated = _statements_and_values(text, listed)
    return _read(
        texts,
        stated,
        params,
        listed=listed,
        variables=listed or _differentiated(texts),
        inputs=list(inputs),
        outputs=[],
        needs_a_law=True,
    )


def read_model(
    text: str,
    measured: Iterable[str],
    inputs: Iterable[str] = (),
    params: Mapping[str, float] | None = None,
    needs_a_law: bool = True,
) -> Equation:
    """Read `text` as a model of the `measured` columns, each given by a law or by a formula.

    A variable that has a law and is not measured is a hidden state. If `needs_a_law` is false,
    the text may consist of formulas alone.
    """
    columns = list(measured)
    inputs = list(inputs)
    texts, stated = _statements_and_values(text, columns)
    scope = Scope(columns + inputs, valued=_valued(stated, params), defined=())

    def resolved(spelling: str) -> str:
        """The variable that is meant: x for `cx'`."""
        return scope.resolve(spelling, beside_operator=False)[-1].rstrip("'")

    differentiated = [resolved(f"{name}'") for name in _differentiated(texts)]
    defined = [resolved(name) for name in _defined(texts)]
    outputs = [name for name in columns if name in defined and name not in differentiated]
    listed = [name for name in columns if name not in outputs]
    # A lone `v` is taken for the rate of another variable, unless there is no other.
    states = listed + [x for x in differentiated if x != "v" and x not in inputs]
    return _read(
        texts,
        stated,
        params,
        listed=listed,
        variables=list(dict.fromkeys(states or differentiated)),
        inputs=inputs,
        outputs=outputs,
        needs_a_law=needs_a_law or not outputs,
    )


def check_length(text: str, limit: int, what: str) -> None:
    if len(text) > limit:
        raise InputError(f"The {what} is too long: {len(text):,} characters, limit {limit:,}.")


# From text to statements.


def _statements_and_values(text: str, listed: list[str]) -> tuple[list[str], dict[str, float]]:
    """Laws and definitions with primes for derivatives, and the values stated beside them."""
    if not isinstance(text, str):
        raise InputError(f"An equation is text, such as \"x'' = -k*x\", not {type(text).__name__}.")
    check_length(text, MAX_EQUATION_CHARS, "equation")
    statements = _with_accelerations(split_statements(text), listed)
    statements, stated = separate_values(statements)
    distinct = dict.fromkeys(map(with_primes, statements))
    statements = [statement for statement in distinct if not _INITIAL_CONDITION.match(statement)]
    for statement in statements:
        if "=" not in statement:
            raise InputError(
                f"{quoted(statement)} is not an equation. Write it like d2x/dt2 = -k*x, "
                "with a point for decimals."
            )
    return statements, stated


def split_statements(text: str) -> list[str]:
    """The equations, definitions and values in `text`, in plain notation."""
    text = to_plain(_SPACES.sub(" ", text)).replace("==", "=").replace(":=", "=")
    if "(" in text:
        text = _BRACKETED_VALUES.sub(r"; \1", text)
    statements = [piece.strip().removesuffix(".").strip() for piece in _split_at_separators(text)]
    if "(1)" in text:
        statements = _without_labels(statements)
    if "/s" in text:
        statements = [_with_rate_unit_apart(statement) for statement in statements]
    return [_NAMED_SIDE.sub("", s) if s.count("=") > 1 else s for s in statements if s]


def _split_at_separators(text: str) -> list[str]:
    """A separator inside brackets does not count, nor does a line break inside a formula."""
    pieces = []
    piece_start = 0
    counted_to = 0
    depth = 0
    for separator in _SEPARATOR.finditer(text):
        position = separator.start()
        passed = text[counted_to:position]
        depth += passed.count("(") + passed.count("[") - passed.count(")") - passed.count("]")
        counted_to = position
        if depth > 0 or (separator[0] == "\n" and _continues(text, position)):
            continue
        pieces.append(text[piece_start:position])
        piece_start = separator.end()
    pieces.append(text[piece_start:])
    return pieces


def _continues(text: str, newline: int) -> bool:
    """Whether the line break at the index `newline` falls inside one long formula."""
    following = text[newline:].lstrip().partition("\n")[0]
    if following.startswith(tuple("+-*/")) and "=" not in following:
        return True
    return text[:newline].rstrip().endswith(tuple("+-*/="))


def _without_labels(statements: list[str]) -> list[str]:
    """Drop numbers in brackets if they count up from (1). Otherwise they may be factors."""
    labels = [found[0].strip() for found in map(_LABEL.search, statements) if found]
    if labels != [f"({n})" for n in range(1, len(labels) + 1)]:
        return statements
    return [_LABEL.sub("", statement, count=1) for statement in statements]


def _with_rate_unit_apart(statement: str) -> str:
    """Drop a unit such as m/s^2 from a law, and put a space before it in a value.

    A value keeps its unit, which may be what shows that the `50 cm` beside it means 0.5.
    """
    if _MAY_BE_A_LAW.match(statement):
        return _RATE_UNIT.sub(r"\g<value>", statement)
    return _RATE_UNIT.sub(r"\g<value> \g<unit>", statement)


def _with_accelerations(statements: list[str], variables: list[str]) -> list[str]:
    """Where nothing is differentiated, rewrite `a = -k*x` and `a_x = -k*x` as laws for `x''`."""
    if "'" in with_primes("; ".join(statements)):
        return statements
    positions = [x for x in variables if rate_name(x, variables) in variables]
    position_of = {f"{prefix}{x}": x for x in positions for prefix in ("a", "a_", "dd", "d2")}
    if len(positions) == 1:
        position_of["a"] = positions[0]
    rewritten = []
    for statement in statements:
        left, equals, right = statement.partition("=")
        if left.strip() in position_of:
            left = f"{position_of[left.strip()]}'' "
        rewritten.append(left + equals + right)
    return rewritten


def separate_values(statements: list[str]) -> tuple[list[str], dict[str, float]]:
    """The statements that are not of the kind `k = 4`, and the values of those that are."""
    others = []
    values: dict[str, float] = {}
    for statement in statements:
        left, _, right = statement.partition("=")
        name = left.strip()
        # `xdot = 2` and `dx_dt = 2` are laws.
        is_constant = name.isidentifier() and not name.endswith(("dot", "dt", "dt2"))
        value = si_value(right) if is_constant else None
        if value is None:
            others.append(statement)
        else:
            add_value(values, name, value)
    return others, values


def add_value(values: dict[str, float], name: str, value: float) -> None:
    """Raises `InputError` if `values` already holds another value for `name`."""
    if values.setdefault(name, value) != value:
        raise InputError(f"'{name}' is given two different values. Keep one.")


# From statements to an equation.


def _read(
    texts: list[str],
    stated: dict[str, float],
    params: Mapping[str, float] | None,
    *,
    listed: list[str],
    variables: list[str],
    inputs: list[str],
    outputs: list[str],
    needs_a_law: bool,
) -> Equation:
    """Parse and solve the statements. The `listed` variables must each have a law."""
    texts, delays = separate_delays(texts, inputs)
    scope = _scope(texts, variables, _valued(stated, params), measured=inputs + outputs)
    statements = [Statement(*parse_statement(text, scope), text) for text in texts]
    for name in inputs:
        check_input(name, statements, stated)

    laws, definitions = expand_definitions(statements, variables, needs_a_law)
    laws, rates_of_positions = to_first_order(laws, variables)
    rates = solve(laws) | rates_of_positions
    for name in outputs:
        if name not in definitions:  # As in `x = x`, which says nothing.
            raise InputError(f"There is no equation for {name}. Give its rate, or a formula.")
    formulas = {name: _output_formula(definitions[name], rates) for name in outputs}
    _check_variables(rates)

    equation = Equation(tuple(rates), tuple(rates.values()), stated=stated, outputs=formulas)
    equation = in_listed_order(equation, listed).driven_by(inputs)
    return with_delays(equation, delays, inputs) if delays else equation


def _valued(stated: Mapping[str, float], params: Mapping[str, float] | None) -> list[str]:
    return [*stated, *map(str, params or ())]


def _differentiated(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(name for name, _ in DIFFERENTIATED.findall(" ".join(texts))))


def _defined(texts: list[str]) -> list[str]:
    return [found[1] for found in map(_DEFINITION.match, texts) if found]


def _scope(texts: list[str], variables: list[str], valued: list[str], measured: list[str]) -> Scope:
    # For speed, search each statement only as far as its last prime.
    derivatives = DIFFERENTIATED.findall(" ".join([t[: t.rfind("'") + 1] for t in texts]))
    rates = []
    unlisted = []
    for name, primes in derivatives:
        if name not in variables:
            unlisted.append(name)
        elif primes != "'":
            rates.append(rate_name(name, variables))

    defined = _defined(texts)
    if not derivatives:  # Then `dx = -x` is the law itself.
        defined = [name for name in defined if name.lstrip("d2") not in variables]
    if unlisted:
        # These are new variables, but for a lone v' and for products such as c_1x'.
        products = {constant + x for constant in valued for x in variables}
        defined += [x for x in unlisted if looks_like_symbol(x) and x != "v" and x not in products]
    return Scope(list(dict.fromkeys(variables + rates + measured)), valued, defined)


def _output_formula(definition: Statement, rates: Mapping[str, Expr]) -> Expr:
    """The right side of `I = C*V'`, with each derivative replaced by its law."""
    derivatives = {}
    for name, rate in rates.items():
        derivatives[f"{name}'"] = rate
        if isinstance(rate, Name) and rate.name in rates:
            derivatives[f"{name}''"] = rates[rate.name]
    formula = definition.substitute(derivatives)
    if formula.derivatives:
        raise InputError(f"{quoted(formula.text)} uses {formula.derivatives[0]}, which has no law.")
    return formula.right


def _check_variables(rates: Mapping[str, Expr]) -> None:
    reserved = rates.keys() & {TIME, PI}
    if reserved:
        raise InputError(f"'{min(reserved)}' cannot be a variable. Choose another name.")
    if len(rates) > MAX_VARIABLES:
        raise InputError(f"The law has {len(rates)} variables. The limit is {MAX_VARIABLES}.")
