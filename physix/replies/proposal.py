"""From a player's reply to the proposal in it.

The thinking is dropped, and each answer in JSON is replaced by a mark. A reply that is only JSON
is read from that. In any other, the marks and the formulas in the prose compete to be the law.
"""

import math
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from physix.equations.notation import to_plain
from physix.equations.printing import quoted
from physix.equations.statements import (
    MAX_EQUATION_CHARS,
    check_length,
    separate_values,
    split_statements,
)
from physix.equations.values import si_value
from physix.errors import InputError
from physix.replies.choice import chosen_law, passes_over_a_law
from physix.replies.constants import NO_VALUE, in_plain_notation, read_constants
from physix.replies.formulas import ANSWER, MAX_FORMULAS, Formula, formulas_in
from physix.replies.json_fields import (
    EQUATION_KEY,
    EXPERIMENT_KEY,
    FINAL_KEY,
    PARAMS_KEY,
    RATIONALE_KEY,
    JsonObject,
    as_params,
    as_statements,
    field_of,
    first_field_of,
    numeric_fields,
    objects_within,
)
from physix.replies.loose_json import CUT, json_objects
from physix.replies.stance import is_correction, only_connects
from physix.replies.thinking import split_thinking
from physix.replies.values import StatedValues

REPLY_EXAMPLE = '{"equation": "d2x/dt2 = -k*x", "params": {"k": 1.0}, "rationale": "..."}'

# Room for a long thinking block before the answer.
MAX_REPLY_CHARS = 200_000
MAX_PROSE_CHARS = 40_000

# `<answer>`, `</equation>`, and special tokens such as `<|im_end|>`.
_TAG = re.compile(r"</?(?:answer|equation)>|<\|\w+\|>")
# Prose that ends in its only answer, and has no formula before that.
_BARE_ANSWER = re.compile(rf"[^={ANSWER}]*{ANSWER}\d+[`\s]*")
_QUOTED_FIRST_KEY = re.compile(r"""\{\s*["'“]""")
# The end of the left side of a law: `' =` or `/dt2 =`.
_LAW_IN_PROSE = re.compile(r"('|/ ?dt\S*) ?=")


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
    in_doubt: bool = field(default=False, repr=False, compare=False)
    """Whether the reply holds another equation that its writer may have meant."""


class _Parts(NamedTuple):
    """A reply, split into JSON and prose."""

    objects: list[JsonObject]
    """All the objects, with inner ones before the one around them."""
    answers: list[int]
    """The indices of those that hold an equation."""
    prose: str
    """The rest of the text, with `ANSWER` and its index in place of each answer."""


def parse_reply(text: str) -> Proposal:
    """Find the proposal in a model's reply or a typed equation, as a careful reader would."""
    if not isinstance(text, str):
        raise InputError(f"A reply is text, not {type(text).__name__}.")
    check_length(text, MAX_REPLY_CHARS, "reply")
    reply = _without_thinking(text)
    parts = _split_json(reply)
    objects, answers, prose = parts
    if not answers:
        if objects and reply.lstrip().startswith(("{", "```json")) and "=" not in prose:
            raise InputError(f'The JSON has no "equation" field. Reply like {REPLY_EXAMPLE}')
        check_length(prose, MAX_PROSE_CHARS, "reply, which holds no JSON answer,")
    elif _BARE_ANSWER.fullmatch(prose) or _is_too_long_to_read(prose):
        return _from_json(objects[answers[-1] :])

    formulas = formulas_in(prose)
    law = chosen_law(formulas, StatedValues(formulas).numbers)
    answer = law[0].answer if law else None
    if answer is None:
        return _from_prose(parts, formulas, law)
    next_answer = next((index for index in answers if index > answer), None)
    return _with_corrections(_from_json(objects[answer:next_answer]), formulas, law[0])


def experiment_alone(text: str) -> dict[str, float] | None:
    """The start that a reply asks for, if it proposes no law."""
    parts = _split_json(_without_thinking(text[:MAX_REPLY_CHARS]))
    for fields in parts.objects:
        if str(field_of(fields, EQUATION_KEY)).lower() not in NO_VALUE:
            return None
    if _LAW_IN_PROSE.search(parts.prose):
        return None
    return _experiment_in(parts.objects)


def _without_thinking(text: str) -> str:
    _, answer = split_thinking(text)
    # The reply may not bring the control character with which `_split_json` marks answers.
    answer = _TAG.sub("", answer).replace(ANSWER, " ")
    if answer.strip():
        return answer
    if text.strip():
        raise InputError("The reply holds thinking but no answer. Think less, then give the JSON.")
    raise InputError(f"The reply is empty. Reply like {REPLY_EXAMPLE}")


