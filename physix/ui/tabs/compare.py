"""The Compare tab: two players on one problem, at the same time."""

from collections.abc import Sequence

import gradio as gr

from physix.episode import EpisodeRecord
from physix.episode.episode import Episode
from physix.players.cards import SEARCH
from physix.players.factory import ready_models
from physix.ui import views
from physix.ui.controls.advice import training_warning
from physix.ui.controls.picker import Picker
from physix.ui.controls.run_panel import Posed, RunPanel
from physix.ui.controls.run_widgets import BUTTON_ROW, RunWidgets, back_button
from physix.ui.controls.settings import Settings, invitation
from physix.ui.sessions import Session
from physix.ui.site import Site
from physix.ui.wiring import Values, html

INVITATION = (
    "Pick two players and press Run both. They see the same data, and the verdict ranks them."
)


def compare_tab(site: Site) -> Settings:
    settings = Settings(site)
    with gr.Row(elem_classes="px-toolbar"):
        settings.render_problem()
        with gr.Row(elem_classes=[*BUTTON_ROW, "px-two"]):
            run = gr.Button("Run both", variant="primary", elem_classes="px-first")
            reset = gr.Button(
                "End both and reset", variant="stop", visible=False, elem_classes="px-last"
            )
    reason = html()
    with gr.Row(elem_classes="px-sides"):
        temperature = settings.render_effort()
        settings.render_difficulty()

    panes = []
    with gr.Row(elem_classes="px-sides"):
        # A opens on the first player that is ready, and B on the second.
        ready = ready_models(site.access.use_saved_token)
        second = ready[1] if len(ready) > 1 else SEARCH
        for side, default in {"A": None, "B": second}.items():
            with _side_column(side):
                panes.append(RunWidgets(Picker(site, f"Player {side}", default), side))
    training_warning(site, [pane.picker for pane in panes], settings)
    with gr.Row(elem_classes="px-sides", elem_id="compare-runs"):
        for pane in panes:
            with _side_column(pane.side):
                pane.status.render()
                pane.error.render()
                with gr.Row(elem_classes=BUTTON_ROW):
                    pane.render_buttons()
                pane.live.render()
    back = back_button("Bring back the last comparison")
    results = html(invitation(INVITATION))
    verdicts = []
    with gr.Row(elem_classes="px-sides"):
        for pane in panes:
            with _side_column(pane.side):
                pane.transcript.render()
                verdicts.append(html())

    def pose(_: Session, values: Values) -> Posed:
        episode = settings.episode(values)
        same_again = Episode.on(episode.problem, episode.max_turns, episode.rules)
        return Posed([episode, same_again])

    RunPanel(
        site,
        run,
        back,
        panes,
        reason=reason,
        anchor="compare-runs",
        settings=settings.inputs,
        temperature=temperature,
        reset=reset,
        pose=pose,
        figures={
            results: _results,
            verdicts[0]: lambda records, _: views.verdict_panel(records[0]),
            verdicts[1]: lambda records, _: views.verdict_panel(records[1]),
        },
    )
    return settings


def _side_column(side: str) -> gr.Column:
    return gr.Column(elem_classes=f"px-side-{side.lower()}")


def _results(records: Sequence[EpisodeRecord], _: None) -> str:
    a, b = records
    return views.comparison_panels({f"A, {a.player}": a, f"B, {b.player}": b})
