"""The Play it yourself tab: a visitor at the verifier, and then a model on the same episode."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gradio as gr

from physix.episode import Episode, EpisodeRecord
from physix.equations import rate_name
from physix.errors import InputError
from physix.ui import views
from physix.ui.draft import Draft
from physix.ui.pane import Pane
from physix.ui.picker import Picker, Values
from physix.ui.settings import Settings, twin_of
from physix.ui.site import Site, html, in_browser, listen, session_of
from physix.ui.stage import Posed, Stage

# Closing a tab frees its episode. This bounds those that are simply left open.
MAX_EPISODES = 300

INVITATION = "Press Start to see the data. Then type the law that you think is behind it."
GONE = "This episode is no longer on the server. Press Start for a new one."

Updates = dict[Any, Any]


class Episodes:
    """Each visitor's episode. The one left longest makes room for a new one."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Episode] = OrderedDict()
        self._lock = threading.Lock()

    def put(self, request: gr.Request, episode: Episode) -> None:
        with self._lock:
            self._kept.pop(session_of(request), None)
            self._kept[session_of(request)] = episode
            if len(self._kept) > MAX_EPISODES:
                self._kept.popitem(last=False)

    def get(self, request: gr.Request) -> Episode:
        with self._lock:
            if session_of(request) not in self._kept:
                raise InputError(GONE)
            self._kept.move_to_end(session_of(request))
            return self._kept[session_of(request)]

    def forget(self, session: str) -> None:
        with self._lock:
            self._kept.pop(session, None)


