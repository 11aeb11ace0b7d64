"""A card for each turn."""

from collections.abc import Mapping

from physix.episode import CONVERGED, EpisodeRecord, TurnRecord, percent
from physix.episode.record import RewardRecord
from physix.plots.charts import AnyRecord
from physix.ui.views.markup import constants, equation, escape, fold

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

# The transcript is sent again at every turn. The record holds all of a longer reply.
MAX_RAW_CHARS = 6000


def transcript(record: AnyRecord) -> str:
    record = EpisodeRecord.read(record)
    cards = "".join(turn_card(record, turn) for turn in record.turns)
    return cards and f'<section class="px-transcript" aria-label="Transcript">{cards}</section>'


def turn_card(record: EpisodeRecord, turn: TurnRecord) -> str:
    reward, raw = turn.reward, turn.raw_completion
    if len(raw) > MAX_RAW_CHARS:
        raw = f"{raw[:MAX_RAW_CHARS]}\n… and {len(raw) - MAX_RAW_CHARS:,} more characters"
    key = f"{record.episode_id} {turn.turn}"
    return (
        f'<article class="px-turn">{_header(record, turn)}'
        f'<div class="px-turn-body"><div>{_proposal(turn)}'
        f'<p class="px-feedback"><strong>Verifier</strong> {escape(turn.mismatch_summary)}</p>'
        f"{_with_fitted_constants(turn)}</div>"
        f"<div><h4>Reward</h4>{bars(reward, REWARDS)}"
        f'<div class="px-diagnostics"><h4>Diagnostics, not counted</h4>{bars(reward, DIAGNOSTICS)}'
        "</div></div></div>"
        f"{fold('Raw completion', f'<pre tabindex=0>{escape(raw)}</pre>', key)}</article>"
    )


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
    tone = " px-good" if reward.match >= CONVERGED else ""
    done = '<span class="px-badge px-good">done</span>' if turn.done else ""
    return (
        f"<header><h3>Turn {escape(turn.turn)}</h3>"
        f'<span class="px-match{tone}">R² {percent(reward.match)}</span>{done}'
        f'<span class="px-meta"><span>reward {reward.total:.2f}</span>'
        f"<span>{turn.latency_s:.1f} s</span><span>{escape(record.player)}</span></span>"
        "</header>"
    )


def _proposal(turn: TurnRecord) -> str:
    if turn.error:
        return '<p class="px-unreadable">No equation could be read in this reply.</p>'
    rationale = turn.rationale and f'<p class="px-rationale">{escape(turn.rationale)}</p>'
    return equation(turn.latex, turn.equation) + constants(turn.params, turn.errors) + rationale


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
