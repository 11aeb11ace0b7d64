"""A benchmark's summary as HTML. A button's `data-choice` says what it opens."""

import json
from collections.abc import Iterable, Mapping

from physix.bench.summary import Summary
from physix.bench.table import figures, shares, verdicts, warnings
from physix.ui.views import escape, notice, panel
from physix.ui.views.results import VERDICT_TONES

_FAILED = "endpoint_failed"


def folder_switch(names: Iterable[str], shown: str | None) -> str:
    buttons = "".join(
        f'<button type="button" aria-pressed="{str(name == shown).lower()}" {_choice(name)}>'
        f"{escape(name)}</button>"
        for name in names
    )
    return (
        f'<div class="px-folders">{buttons}'
        f'<button type="button" class="px-action" {_choice(shown)}>Refresh</button></div>'
    )


def overview(name: str, summary: Summary) -> str:
    blind = ", blind" if summary["blind"] else ""
    settings = (
        f"Suite {summary['suite']}, {summary['rules']} rules, noise {summary['noise']:g}, "
        f"{summary['max_turns']} turns{blind}. Whiskers and brackets are 95% intervals."
    )
    return "".join(
        (
            *(notice(warning, "warn") for warning in warnings(summary)),
            panel("Scores", _plot(summary) + _table(summary), _note(settings)),
            panel("Episodes", _episodes(name, summary), _note("Pick one to view and audit it.")),
        )
    )


def _plot(summary: Summary) -> str:
    """The headline, and its part at each level."""
    lines = shares(summary)
    headline = next(iter(lines))
    plots = (
        f"<figure><figcaption>{escape(name)}</figcaption>"
        + "".join(_bar(p["model"], rate) for p, rate in zip(summary["players"], line, strict=True))
        + "</figure>"
        for name, line in lines.items()
        if name.startswith(headline)
    )
    return f'<div class="px-shares">{"".join(plots)}</div>'


def _bar(model: str, rate: Mapping[str, float] | None) -> str:
    if not rate:
        return f"<span>{escape(model)}</span><span></span><b>-</b>"
    ends = "; ".join(f"--{key}: {rate[key]:.1%}" for key in ("value", "low", "high"))
    return f'<span>{escape(model)}</span><i style="{ends}"></i><b>{rate["value"]:.0%}</b>'


def _table(summary: Summary) -> str:
    rows = {
        name: [f"{escape(cell.value)} <small>{cell.interval}</small>" for cell in cells]
        for name, cells in figures(summary).items()
    }
    return _grid(summary, rows)


def _episodes(name: str, summary: Summary) -> str:
    rows: dict[str, list[str]] = {}
    for column, player in enumerate(summary["players"]):
        for (system_id, seed), label in sorted(verdicts(player).items()):
            cells = rows.setdefault(system_id, [""] * len(summary["players"]))
            cells[column] += _mark(label or _FAILED, name, player["model"], system_id, seed)
    return f'<div class="px-episodes">{_grid(summary, rows)}</div>'


def _mark(label: str, name: str, model: str, system_id: str, seed: int) -> str:
    tone = VERDICT_TONES.get(label, "bad")
    return (
        f'<button type="button" class="px-badge px-{tone}" title="Seed {seed}" '
        f"{_choice(name, model, system_id, seed)}>{escape(label.replace('_', ' '))}</button>"
    )


def _grid(summary: Summary, rows: Mapping[str, Iterable[str]]) -> str:
    """A column for each player. The cells are markup."""
    head = "".join(f'<th scope="col">{escape(p["model"])}</th>' for p in summary["players"])
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th>{"".join(f"<td>{c}</td>" for c in cells)}</tr>'
        for name, cells in rows.items()
    )
    return (
        f'<div class="px-figures" tabindex="0"><table><thead><tr><td></td>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def _note(text: str) -> str:
    return f'<p class="px-note">{escape(text)}</p>'


def _choice(*parts: object) -> str:
    return f'data-choice="{escape(json.dumps(parts))}"'
