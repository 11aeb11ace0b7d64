"""An observation as chat messages, within a budget of tokens however long the episode."""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from physix.episode import Attempt, Observation
from physix.equations import rate_name
from physix.equations.reading.functions import LISTED_FUNCTIONS
from physix.numerics import Trajectory, noise_level
from physix.players.budget import SMALL
from physix.verifier import CLASSIC, CONVERGED
from physix.verifier.features import Features, measure

Messages = list[dict[str, str]]

CONTEXT_TOKENS = SMALL.context_tokens
MAX_REPLY_TOKENS = SMALL.reply_tokens
MAX_PROMPT_TOKENS = SMALL.prompt_tokens

# For a small model. A larger budget multiplies these, up to `_MOST_DETAIL` times.
_TABLE_TOKENS = 1400
_ROWS_PER_CYCLE = 7
_PLAIN_ROWS = 21
_MOST_EXPERIMENTS = 3
_MOST_DETAIL = 5

_WORD_PIECE = re.compile(" ?[A-Za-z]{1,5}")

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

# Every turn of an episode needs the same features. Weak, so that no data outlives its episode.
_measured: WeakKeyDictionary[Trajectory, dict[str, Features]] = WeakKeyDictionary()


def build_messages(observation: Observation, tokens: int = MAX_PROMPT_TOKENS) -> Messages:
    detail = min(tokens / MAX_PROMPT_TOKENS, _MOST_DETAIL)
    rules = _CLASSIC if observation.rules == CLASSIC else _DISCOVERY
    variables = f"Variables: {', '.join(observation.variables)}."
    parts = [_shortened(observation.hint, 400), variables, _data(observation.experiments, detail)]
    closing = f"Turn {observation.turn} of {observation.max_turns}. {_request(observation)}"
    system = f"{_TASK}\n{rules}"
    room = tokens - estimate_tokens("\n".join([system, *parts, closing]))
    user = "\n".join([*parts, *_history(observation.history, room), "", closing])
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def estimate_tokens(text: str) -> int:
    """Errs high: Qwen and SmolLM spend a token on each digit, and about one on four letters."""
    return len(_WORD_PIECE.sub("w", text).encode())


def _data(experiments: tuple[Trajectory, ...], detail: float) -> str:
    runs, lines = experiments[: round(_MOST_EXPERIMENTS * max(detail, 1))], []
    tokens = round(_TABLE_TOKENS * detail) // len(runs)
    for number, run in enumerate(runs, 1):
        title = f"Experiment {number}" if len(runs) > 1 else "Data"
        features = _features(run)
        periods = [found.period for found in features.values() if found.period]
        lines += ["", f"{title}{_start(run)}:", *_table(run, periods, tokens, detail)]
        if number == 1 or detail >= 2:
            lines += [_described(name, run.values[name], found) for name, found in features.items()]
    return "\n".join(lines)


def _features(run: Trajectory) -> dict[str, Features]:
    if run not in _measured:
        _measured[run] = {
            x: measure(run.t, y, noise_level(run.t, y)) for x, y in run.values.items()
        }
    return _measured[run]


def _start(run: Trajectory) -> str:
    values = ", ".join(f"{name} = {value:.6g}" for name, value in (run.initial or {}).items())
    return values and f", from exactly {values}"


def _table(run: Trajectory, periods: list[float], tokens: int, detail: float) -> list[str]:
    """Enough rows to a cycle to show it. If that is too many, the first cycles alone."""
    span = float(np.ptp(run.t))
    wanted = max(_PLAIN_ROWS, round(_ROWS_PER_CYCLE * span / min(periods, default=np.inf)))
    levels = 1000 if detail >= 2 else 100
    typical = _row(run, len(run.t) // 3, span / wanted / max(detail, 1), levels)
    affordable = max(4, tokens // (estimate_tokens(typical) + 2))
    # Rows come closer together only once the whole run has room.
    wanted = max(wanted, min(round(wanted * detail), affordable))
    rows = wanted if periods else min(wanted, affordable)
    times = np.linspace(run.t[0], run.t[-1], rows)[:affordable]
    indices = np.unique(np.searchsorted(run.t, times - 1e-9 * span).clip(max=len(run.t) - 1))
    lines = [",".join(["t", *run.values]), *(_row(run, i, span / rows, levels) for i in indices)]
    return lines + ([f"... on to t = {run.t[-1]:.6g}"] if affordable < rows else [])


def _row(run: Trajectory, index: int, step: float, levels: int) -> str:
    """Each value resolves its curve's range into at least `levels` steps."""
    cells = [_rounded(run.t[index], step / 5)]
    return ",".join(
        cells + [_rounded(y[index], float(np.ptp(y)) / levels) for y in run.values.values()]
    )


def _rounded(value: float, resolution: float) -> str:
    """With the digits that matter, also for 1903.5 or 293.15."""
    decimals = -int(np.floor(np.log10(resolution))) if resolution > 0 else 6
    return f"{round(float(value), decimals) + 0.0:.12g}"


def _described(name: str, y: np.ndarray, found: Features) -> str:
    if found.period:
        course = (
            f"period {found.period:.3g} (angular frequency {2 * np.pi / found.period:.3g}), "
            f"swing in the second half {found.swing_kept:.2f} of the first"
        )
    else:
        course = f"ends at {y[-1]:.3g}, halfway after {found.half_time:.3g}"
    return f"{name}: ranges from {y.min():.3g} to {y.max():.3g}, {course}."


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


def _history(history: Sequence[Attempt], tokens: int) -> list[str]:
    """The last turn, the best one, and then as many recent ones as there is room for."""
    if not history:
        return []
    best = max(range(len(history)), key=lambda index: history[index].match)
    shown: dict[int, str] = {}
    tokens -= 20  # The heading.
    for index in dict.fromkeys([len(history) - 1, best, *reversed(range(len(history)))]):
        line = _attempt(index + 1, history[index])
        if estimate_tokens(line) >= tokens:
            if shown:
                continue
            line = line.encode()[: max(0, tokens)].decode(errors="ignore")
        shown[index] = line
        tokens -= estimate_tokens(line) + 1
    heading = "Your earlier turns:" if len(shown) == len(history) else "Your best and latest turns:"
    return ["", heading, *(shown[index] for index in sorted(shown))]


def _attempt(number: int, attempt: Attempt) -> str:
    feedback = _shortened(attempt.feedback, 400)
    if not attempt.equation:
        return f"{number}. Unreadable. {feedback}"
    values = ", ".join(f"{name}={value:.4g}" for name, value in attempt.params.items())
    law = _shortened(attempt.equation, 240) + (values and f" with {_shortened(values, 120)}")
    return f"{number}. {law}: R2 {attempt.match:.3f}. {feedback}"


def _shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 3] + "..."
