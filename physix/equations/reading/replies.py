"""From a player's reply to the proposal in it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.limits import MAX_EQUATION_CHARS, MAX_REPLY_CHARS, check_length
from physix.equations.reading.loose_json import CUT, json_objects
from physix.equations.reading.notation import to_plain
from physix.equations.reading.parser import quoted
from physix.equations.reading.prose import equations_in
from physix.equations.reading.reader import separate_values
from physix.equations.reading.statements import read_quantity, split_statements
from physix.equations.tree import PI
from physix.errors import InputError

REPLY_EXAMPLE = '{"equation": "d2x/dt2 = -k*x", "params": {"k": 1.0}, "rationale": "..."}'

_TAGS = "think|thinking|thought|reasoning"
_THOUGHT_END = re.compile(rf"</(?:{_TAGS})>|\[/THINK\]", re.IGNORECASE)
_THOUGHT_START = re.compile(rf"<(?:{_TAGS})>|\[THINK\]", re.IGNORECASE)

_MARKUP = re.compile(r"</?(?:answer|equation)>|<\|\w+\|>")

_EQUATION_KEY = re.compile(
    r"(proposed|differential|final)?(equations?(ofmotion)?|eqn?s?|odes?|law)"
)
_PARAMS_KEY = re.compile(r"param(eter)?s?(values)?|constants|coefficients")
_RATIONALE_KEY = re.compile(r"rationale|reason(ing)?|explanation|justification")
_EXPERIMENT_KEY = re.compile(r"(next)?experiment")
_FINAL_KEY = re.compile(r"(is)?final")
_NO_VALUE = {"", "null", "none", "?", "unknown", "tbd", "..."}
_ARITHMETIC = re.compile(r"[\w\s.+\-*/^()]+")
# A number with a unit that was not understood, a range such as 3-5, or an overflow.
_NOT_ARITHMETIC = re.compile(r"[-\d.]+(\s+(?!pi)[A-Za-z]|\s*-\s*[\d.]+$|[eE][-+]?\d+$)")
_IDENTIFIER = re.compile(r"(?<![\w.])(?:[\d.]+(?:[eE][-+]?\d+)?)?([A-Za-z]\w*)?")


@dataclass(frozen=True)
class Proposal:
    equation: str
    """In plain notation, not yet checked against any variables."""
    params: dict[str, float] = field(default_factory=dict)
    rationale: str = ""
    experiment: dict[str, float] | None = field(default=None, repr=False)
    """Under experiment rules, the start that the player wants measured next."""
    final: bool = field(default=False, repr=False)
    """Under experiment rules, whether the player stands by this law."""


def parse_reply(text: str) -> Proposal:
    """Find the proposal in a model's reply or a typed equation. The last JSON answer counts."""
    if not isinstance(text, str):
        raise InputError(f"A reply is text, not {type(text).__name__}.")
    check_length(text, MAX_REPLY_CHARS, "reply")
    answer = _after_thinking(text)
    objects = [inner for outer in json_objects(answer) for inner in _nested(outer)]
    for index, candidate in reversed(list(enumerate(objects))):
        if (equation := _field(candidate, _EQUATION_KEY)) is not None:
            # The constants may also be in an object around this one, or after it.
            params = next(filter(None, (_field(o, _PARAMS_KEY) for o in objects[index:])), None)
            rationale = _field(candidate, _RATIONALE_KEY)
            proposal = _proposal(
                _as_statements(equation),
                _loose_numbers(candidate) | _as_params(params),
                rationale.removesuffix(CUT) if isinstance(rationale, str) else "",
            )
            return _with_requests(proposal, objects[index:])
    if objects and answer.lstrip().startswith(("{", "```json")):
        raise InputError(f'The JSON has no "equation" field. Reply like {REPLY_EXAMPLE}')
    return _proposal(equations_in(answer), _as_params(objects[-1]) if objects else {}, "")


def _with_requests(proposal: Proposal, objects: list[dict[str, Any]]) -> Proposal:
    """A start that is no number becomes NaN, which only experiment rules have cause to refuse."""
    asked = next(filter(None, (_field(o, _EXPERIMENT_KEY) for o in objects)), None)
    texts = {_plain_or_as_is(x): _plain_or_as_is(v) for x, v in _as_params(asked).items()}
    start = {x: math.nan if (v := read_quantity(text)) is None else v for x, text in texts.items()}
    final = any(str(_field(o, _FINAL_KEY)).lower() in ("true", "yes", "1") for o in objects)
    return replace(proposal, experiment=start or None, final=final)


def _after_thinking(text: str) -> str:
    answer, *unfinished = _THOUGHT_START.split(_THOUGHT_END.split(_MARKUP.sub("", text))[-1])
    if answer.strip():
        return answer
    if unfinished or text.strip():
        raise InputError("The reply holds thinking but no answer. Think less, then give the JSON.")
    raise InputError(f"The reply is empty. Reply like {REPLY_EXAMPLE}")


