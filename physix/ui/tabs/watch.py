"""The Watch tab: one player, one episode."""

import gradio as gr

from physix.ui import views
from physix.ui.controls.advice import preview, training_warning
from physix.ui.controls.picker import Picker
from physix.ui.controls.run_panel import Posed, RunPanel
from physix.ui.controls.run_widgets import BUTTON_ROW, RunWidgets, back_button
from physix.ui.controls.settings import Settings
from physix.ui.site import Site
from physix.ui.wiring import html

# The hardest setting that PhysiX-135M usually wins. Its model card has the counts.
HARD = {"system": "mystery_oscillator", "rules": "experiment", "blind": False}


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
            with gr.Row(elem_classes=BUTTON_ROW, elem_id="watch-run"):
                run = gr.Button("Run", variant="primary", elem_classes="px-first")
                hard = gr.Button("Run a hard one", elem_classes="px-middle")
                pane.render_buttons()
            reason = html()
            training_warning(site, [pane.picker], settings)
            pane.status.render()
            pane.error.render()
            back = back_button("Bring back the last run")
            with gr.Column(min_width=0, elem_classes="px-preview") as idle:
                preview(site, pane.picker, settings)
            pane.live.render()
            plot = html()
            with gr.Column(min_width=0, elem_classes="px-after-folds"):
                verdict = html()
                pane.transcript.render()
    hard_settings = {box: HARD.get(key, box.value) for key, box in settings.linked.items()}
    RunPanel(
        site,
        run,
        back,
        [pane],
        reason=reason,
        anchor="watch-run",
        settings=settings.inputs,
        temperature=temperature,
        pose=lambda _, values: Posed([settings.episode(values)]),
        figures={
            plot: lambda records, _: views.observed_panel(records[0]),
            verdict: lambda records, _: views.verdict_panel(records[0]),
        },
        idle=idle,
        shortcuts={hard: hard_settings},
    )
    return settings