def _split_json(reply: str) -> _Parts:
    objects: list[JsonObject] = []
    answers: list[int] = []
    prose = ""
    position = 0
    for outermost, start, end in json_objects(reply):
        answer = None
        for fields in objects_within(outermost):
            if field_of(fields, EQUATION_KEY) is not None:
                answer = len(objects)
            objects.append(fields)
        # With no equation and no quotes it may be LaTeX, as in \text{Answer: }, so it stays.
        if answer is None and not _QUOTED_FIRST_KEY.match(reply[start:end]):
            continue
        prose += reply[position:start]
        position = end
        if answer is not None:
            answers.append(answer)
            prose += f"{ANSWER}{answer} "
    return _Parts(objects, answers, prose + reply[position:])


def _is_too_long_to_read(prose: str) -> bool:
    """Whether the prose around an answer in JSON is beyond the limits, and so is ignored."""
    if len(prose) > MAX_PROSE_CHARS:
        return True
    formula_count = prose.count("=") + prose.count("≈") + prose.count(ANSWER)
    return formula_count > MAX_FORMULAS // 2


def _from_json(objects: list[JsonObject]) -> Proposal:
    """The first object holds the equation. Other fields may be in one around it, or after it."""
    answer = objects[0]
    rationale = field_of(answer, RATIONALE_KEY)
    proposal = _proposal(
        equation=as_statements(field_of(answer, EQUATION_KEY)),
        given=numeric_fields(answer) | as_params(first_field_of(objects, PARAMS_KEY)),
        rationale=rationale.removesuffix(CUT) if isinstance(rationale, str) else "",
    )
    return _with_requests(proposal, objects)


def _from_prose(parts: _Parts, formulas: list[Formula], law: list[Formula]) -> Proposal:
    """`law` holds those of `formulas` that were chosen."""
    objects, answers, _ = parts
    # A law in prose may count on constants that are given in JSON.
    if objects and not answers:
        given = as_params(objects[-1])
    else:
        given = as_params(first_field_of(objects, PARAMS_KEY))

    # Text with no words is a typed model, in which every formula is meant.
    has_no_words = all(only_connects(formula.lead) for formula in formulas)
    definitions, quantities = StatedValues(formulas, law).for_law(keep_unused=has_no_words)
    if law:
        statements = [formula.text for formula in law] + definitions
        given |= quantities
    else:
        statements = [formula.text for formula in formulas]

    proposal = _proposal("\n".join(statements), given, rationale="")
    proposal = replace(proposal, in_doubt=passes_over_a_law(formulas, law))
    return _with_requests(proposal, objects[answers[-1] :] if answers else objects)


def _proposal(equation: str, given: dict[str, str], rationale: str) -> Proposal:
    """`given` holds the text of each constant's value."""
    if CUT in equation:
        raise InputError("The reply was cut off inside the equation. Put it first, and be brief.")
    check_length(equation, MAX_EQUATION_CHARS, "equation")
    if not equation.strip():
        raise InputError(f"The reply holds no equation. Reply like {REPLY_EXAMPLE}")
    if "=" not in equation and "=" not in to_plain(equation):
        raise InputError(f"{quoted(equation)} has no '='. Reply like {REPLY_EXAMPLE}")

    statements, stated = separate_values(split_statements(equation))
    params, definitions = read_constants(given, " ".join(statements), stated)
    statements += definitions
    if not statements:  # `a = -9.81` looks like a value, and may be the law.
        statements = split_statements(equation)
    return Proposal("; ".join(statements), params, rationale.strip())


def _with_corrections(proposal: Proposal, formulas: list[Formula], answer: Formula) -> Proposal:
    """Apply the values that words after the JSON correct, as in "Sorry, k should be 5"."""
    passages = {f.passage for f in formulas if f.passage > answer.passage and is_correction(f.lead)}
    numbers = StatedValues([f for f in formulas if f.passage in passages]).numbers
    corrected = {name: value for name, value in numbers.items() if name in proposal.params}
    return replace(proposal, params=proposal.params | corrected)


def _with_requests(proposal: Proposal, objects: list[JsonObject]) -> Proposal:
    """Add the fields that count only under experiment rules."""
    flags = [str(field_of(fields, FINAL_KEY)).lower() for fields in objects]
    is_final = any(flag in ("true", "yes", "1") for flag in flags)
    return replace(proposal, experiment=_experiment_in(objects), final=is_final)


def _experiment_in(objects: list[JsonObject]) -> dict[str, float] | None:
    """A start that is no number becomes NaN, which only experiment rules have cause to refuse."""
    texts = in_plain_notation(as_params(first_field_of(objects, EXPERIMENT_KEY)))
    start = {}
    for variable, text in texts.items():
        value = si_value(text)
        start[variable] = math.nan if value is None else value
    return start or None
