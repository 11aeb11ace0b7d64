"""Plots, the verdict, and who won."""

from collections.abc import Mapping, Sequence

from physix.episode import EpisodeRecord, TurnRecord, percent
from physix.episode.record import TruthRecord
from physix.equations import read_equation, to_latex
from physix.equations.equation import shown_name
from physix.players.comparison import decide
from physix.plots import (
    Chart,
    chart_svg,
    comparison_charts,
    held_out_charts,
    match_chart,
    record_charts,
)
from physix.plots.charts import AnyRecord, AnyTurn, turn_on_show
from physix.ui.scene import comparison_scene, scene
from physix.ui.views.markup import Tone, constants, equation, escape, panel
from physix.ui.views.transcript import REWARDS, bars

_OBSERVED = "Observed against predicted"
VERDICT_TONES: dict[str, Tone] = {
    "recovered": "good",
    "right_form": "info",
    "predicts": "info",
    "fits_only": "warn",
    "missed": "bad",
}


def charts_panel(
    title: str,
    charts: Sequence[Chart],
    key: object,
    footer: str = "",
    law: str = "",
    beside: str = "",
) -> str:
    """One chart at a time, with a switch for the others. `footer`, `law` and `beside` are markup.

    The visitor's choice outlasts updates that keep their `key`.
    """
    switch = "".join(
        f'<button type="button" aria-pressed="{str(index == 0).lower()}">{escape(chart.y_label)}'
        "</button>"
        for index, chart in enumerate(charts)
    )
    figures = "".join(_figure(title, chart, index > 0) for index, chart in enumerate(charts))
    if beside:
        figures = f'<div class="px-beside"><div>{figures}</div>{beside}</div>'
    aside = f'<div class="px-switch" role="group" aria-label="Variable">{switch}</div>'
    return (
        f'<div class="px-charts" data-key="{escape(key)}">'
        f"{panel(title, figures + footer, law + aside * (len(charts) > 1))}</div>"
    )


def observed_panel(
    record: AnyRecord,
    charts: Sequence[Chart] | None = None,
    title: str = _OBSERVED,
    draft: AnyTurn | None = None,
) -> str:
    """The data and the prediction and reward of one turn, or other `charts`, of a `draft`."""
    record, law, latest = EpisodeRecord.read(record), "", ""
    turn = turn_on_show(record)
    if turn and not charts:
        scored = read_equation(turn.equation, record.problem.variables, turn.params)
        law = equation(to_latex(scored, turn.params, digits=3))
        reward = bars(turn.reward, REWARDS)
        latest = f'<div class="px-latest"><h4>Turn {turn.turn}</h4>{reward}</div>'
    charts = charts or record_charts(record)
    footer, moving = _about(record) + latest, scene(record, draft or turn)
    return charts_panel(title, charts, record.episode_id, footer, law, moving)


def verdict_panel(record: AnyRecord) -> str:
    """Empty until the episode is over."""
    record = EpisodeRecord.read(record)
    verdict, best = record.verdict, record.best
    if not verdict:
        return ""
    tone = VERDICT_TONES.get(verdict.label, "info")
    label = f'<span class="px-label px-{tone}">{escape(verdict.label.replace("_", " "))}</span>'
    laws = _law(f"Proposed, turn {best.turn}" if best else "Proposed", best)
    if record.truth:
        laws += _law("True law", record.truth)
    charts = held_out_charts(record)
    title = f"Held-out experiments: R² {percent(verdict.held_out_match)}"
    body = (
        f'<p class="px-meaning">{escape(verdict.meaning)}</p><div class="px-laws">{laws}</div>'
        f"{charts_panel(title, charts, record.episode_id) if charts else ''}"
    )
    return f'<div class="px-verdict">{panel("Verdict", body, label)}</div>'


def comparison_panels(records: Mapping[str, AnyRecord]) -> str:
    """Who won, both predictions and match by turn, for two records keyed by label."""
    first, second = map(EpisodeRecord.read, records.values())
    key = first.episode_id
    matches = charts_panel("Match by turn", [match_chart(records)], f"{key} match")
    if first.ruleset.chooses_experiments:
        # Each side has data of its own.
        a, b = (observed_panel(record, title=label) for label, record in records.items())
        curves = f'<div class="px-pair"><div>{a}</div><div class="px-as-b">{b}</div></div>'
    else:
        charts, moving = comparison_charts(records), comparison_scene([first, second])
        curves = charts_panel(_OBSERVED, charts, key, _about(first), beside=moving)
    return f'{_outcome(first, second)}<div class="px-both">{curves}{matches}</div>'


def _outcome(a: EpisodeRecord, b: EpisodeRecord) -> str:
    winner, headline, detail = decide(a, b)
    return (
        f'<div class="px-outcome px-side-{winner or "none"}" role="status">'
        f"<p><strong>{escape(headline)}:</strong> {escape(detail)}</p>"
        f"<span>Seed {a.seed}</span></div>"
    )


def _law(title: str, law: TurnRecord | TruthRecord | None) -> str:
    body = '<p class="px-unreadable">No equation was read.</p>'
    if law and law.latex:
        body = equation(law.latex, law.equation) + constants(law.params)
    return f"<div><h4>{escape(title)}</h4>{body}</div>"


def _about(record: EpisodeRecord) -> str:
    problem = record.problem
    experiments = problem.experiments
    facts = [f"{sum(len(experiment.t) for experiment in experiments):,} samples"]
    if len(experiments) > 1:
        facts.append(f"{len(experiments)} experiments")
    if record.experiments_left and not record.verdict:
        facts.append(f"{record.experiments_left} more may be run")
    names = (shown_name(name, problem.variables) for name in problem.variables)
    facts.append(f"variables {', '.join(names)}")
    if problem.noise is not None:
        facts.append(f"noise {100 * problem.noise:.3g}%")
    facts.append(record.ruleset.summary)
    return (
        f'<p class="px-hint"><strong>Hint</strong> {escape(problem.hint)}</p>'
        f'<p class="px-note">{escape(" · ".join(facts))}</p>'
    )


def _figure(title: str, chart: Chart, hidden: bool) -> str:
    legend = "".join(
        f'<span class="px-key px-{series.style}" style="--key:var(--plot-{series.colour})">'
        f"{escape(series.label)}</span>"
        for series in chart.legend()
    )
    axes = f"{chart.y_label} against {chart.x_label}"
    return (
        f'<figure{" hidden" * hidden}><div role="img" aria-label="{escape(f"{title}: {axes}")}">'
        f'{chart_svg(chart)}</div><figcaption><span class="px-axes">{escape(axes)}</span>{legend}'
        "</figcaption></figure>"
    )
