"""The Watch tab: one player, one episode."""

import gradio as gr

from physix.ui import views
from physix.ui.controls.picker import Picker
from physix.ui.controls.run_panel import Posed, RunPanel, RunWidgets, back_button
from physix.ui.controls.settings import Settings, invitation
from physix.ui.site import Site, html, in_browser

INVITATION = (
    "Press Run. The observed trajectory appears here, and each proposed law is drawn over it."
)


def watch_tab(site: Site) -> Settings:
    settings = Settings(site)
    with gr.Row(elem_classes="px-layout"):
        with gr.Column(elem_classes="px-side"):
            pane = RunWidgets(Picker(site))
            temperature = settings.render_effort()
            settings.render_difficulty()
        with gr.Column(elem_classes="px-main"):
            with gr.Row(elem_classes="px-toolbar"):
                settings.render_problem()
                with gr.Row(elem_classes="px-buttons", elem_id="watch-run"):
                    run = gr.Button("Run", variant="primary")
                    pane.render_buttons()
            pane.status.render()
            pane.error.render()
            back = back_button("Bring back the last run")
            pane.live.render()
            plot = html(invitation(INVITATION))
            verdict = html()
            pane.transcript.render()
    in_browser([run.click], "() => physix.scrollTo('watch-run')")
    RunPanel(
        site,
        run,
        back,
        [pane],
        settings=settings.inputs,
        temperature=temperature,
        pose=lambda _, values: Posed([settings.episode(values)]),
        figures={
            plot: lambda records, _: views.observed_panel(records[0]),
            verdict: lambda records, _: views.verdict_panel(records[0]),
        },
    )
    return settings