def _nested(value: Any) -> Iterator[dict[str, Any]]:
    """Every object within `value`, innermost first."""
    children = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    )
    for child in children:
        yield from _nested(child)
    if isinstance(value, dict):
        yield value


def _field(fields: dict[str, Any], key: re.Pattern[str]) -> Any:
    matches = (v for k, v in fields.items() if key.fullmatch(re.sub(r"[\W_]", "", k.lower())))
    return next(matches, None)


def _as_statements(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_as_statements, value))
    if isinstance(value, dict):
        texts = {key: _as_statements(item) for key, item in value.items()}
        return "; ".join(text if "=" in text else f"{key} = {text}" for key, text in texts.items())
    return str(value)


def _as_params(value: Any) -> dict[str, str]:
    """Names and the text of their values, from an object, a list or `k = 4, c = 0.3`."""
    if isinstance(value, str):
        pairs = (
            statement.partition("=") for statement in split_statements(value[:MAX_EQUATION_CHARS])
        )
        return {name.strip(): text for name, equals, text in pairs if equals}
    if isinstance(value, list):
        return {name: text for item in value for name, text in _as_params(item).items()}
    if not isinstance(value, dict):
        return {}
    if "name" in value and "value" in value:
        value = {str(value["name"]): value}
    return {name: _value_text(item) for name, item in value.items()}


def _value_text(value: Any) -> str:
    if isinstance(value, dict) and "value" in value:
        return f"{value['value']} {value.get('unit') or ''}".removesuffix(" null")
    return str(value)


def _loose_numbers(fields: dict[str, Any]) -> dict[str, str]:
    """Constants put beside the equation instead of inside `params`."""
    return {k: v for k, v in fields.items() if isinstance(v, str) and read_quantity(v) is not None}


def _proposal(equation: str, given: dict[str, str], rationale: str) -> Proposal:
    if CUT in equation:
        raise InputError("The reply was cut off inside the equation. Put it first, and be brief.")
    check_length(equation, MAX_EQUATION_CHARS, "equation")
    if "=" not in equation and "=" not in to_plain(equation):
        found = (
            f"{quoted(equation)} has no '='" if equation.strip() else "The reply holds no equation"
        )
        raise InputError(f"{found}. Reply like {REPLY_EXAMPLE}")
    statements, params = separate_values(split_statements(equation))
    formulas = {}
    for spelling, text in given.items():
        name, text = _plain_or_as_is(spelling), _plain_or_as_is(text)
        value = read_quantity(text)
        if value is None or not math.isfinite(value):
            formulas[name] = text
        elif params.setdefault(name, value) != value:
            raise InputError(f"'{name}' is given two different values. Keep one.")
    definitions = _definitions(statements, formulas, params)
    # `a = -9.81` looks like a value, and may be the law.
    laws = statements + definitions or split_statements(equation)
    return Proposal("; ".join(laws), params, rationale.strip())


def _plain_or_as_is(text: str) -> str:
    """A constant that the equation never uses may hold anything."""
    try:
        return to_plain(text[:MAX_EQUATION_CHARS])
    except InputError:
        return text


def _names(text: str) -> list[str]:
    return [name for name in _IDENTIFIER.findall(text) if name]


def _definitions(
    statements: list[str], formulas: dict[str, str], params: dict[str, float]
) -> list[str]:
    """A statement for each constant that is used and whose value is a formula, such as `2*pi`."""
    equation = " ".join(statements)
    needed = _names(equation)
    definitions: list[str] = []
    while needed:
        name = needed.pop()
        text = formulas.pop(name, "")
        if text.lower() in _NO_VALUE or name in params or _is_state(name, equation):
            continue
        if CUT in text:
            raise InputError(f"The reply was cut off inside the value of '{name}'. Be brief.")
        if not _is_formula(
            text, {*params, *formulas, *_names(equation), *_names(" ".join(definitions))}
        ):
            raise InputError(
                f"The constant '{name}' needs a plain finite number, not {quoted(text)}."
            )
        definitions.append(f"{name} = {text}")
        needed += _names(text)
    return definitions


def _is_state(name: str, equation: str) -> bool:
    """Models like to describe the variables among the constants."""
    x = re.escape(name[1:] if len(name) > 1 and name[0] in "vd" else name).removeprefix("_")
    pattern = rf"\b[vd]?{x}'|\bd\^?\(?2?\)?\s*[vd]?{x}(\(t\))?\s*/\s*dt"
    return name == "t" or re.search(pattern, equation) is not None


def _is_formula(text: str, known: set[str]) -> bool:
    unknown = set(_names(text)) - known - FUNCTIONS - {PI}
    return not unknown and bool(_ARITHMETIC.fullmatch(text)) and not _NOT_ARITHMETIC.match(text)
