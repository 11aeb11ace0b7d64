"""A card for each turn."""

from collections.abc import Mapping

from physix.episode import CONVERGED, EpisodeRecord, TurnRecord, percent
from physix.episode.record import RewardRecord
from physix.equations.equation import shown_name
from physix.players.player import Writing
from physix.plots.charts import AnyRecord
from physix.ui.views.markup import constants, equation, escape, fold, number

REWARDS = {
    "match": "R² of the simulated against the observed trajectory. Half of the total.",
    "progress": "How far match rose above the best earlier turn. A fifth of the total.",
    "simplicity": "Higher for a shorter equation, times match. A fifth of the total.",
    "format": "Whether the reply held a readable equation. A tenth of the total.",
}
DIAGNOSTICS = {
    "shape": "How alike the two curves look.",
    "freq": "How close their frequencies are.",
    "amplitude": "How close their sizes are.",
}
FAIR, GOOD = 0.3, 0.7

# The page lays all of this out at every turn. The record holds the whole of a longer text.
MAX_CHARS = 30_000


def transcript(record: AnyRecord, side: str = "") -> str:
    record = EpisodeRecord.read(record)
    cards = "".join(turn_card(record, turn) for turn in record.turns)
    body = side_heading(side, record) + cards
    return cards and f'<section class="px-transcript" aria-label="Transcript">{body}</section>'


def side_heading(side: str, record: EpisodeRecord | None) -> str:
    player = f" {escape(record.player)}" if record else ""
    return side and f'<h2 class="px-side-name"><b>{escape(side)}</b>{player}</h2>'


def live_card(turn: int, writing: Writing, side: str = "") -> str:
    """The turn in flight, as far as it has been written."""
    parts = {"px-reasoning": writing.reasoning, "px-reply": writing.text}
    text = "".join(f'<p class="{k}">{escape(_end_of(v))}</p>' for k, v in parts.items() if v)
    stage = "Writing" if writing.text else "Thinking" if writing.reasoning else "Waiting"
    return (
        f'<section class="px-live"><h4>{f"{side}, turn" if side else "Turn"} {turn} · {stage}</h4>'
        f'<div tabindex="0"><div>{text}</div></div></section>'
    )


def _end_of(text: str) -> str:
    """Cut in large steps, so that it mostly grows at its end."""
    start = max(0, len(text) // MAX_CHARS - 1) * MAX_CHARS
    return "…" * bool(start) + text[start:]


def turn_card(record: EpisodeRecord, turn: TurnRecord) -> str:
    key = f"{record.episode_id} {turn.turn}"
    texts = {"Reasoning": turn.reasoning, "Raw completion": turn.raw_completion}
    folds = "".join(
        fold(title, _verbatim(text), f"{key} {title}") for title, text in texts.items() if text
    )
    return (
        f'<article class="px-turn">{_header(record, turn)}'
        f'<div class="px-turn-body"><div>{_proposal(turn)}{_experiment(record, turn)}'
        f'<p class="px-feedback"><strong>Verifier</strong> {escape(turn.mismatch_summary)}</p>'
        f"{_with_fitted_constants(turn)}</div>"
        f"<div><h4>Reward</h4>{bars(turn.reward, REWARDS)}{_diagnostics(turn)}</div></div>"
        f"{folds}</article>"
    )


def _diagnostics(turn: TurnRecord) -> str:
    body = f"<h4>Diagnostics, not counted</h4>{bars(turn.reward, DIAGNOSTICS)}"
    return "" if turn.error else f'<div class="px-diagnostics">{body}</div>'


def _verbatim(text: str) -> str:
    rest = len(text) - MAX_CHARS
    more = f"\n… and {rest:,} more characters" if rest > 0 else ""
    return f'<pre tabindex="0">{escape(text[:MAX_CHARS])}{more}</pre>'


def bars(reward: RewardRecord, parts: Mapping[str, str]) -> str:
    def bar(name: str) -> str:
        value = getattr(reward, name)
        tone = "good" if value >= GOOD else "warn" if value >= FAIR else "bad"
        return (
            f'<div class="px-bar px-{tone}" title="{parts[name]}"><span>{name}</span>'
            f'<i><i style="width:{100 * value:.1f}%"></i></i><b>{value:.2f}</b></div>'
        )

    return f'<div class="px-bars">{"".join(map(bar, parts))}</div>'


def _header(record: EpisodeRecord, turn: TurnRecord) -> str:
    reward = turn.reward
    tone = " px-good" * (turn.done and record.status == "converged")
    badges = (
        '<span class="px-badge px-info">final</span>' * turn.final
        + '<span class="px-badge px-good">done</span>' * turn.done
        + '<span class="px-badge px-warn">cut off</span>' * turn.cut_off
    )
    facts = (
        f"reward {reward.total:.2f}",
        turn.latency_s and f"{turn.latency_s:.1f} s",
        turn.tokens and f"{turn.tokens:,} tokens",
        record.player,
    )
    meta = "".join(f"<span>{escape(fact)}</span>" for fact in facts if fact)
    return (
        f"<header><h3>Turn {escape(turn.turn)}</h3>"
        f'<span class="px-match{tone}">R² {percent(reward.match)}</span>{badges}'
        f'<span class="px-meta">{meta}</span></header>'
    )


def _proposal(turn: TurnRecord) -> str:
    if turn.error:
        return '<p class="px-unreadable">No equation could be read in this reply.</p>'
    rationale = turn.rationale and f'<p class="px-rationale">{escape(turn.rationale)}</p>'
    return equation(turn.latex, turn.equation) + constants(turn.params, turn.errors) + rationale


def _experiment(record: EpisodeRecord, turn: TurnRecord) -> str:
    if not turn.experiment:
        return ""
    names = record.problem.variables
    start = ", ".join(f"{shown_name(k, names)} = {number(v)}" for k, v in turn.experiment.items())
    title = f"<strong>Experiment {len(turn.initials)}</strong>"
    return f'<p class="px-feedback px-experiment">{title} from {escape(start)}</p>'


def _with_fitted_constants(turn: TurnRecord) -> str:
    fitted = turn.fitted
    if not fitted:
        return ""
    match = turn.reward.match
    right_idea = fitted.match >= CONVERGED > match
    law = equation(fitted.latex) if percent(fitted.match) != percent(match) else ""
    return (
        f'<div class="px-fitted"><p><strong>With fitted constants</strong> '
        f"R² {percent(fitted.match)}.{' The form fits, and the numbers are off.' * right_idea} "
        f"The player is not told.</p>{law}</div>"
    )
