"""An observation as chat messages, within a budget of tokens however long the episode."""

from collections.abc import Sequence

from physix.episode import Attempt, Observation
from physix.equations import rate_name
from physix.equations.reading.functions import LISTED_FUNCTIONS
from physix.players.budget import SMALL
from physix.players.data_view import data_view, estimate_tokens
from physix.verifier import CONVERGED

Messages = list[dict[str, str]]

CONTEXT_TOKENS = SMALL.context_tokens
MAX_REPLY_TOKENS = SMALL.reply_tokens
MAX_PROMPT_TOKENS = SMALL.prompt_tokens

# Five times what a small model is shown is every sample of most problems.
_MOST_DETAIL = 5

_TASK = f"""\
You are a physicist. Find the differential equation behind the data. A simulator scores each \
proposal and tells you what is off.
Reply with one JSON object and nothing else:
{{"equation": "<the law>", "params": {{"<constant>": <number>}}, "rationale": "<one sentence>"}}
Write derivatives as dx/dt or d2x/dt2, and separate equations with ";". Use the variables, t, pi, \
your own constants, + - * / ** and {LISTED_FUNCTIONS}. Give the law of motion, not its solution. \
Simpler is better."""

_CLASSIC = f"Your constants are used as you give them. Reach R2 >= {CONVERGED}."
_DISCOVERY = (
    "Named constants are fitted for you, so name them and get the form right. "
    "You are done when only noise is left."
)
_EXPERIMENT = """\
Named constants are fitted for you on all experiments, so name them and get the form right. \
The first experiment is gentle, and a simpler law than the true one may fit it.
To run another, add "experiment": {"<variable>": <its start>, ...} to the object, with every \
variable. Choose a start at which the laws that you think possible would differ most.
Add "final": true once only noise is left in every experiment and no term can be dropped. That \
ends the episode. Your last law is then judged on starts beyond those allowed."""


def build_messages(observation: Observation, tokens: int = MAX_PROMPT_TOKENS) -> Messages:
    """Within `tokens`, unless the task and a few rows of data alone take more."""
    rules, detail = observation.ruleset, min(tokens / MAX_PROMPT_TOKENS, _MOST_DETAIL)
    chosen = rules.chooses_experiments
    terms = _EXPERIMENT if chosen else _DISCOVERY if rules.fits_constants else _CLASSIC
    system = f"{_TASK}\n{terms}"
    parts = [
        _shortened(observation.hint, 400 * max(detail, 1)),
        _variables(observation),
        data_view(observation.experiments, detail, chosen),
    ]
    closing = f"Turn {observation.turn} of {observation.max_turns}. {_request(observation)}"
    if chosen:
        closing = f"{_allowance(observation)}\n{closing}"
    room = tokens - estimate_tokens("\n".join([system, *parts, closing]))
    user = "\n".join([*parts, *_history(observation.history, room, detail), "", closing])
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def _variables(observation: Observation) -> str:
    text = f"Variables: {', '.join(observation.variables)}."
    if inputs := observation.experiments[0].inputs:
        text += (
            f" Inputs: {', '.join(inputs)}. An input is measured and drives the system. "
            "Use it in the law, and give it no equation of its own."
        )
    return text


def _allowance(observation: Observation) -> str:
    if not observation.experiments_left:
        return 'No experiments are left. Add "final": true when you are sure of the law.'
    allowed = (observation.allowed or {}).items()
    ranges = ", ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in allowed)
    return f"Experiments left: {observation.experiments_left}. Allowed starts: {ranges}."


def _request(observation: Observation) -> str:
    variables = observation.variables
    positions = {x: rate for x in variables if (rate := rate_name(x, variables)) in variables}
    laws = [
        f"d2{x}/dt2 = ..." if x in positions else f"d{x}/dt = ..."
        for x in variables
        if x not in positions.values()
    ]
    request = f"Give {'; '.join(laws)}"
    if not positions and observation.experiments[0].initial is None:
        x = variables[0]
        request += f" or, if it is of second order, d2{x}/dt2 = ... with {rate_name(x)} as the rate"
    return f"{request} as JSON."


def _history(history: Sequence[Attempt], tokens: int, detail: float) -> list[str]:
    """The last turn, the best one, and then as many recent ones as there is room for."""
    if not history:
        return []
    best = max(range(len(history)), key=lambda index: history[index].match)
    shown: dict[int, str] = {}
    tokens -= 20  # The heading.
    for index in dict.fromkeys([len(history) - 1, best, *reversed(range(len(history)))]):
        line = _attempt(index + 1, history[index], max(detail, 1))
        if estimate_tokens(line) >= tokens:
            if shown:
                continue
            line = line.encode()[: max(0, tokens)].decode(errors="ignore")
        shown[index] = line
        tokens -= estimate_tokens(line) + 1
    heading = "Your earlier turns:" if len(shown) == len(history) else "Your best and latest turns:"
    return ["", heading, *(shown[index] for index in sorted(shown))]


def _attempt(number: int, attempt: Attempt, detail: float) -> str:
    feedback = _shortened(attempt.feedback, 400 * detail)
    if not attempt.equation:
        return f"{number}. Unreadable. {feedback}"
    values = ", ".join(f"{name}={value:.4g}" for name, value in attempt.params.items())
    law = _shortened(attempt.equation, 240 * detail) + (
        values and f" with {_shortened(values, 120 * detail)}"
    )
    return f"{number}. {law}: R2 {attempt.match:.3f}. {feedback}"


def _shortened(text: str, characters: float) -> str:
    return text if len(text) <= characters else text[: int(characters) - 3] + "..."
