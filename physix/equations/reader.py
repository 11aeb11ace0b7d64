"""From the text of an equation to a checked `Equation`.

`statements.py` splits the text, and sets aside values such as `k = 4`. The other statements are
parsed here, and then solved for the rate of each variable.
"""

import re
from collections.abc import Iterable, Mapping

from physix.equations.equation import Equation, rate_name
from physix.equations.inputs import check_input, separate_delays, with_delays
from physix.equations.ordering import in_listed_order
from physix.equations.parser import parse_statement
from physix.equations.printing import quoted
from physix.equations.scope import Scope
from physix.equations.solving import Statement, expand_definitions, solve, to_first_order
from physix.equations.statements import statements_and_values
from physix.equations.tokens import looks_like_symbol
from physix.equations.tree import PI, TIME, Expr, Name
from physix.errors import InputError

MAX_VARIABLES = 16

DIFFERENTIATED = re.compile(r"(?<![A-Za-z_])([A-Za-z]\w{0,100}+)('+)")
"""A name and its primes, as two groups: `x''`."""
_DEFINITION = re.compile(r"\s*([A-Za-z]\w*)(?:\(t\))?\s*=")  # `w =` or `F(t) =`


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
    texts, stated = statements_and_values(text, listed)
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
    texts, stated = statements_and_values(text, columns)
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