class PlayTab:
    def __init__(self, site: Site) -> None:
        self.settings = Settings()
        self._episodes = Episodes()
        site.on_leave.append(self._episodes.forget)

        with gr.Row(elem_classes="px-toolbar"):
            self.settings.render_problem()
            with gr.Row(elem_classes="px-buttons"):
                self._start = gr.Button("Start", variant="primary")
        with gr.Row(elem_classes="px-layout"):
            with gr.Column(elem_classes="px-side"):
                self._add_editor()
                self._add_challenge(site)
                self.settings.budget.render()
                self.settings.render_difficulty()
            with gr.Column(elem_classes="px-main"):
                self._add_results()
        self._connect(site)

    def _add_editor(self) -> None:
        with gr.Column(visible=False, elem_classes="px-side") as self._editor:
            self._text = gr.Textbox(label="Your equation", max_lines=5, elem_classes="px-typed")
            self._typeset = html()
            self._sliders = html(js="physix.setUpSliders(element, watch, () => trigger('input'))")
            with gr.Row(elem_classes="px-buttons"):
                self._submit = gr.Button("Submit", variant="primary")
                self._end = gr.Button("End and reveal", variant="stop")

    def _add_challenge(self, site: Site) -> None:
        with gr.Column(visible=False, elem_classes="px-side") as self._challenge:
            self._model = Pane(Picker(site, "Can a model do better?"))
            with gr.Row(elem_classes="px-buttons"):
                self._run = gr.Button("Set it on this episode", variant="primary")
                self._model.render_buttons()

    def _add_results(self) -> None:
        with gr.Column(visible=False, elem_classes="px-main") as self._duel:
            html('<h2 class="px-who">The model, on your episode</h2>')
            self._model.status.render()
            self._model.error.render()
            self._comparison = html()
            with gr.Column(elem_classes="px-side-b"):
                self._model.transcript.render()
            html('<h2 class="px-who">Your own turns</h2>')
        self._status = html(views.status_strip(views.RunView()))
        self._error = html()
        self._plot = html(views.placeholder(INVITATION))
        self._transcript = html()

    def _connect(self, site: Site) -> None:
        shown: list[Any] = [self._status, self._error, self._plot, self._transcript]
        shown += [self._editor, self._challenge, self._duel, self._text, self._start]
        drafted = [self._typeset, self._sliders, self._plot]
        # The sliders live in the browser, which sends their values in place of their markup.
        draft = {
            "inputs": [self._text, self._sliders],
            "js": "(text) => [text, physix.sliderValues()]",
        }
        live = draft | {"outputs": drafted, "trigger_mode": "always_last"}

        settings = set(self.settings.inputs)
        begun = listen([self._start.click], self._begin, settings, [*shown, *drafted[:2]])
        # Left on the button, the focus would turn the first space typed into a new start.
        focus = "() => physix.focusWhenShown('#play .px-typed textarea')"
        begun.then(None, js=focus, api_visibility="private")
        listen([self._text.change], self._retype, **live)
        listen([self._sliders.input], self._slide, **live)
        listen([self._submit.click, self._text.submit], self._play, outputs=shown, **draft)
        listen([self._end.click], self._give_up, None, shown)
        in_browser(
            [self._run.click], "() => ({__type__: 'update', visible: true})", None, self._duel
        )
        stage = Stage(
            site,
            self._run,
            [self._model],
            settings=[],
            also_lock=[self._start],
            pose=self._pose_for_model,
            figures={self._comparison: _comparison},
        )
        stage.clear_on([self._start.click])

    def _begin(self, values: Values, request: gr.Request) -> Updates:
        try:
            episode = self.settings.episode(values)
        except InputError as error:
            return self._refusal(error)
        self._episodes.put(request, episode)
        box = gr.update(value="", **_prompt_for(episode))
        return self._show(episode) | {self._text: box, self._typeset: "", self._sliders: ""}

    def _retype(self, text: str, sliders: str, request: gr.Request) -> Updates:
        return self._preview(text, sliders, request, new_sliders=True)

    def _slide(self, text: str, sliders: str, request: gr.Request) -> Updates:
        return self._preview(text, sliders, request, new_sliders=False)

    def _preview(self, text: str, sliders: str, request: gr.Request, new_sliders: bool) -> Updates:
        if not (text or "").strip():
            return {self._typeset: "", self._sliders: ""}
        try:
            episode = self._episodes.get(request)
            draft = Draft.read(episode.problem, text, sliders)
            updates = {self._typeset: draft.typeset()}
            if not episode.done:
                updates[self._plot] = draft.plot(_record(episode))
        except InputError as error:
            return {self._typeset: views.notice(str(error), "warn")}
        return updates | ({self._sliders: draft.sliders()} if new_sliders else {})

    def _play(self, text: str, sliders: str, request: gr.Request) -> Updates:
        try:
            episode = self._episodes.get(request)
            if not (text or "").strip():
                raise InputError("Type an equation first.")
            episode.step(Draft.read(episode.problem, text, sliders).reply())
        except InputError as error:
            return self._refusal(f"{error} No turn was spent.")
        return self._show(episode)

    def _give_up(self, request: gr.Request) -> Updates:
        try:
            episode = self._episodes.get(request)
        except InputError as error:
            return self._refusal(error)
        episode.end()
        return self._show(episode)

    def _pose_for_model(self, _: Values, request: gr.Request) -> Posed:
        episode = self._episodes.get(request)
        return Posed([twin_of(episode)], context=_record(episode))

    def _show(self, episode: Episode) -> Updates:
        record = _record(episode)
        view = views.RunView.of(record)
        return {
            self._status: views.status_strip(
                view if view.over else replace(view, phase="your turn")
            ),
            self._error: "",
            self._plot: views.observed_panel(record),
            self._transcript: views.verdict_panel(record) + views.transcript(record),
            self._editor: gr.update(visible=not view.over),
            self._challenge: gr.update(visible=view.over),
            self._duel: gr.update(visible=False),
            self._start: gr.update(value="Start again", variant="secondary"),
        }

    def _refusal(self, error: object) -> Updates:
        return {self._error: views.error_row(str(error))}


def _record(episode: Episode) -> EpisodeRecord:
    return episode.record.model_copy(update={"player": "you"})


def _prompt_for(episode: Episode) -> dict[str, Any]:
    """The shape of an answer, which says nothing of the law."""
    names = episode.problem.variables
    positions = [name for name in names if rate_name(name, names) in names]
    rates = {rate_name(name, names) for name in positions}
    sides = [f"d2{n}/dt2" if n in positions else f"d{n}/dt" for n in names if n not in rates]
    values = (
        "The verifier fits the constants, starting from their sliders."
        if episode.ruleset.fits_constants
        else "Any other name is a constant, and gets a slider."
    )
    return {
        "placeholder": "; ".join(f"{side} = …" for side in sides),
        "info": f"Use {', '.join(f'`{name}`' for name in names)} and `t`. {values}",
    }


def _comparison(records: Sequence[EpisodeRecord], yours: EpisodeRecord) -> str:
    return views.comparison_panels({"A, you": yours, f"B, {records[0].player}": records[0]})
