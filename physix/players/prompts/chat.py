"""An observation as chat messages, within a budget of tokens however long the episode."""

from collections.abc import Sequence

from physix.episode.turn import Attempt, Observation
from physix.equations.equation import rate_name
from physix.equations.tokens import LISTED_FUNCTIONS
from physix.players.left_sides import left_sides
from physix.players.prompts.data_tables import describe_experiments
from physix.players.prompts.token_estimate import estimate_tokens
from physix.players.request import SMALL
from physix.verifier.rules import CONVERGED, Rules

Messages = list[dict[str, str]]

CONTEXT_TOKENS = SMALL.context_tokens
MAX_REPLY_TOKENS = SMALL.reply_tokens
MAX_PROMPT_TOKENS = SMALL.prompt_tokens

# "Detail" is a prompt's budget as a multiple of a small model's. At this much, the tables hold
# every sample of most problems.
_MAX_DETAIL = 5

# The longest that each text may be in a small model's prompt. These grow with the detail.
_HINT_CHARACTERS = 400
_FEEDBACK_CHARACTERS = 400
_LAW_CHARACTERS = 240
_CONSTANTS_CHARACTERS = 120

_HISTORY_HEADING_TOKENS = 20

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
variable. The equation may then be left out. Choose a start at which the laws that you think \
possible would differ most.
Add "final": true once only noise is left in every experiment and no term can be dropped. That \
ends the episode. Only the last law that you gave is judged, not your best, on starts beyond \
those allowed. So end on the law that you believe."""
_LAST_TURN = "This is the last turn, and its law alone is judged: give your best, not a new try."


def build_messages(observation: Observation, tokens: int = MAX_PROMPT_TOKENS) -> Messages:
    """A system and a user message within `tokens`, unless the task and a few rows take more.

    The earlier turns get the room that the rest leaves.
    """
    rules = observation.ruleset
    detail = min(tokens / MAX_PROMPT_TOKENS, _MAX_DETAIL)
    text_scale = max(detail, 1)
    system = f"{_TASK}\n{_instructions(rules)}"
    problem = [
        _shortened(observation.hint, _HINT_CHARACTERS * text_scale),
        _variables(observation),
        describe_experiments(observation.experiments, detail, rules.chooses_experiments),
    ]
    closing = _closing(observation)
    room = tokens - estimate_tokens("\n".join([system, *problem, closing]))
    history = _history(observation.history, room, text_scale)
    user = "\n".join([*problem, *history, "", closing])
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def _instructions(rules: Rules) -> str:
    if rules.chooses_experiments:
        return _EXPERIMENT
    return _DISCOVERY if rules.fits_constants else _CLASSIC


def _variables(observation: Observation) -> str:
    text = f"Variables: {', '.join(observation.variables)}."
    inputs = observation.experiments[0].inputs
    if inputs:
        text += (
            f" Inputs: {', '.join(inputs)}. An input is measured and drives the system. "
            "Use it in the law, and give it no equation of its own."
        )
    return text


def _closing(observation: Observation) -> str:
    closing = f"Turn {observation.turn} of {observation.max_turns}. {_request(observation)}"
    if not observation.ruleset.chooses_experiments:
        return closing
    if observation.turn == observation.max_turns:
        closing += f" {_LAST_TURN}"
    return f"{_experiments_left(observation)}\n{closing}"


def _experiments_left(observation: Observation) -> str:
    if not observation.experiments_left:
        return 'No experiments are left. Add "final": true when you are sure of the law.'
    allowed = (observation.allowed or {}).items()
    ranges = ", ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in allowed)
    return f"Experiments left: {observation.experiments_left}. Allowed starts: {ranges}."


def _request(observation: Observation) -> str:
    """As in "Give d2x/dt2 = ... as JSON."."""
    variables = observation.variables
    derivatives = left_sides(variables)
    request = "Give " + "; ".join(f"{derivative} = ..." for derivative in derivatives)
    # In measured data, the rate of a second-order law may have gone unrecorded.
    no_rate_is_measured = len(derivatives) == len(variables)
    if no_rate_is_measured and observation.experiments[0].initial is None:
        x = variables[0]
        request += f" or, if it is of second order, d2{x}/dt2 = ... with {rate_name(x)} as the rate"
    return f"{request} as JSON."


def _history(history: Sequence[Attempt], tokens: int, text_scale: float) -> list[str]:
    """Lines on the last turn, the best one, and as many recent ones as fit in `tokens`."""
    if not history:
        return []
    last = len(history) - 1
    best = max(range(len(history)), key=lambda index: history[index].match)
    by_priority = dict.fromkeys([last, best, *reversed(range(last))])

    shown: dict[int, str] = {}
    room = tokens - _HISTORY_HEADING_TOKENS
    for index in by_priority:
        line = _attempt_line(index + 1, history[index], text_scale)
        if estimate_tokens(line) >= room:
            if index != last:
                continue
            # The last turn is always shown. A byte is at most one token.
            line = line.encode()[: max(0, room)].decode(errors="ignore")
        shown[index] = line
        room -= estimate_tokens(line) + 1
    heading = "Your earlier turns:" if len(shown) == len(history) else "Your best and latest turns:"
    return ["", heading, *(shown[index] for index in sorted(shown))]


def _attempt_line(number: int, attempt: Attempt, text_scale: float) -> str:
    feedback = _shortened(attempt.feedback, _FEEDBACK_CHARACTERS * text_scale)
    if not attempt.equation:
        reason = "No law" if attempt.experiment else "Unreadable"
        return f"{number}. {reason}. {feedback}"
    law = _shortened(attempt.equation, _LAW_CHARACTERS * text_scale)
    if attempt.params:
        values = ", ".join(f"{name}={value:.4g}" for name, value in attempt.params.items())
        law += f" with {_shortened(values, _CONSTANTS_CHARACTERS * text_scale)}"
    return f"{number}. {law}: R2 {attempt.match:.3f}. {feedback}"


def _shortened(text: str, characters: float) -> str:
    return text if len(text) <= characters else text[: int(characters) - 3] + "..."
