"""An observation as chat messages, within a budget of tokens however long the episode."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from physix.episode.turn import Attempt, Observation
from physix.equations.equation import rate_name
from physix.equations.tokens import LISTED_FUNCTIONS
from physix.numerics.trajectory import Trajectory
from physix.players.request import SMALL
from physix.signals.noise import noise_level
from physix.verifier.comparison import Features, is_irregular, measure
from physix.verifier.rules import CONVERGED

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
variable. The equation may then be left out. Choose a start at which the laws that you think \
possible would differ most.
Add "final": true once only noise is left in every experiment and no term can be dropped. That \
ends the episode. Only the last law that you gave is judged, not your best, on starts beyond \
those allowed. So end on the law that you believe."""
_LAST_TURN = "This is the last turn, and its law alone is judged: give your best, not a new try."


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
    if chosen and observation.turn == observation.max_turns:
        closing += f" {_LAST_TURN}"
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
        return f"{number}. {'No law' if attempt.experiment else 'Unreadable'}. {feedback}"
    values = ", ".join(f"{name}={value:.4g}" for name, value in attempt.params.items())
    law = _shortened(attempt.equation, 240 * detail) + (
        values and f" with {_shortened(values, 120 * detail)}"
    )
    return f"{number}. {law}: R2 {attempt.match:.3f}. {feedback}"


def _shortened(text: str, characters: float) -> str:
    return text if len(text) <= characters else text[: int(characters) - 3] + "..."


_TABLE_TOKENS = 1400
_ROWS_PER_CYCLE = 7
_PLAIN_ROWS = 21
_MOST_EXPERIMENTS = 3

_WORD_PIECE = re.compile(" ?[A-Za-z]{1,5}")


@dataclass(frozen=True)
class _Curve:
    y: np.ndarray
    """Without its gaps."""
    features: Features
    irregular: bool


# Every turn of an episode needs the same features. Weak, so that no data outlives its episode.
_measured: WeakKeyDictionary[Trajectory, dict[str, _Curve]] = WeakKeyDictionary()


def estimate_tokens(text: str) -> int:
    """Errs high: Qwen and SmolLM spend a token on each digit, and about one on four letters."""
    return len(_WORD_PIECE.sub("w", text).encode())


def data_view(experiments: Sequence[Trajectory], detail: float, chosen: bool) -> str:
    """`detail` is 1 for a small model, and multiplies the room that the tables take.

    Experiments that the player has `chosen` are all shown and summed up.
    """
    runs = experiments if chosen else experiments[: round(_MOST_EXPERIMENTS * max(detail, 1))]
    tokens, lines = round(_TABLE_TOKENS * detail) // len(runs), []
    for number, run in enumerate(runs, 1):
        title = f"Experiment {number}" if chosen or len(runs) > 1 else "Data"
        curves = _curves(run)
        periods = [curve.features.period for curve in curves.values() if curve.features.period]
        lines += ["", f"{title}{_start(run)}:", *_table(run, periods, tokens, detail)]
        # Small models were trained on a text that gives every swinging curve a period.
        irregular = (chosen or detail != 1) and any(c.irregular for c in curves.values())
        summed_up = len(curves) if number == 1 or detail >= 2 else int(chosen)
        lines += [_described(name, curves[name], irregular) for name in list(curves)[:summed_up]]
    return "\n".join(lines)


def _curves(run: Trajectory) -> dict[str, _Curve]:
    def curve(known: np.ndarray, y: np.ndarray) -> _Curve:
        t, y = run.t[known], y[known]
        noise = noise_level(t, y)
        return _Curve(y, measure(t, y, noise), is_irregular(t, y, noise))

    if run not in _measured:
        gapless = ((name, ~np.isnan(y), y) for name, y in run.values.items())
        _measured[run] = {name: curve(known, y) for name, known, y in gapless if known.sum() > 2}
    return _measured[run]


def _start(run: Trajectory) -> str:
    values = ", ".join(f"{name} = {value:.6g}" for name, value in (run.initial or {}).items())
    return values and f", from exactly {values}"


def _table(run: Trajectory, periods: list[float], tokens: int, detail: float) -> list[str]:
    """Enough rows to a cycle to show it. If that is too many, the first cycles alone."""
    span, columns = float(np.ptp(run.t)), {**run.values, **run.inputs}
    levels = 1000 if detail >= 2 else 100
    resolutions = {name: _range(y) / levels for name, y in columns.items()}
    wanted = max(_PLAIN_ROWS, round(_ROWS_PER_CYCLE * span / min(periods, default=np.inf)))
    typical = _row(run, len(run.t) // 3, span / wanted / max(detail, 1), resolutions)
    affordable = max(4, tokens // (estimate_tokens(typical) + 2))
    # Rows come closer together only once the whole run has room.
    wanted = max(wanted, min(round(wanted * detail), affordable))
    rows = wanted if periods else min(wanted, affordable)
    times = np.linspace(run.t[0], run.t[-1], rows)[:affordable]
    indices = np.unique(np.searchsorted(run.t, times - 1e-9 * span).clip(max=len(run.t) - 1))
    lines = [",".join(["t", *columns]), *(_row(run, i, span / rows, resolutions) for i in indices)]
    return lines + ([f"... on to t = {run.t[-1]:.6g}"] if affordable < rows else [])


def _range(y: np.ndarray) -> float:
    known = y[~np.isnan(y)]
    return float(np.ptp(known)) if len(known) else 0.0


def _row(run: Trajectory, index: int, step: float, resolutions: Mapping[str, float]) -> str:
    cells = [_rounded(run.t[index], step / 5)]
    for name, y in {**run.values, **run.inputs}.items():
        value = y[index]
        if np.isnan(value):
            # A column that was read less often gives its reading nearest to this row, if any is.
            distance = np.where(np.isnan(y), np.inf, np.abs(run.t - run.t[index]))
            value = y[distance.argmin()] if distance.min() < step / 2 else np.nan
        cells.append("" if np.isnan(value) else _rounded(value, resolutions[name]))
    return ",".join(cells)


def _rounded(value: float, resolution: float) -> str:
    """With the digits that matter, also for 1903.5 or 293.15."""
    decimals = -int(np.floor(np.log10(resolution))) if resolution > 0 else 6
    return f"{round(float(value), decimals) + 0.0:.12g}"


def _described(name: str, curve: _Curve, irregular: bool) -> str:
    y, found = curve.y, curve.features
    if irregular:
        course = "in a motion with no one period"
    elif found.period:
        course = (
            f"period {found.period:.3g} (angular frequency {2 * np.pi / found.period:.3g}), "
            f"swing in the second half {found.swing_kept:.2f} of the first"
        )
    else:
        course = f"ends at {y[-1]:.3g}, halfway after {found.half_time:.3g}"
    return f"{name}: ranges from {y.min():.3g} to {y.max():.3g}, {course}."
