"""The Play it yourself tab: a visitor types the laws, and may then set a model on the same problem.

Each event in the editor is a move: a function from the `Game` and the editor's values to updates
for the page. `PlayTab._make_move` runs it in a thread, under the game's lock.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from physix.episode import EpisodeRecord
from physix.episode.episode import Episode
from physix.equations.equation import rate_name, shown_name
from physix.errors import InputError
from physix.numerics import compiling
from physix.ui import views
from physix.ui.controls.advice import training_warning
from physix.ui.controls.picker import Picker
from physix.ui.controls.run_panel import Posed, RunPanel
from physix.ui.controls.run_widgets import BUTTON_ROW, RunWidgets, back_button
from physix.ui.controls.settings import Settings, invitation
from physix.ui.games import Game
from physix.ui.runs import COMPILING
from physix.ui.sessions import GONE, Session, Updates
from physix.ui.site import Site
from physix.ui.typed_law import TypedLaw, read_sliders, start_sliders
from physix.ui.views.status import RunView
from physix.ui.wiring import Script, Values, html

INVITATION = "Press Start to see the data. Then type the law that you think is behind it."
# Keys in `Session.work`.
GAME = "game"
EARLIER_GAME = "earlier game"
LAST_TEXT = "typed law"

Move = Callable[[Game, Values], Updates]


class PlayTab:
    def __init__(self, site: Site) -> None:
        self.settings = Settings(site)
        with gr.Row(elem_classes="px-toolbar"):
            self.settings.render_problem()
            with gr.Row(elem_classes=[*BUTTON_ROW, "px-two"]):
                self._start = gr.Button(
                    "Start", variant="primary", interactive=False, elem_classes="px-first"
                )
                self._end = gr.Button(
                    "End and reveal", variant="stop", visible=False, elem_classes="px-last"
                )
        with gr.Row(elem_classes="px-layout"):
            with gr.Column(elem_classes="px-side"):
                self._add_editor()
                self._add_challenge(site)
                with gr.Accordion("The next game", open=False, elem_classes="px-fold"):
                    for control in (self.settings.budget, self.settings.noise, self.settings.blind):
                        control.render()
            with gr.Column(elem_classes="px-main"):
                self._add_results()
        self._connect(site)

    def _add_editor(self) -> None:
        # Its blank is for what to call when a slider is let go.
        set_up_sliders = "physix.setUpSliders(element, watch, () => trigger('input'), {})"
        with gr.Column(visible=False, elem_classes="px-side px-editor") as self._editor:
            self._text = gr.Textbox(label="Your equation", max_lines=5, elem_classes="px-typed")
            self._typeset = html()
            self._sliders = html(
                js=set_up_sliders.format("() => trigger('submit')"), elem_id="constants"
            )
            with gr.Row(elem_classes="px-buttons"):
                self._submit = gr.Button("Submit", variant="primary")
                self._final = gr.Button("Declare final", visible=False)
            self._answer = html(js="physix.showChanges(element, watch)")
            with gr.Column(
                visible=False, min_width=0, elem_classes="px-bench"
            ) as self._experiment_area:
                self._experiments_left = html()
                self._next_start = html(js=set_up_sliders.format("null"), elem_id="next-start")
                with gr.Row(elem_classes="px-buttons"):
                    self._experiment = gr.Button("Run this experiment")

    def _add_challenge(self, site: Site) -> None:
        with gr.Column(visible=False, elem_classes="px-side") as self._challenge:
            self._model = RunWidgets(Picker(site, "Can a model do better?"), "B")
            with gr.Row(elem_classes=BUTTON_ROW):
                self._run = gr.Button(
                    "Set it on this episode", variant="primary", elem_classes="px-wide"
                )
                self._model.render_buttons()
            self._reason = html()
            training_warning(site, [self._model.picker], self.settings)
            self._back_to_model = back_button("Bring back the model's last run")

    def _add_results(self) -> None:
        with gr.Column(visible=False, elem_classes="px-main", elem_id="duel") as self._duel:
            html('<h2 class="px-who">The model, on your episode</h2>')
            with gr.Column(elem_classes="px-main px-side-b"):
                for part in (self._model.status, self._model.error, self._model.live):
                    part.render()
                self._comparison = html()
                self._model.transcript.render()
            html('<h2 class="px-who">Your own turns</h2>')
        self._status = html(elem_classes=["px-above"])
        self._error = html(elem_classes=["px-beside-editor"])
        self._back = back_button("Bring back the last game")
        self._plot = html(invitation(INVITATION), elem_classes=["px-above"])
        self._transcript = html()

    def _connect(self, site: Site) -> None:
        self._panel = RunPanel(
            site,
            self._run,
            self._back_to_model,
            [self._model],
            reason=self._reason,
            anchor="duel",
            settings=[],
            pose=_pose_for_model,
            figures={self._comparison: _comparison},
            area=self._duel,
        )
        # Start is enabled only once a link's settings are in place.
        site.on_load.append(Script("() => physix.update({interactive: true})", outputs=self._start))
        begun = site.on([self._start.click], self._begin, self.settings.inputs)
        # Left on the button, the focus would turn the first space typed into a new start.
        focus = "() => physix.focusWhenShown('#play .px-typed textarea')"
        begun.then(None, js=focus, api_visibility="private")
        site.on([self._back.click], self._bring_back)

        # The sliders live in the browser, which sends their values in place of their markup.
        js = "(text) => [text, ...['constants', 'next-start'].map(physix.sliderValues)]"
        inputs = [self._text, self._sliders, self._next_start]

        def on(triggers: Sequence[Any], move: Move, **options: Any) -> None:
            site.on(triggers, partial(self._make_move, move), inputs, js=js, **options)

        site.on([self._text.change], self._text_changed, inputs, js=js, trigger_mode="always_last")
        on([self._sliders.input], self._preview, trigger_mode="always_last")
        on([self._sliders.submit], self._slider_released, trigger_mode="always_last")
        # This move changes nothing, but every move saves the editor's values for a reload.
        on([self._next_start.input], lambda *_: {}, trigger_mode="always_last")
        on([self._submit.click, self._text.submit], self._play)
        on([self._experiment.click], partial(self._play, experiment=True))
        on([self._final.click], partial(self._play, final=True))
        on([self._end.click], self._give_up)

    async def _begin(self, visitor: Session, values: Values, _: gr.Request) -> None:
        def pose() -> Game:
            return Game(self.settings.episode(values))

        if compiling():
            visitor.show({self._error: views.notice(f"{COMPILING}…")})
        try:
            game = await asyncio.to_thread(pose)
            await self._switch_to(visitor, game)
        except InputError as error:
            visitor.show({self._error: views.error_row(str(error))})

    async def _bring_back(self, visitor: Session, *_: object) -> None:
        game = visitor.work.pop(EARLIER_GAME, None)
        if game:
            await self._switch_to(visitor, game)
        else:
            visitor.show({self._error: views.error_row(GONE)})

    async def _switch_to(self, visitor: Session, game: Game) -> None:
        """Show `game`. The one that it replaces can be brought back, if it had any turns."""
        shown = await asyncio.to_thread(self._show, game)
        previous = visitor.work.get(GAME)
        if previous and previous.record.turns:
            visitor.work[EARLIER_GAME] = previous
        visitor.work[GAME] = game
        visitor.work[LAST_TEXT] = ""
        self._panel.group(visitor).use_history(game.model_runs)
        fresh_editor = {
            self._text: gr.update(value=game.last_text, **_hints_for(game.episode)),
            self._typeset: "",
            self._sliders: "",
            self._next_start: start_sliders(game.episode.problem, {}),
            self._back: gr.update(visible=EARLIER_GAME in visitor.work),
        }
        visitor.show({**shown, **fresh_editor})

    async def _text_changed(self, visitor: Session, values: Values, request: gr.Request) -> None:
        # Text that a reload restores is reported too, before its sliders are there. Ignore that.
        if values[self._text] == visitor.work.get(LAST_TEXT, ""):
            return
        visitor.work[LAST_TEXT] = values[self._text]
        await self._make_move(partial(self._preview, new_sliders=True), visitor, values, request)

    async def _make_move(self, move: Move, visitor: Session, values: Values, _: gr.Request) -> None:
        game = visitor.work.get(GAME)
        if not game:
            visitor.show({self._error: views.error_row(GONE)})
            return
        async with game.lock:
            if game.record.verdict:
                return
            updates = await asyncio.to_thread(move, game, values)
            editor_state = await asyncio.to_thread(self._editor_state, game, values)
            if visitor.work.get(GAME) is not game:  # Another game was begun meanwhile.
                return
            visitor.keep_for_reload(editor_state)
            visitor.show(updates)
            if self._text in updates:
                visitor.work[LAST_TEXT] = updates[self._text]

    def _editor_state(self, game: Game, values: Values) -> Updates:
        """The text and the sliders as the visitor has them, as far as they can be read."""
        state: dict[Any, Any] = {self._text: values[self._text]}
        with suppress(InputError):
            state[self._next_start] = start_sliders(game.episode.problem, self._start_of(values))
            state[self._sliders] = self._draft(game, values).sliders()
        return state

    def _has_text(self, values: Values) -> bool:
        return bool((values[self._text] or "").strip())

    def _draft(self, game: Game, values: Values) -> TypedLaw:
        if not self._has_text(values):
            raise InputError("Type an equation first.")
        return TypedLaw.read(game.episode.problem, values[self._text], values[self._sliders])

    def _start_of(self, values: Values) -> dict[str, float]:
        return read_sliders(values[self._next_start])

    def _preview(self, game: Game, values: Values, new_sliders: bool = False) -> Updates:
        """Typeset the draft and draw its curve. This costs no turn."""
        if not self._has_text(values):
            return {self._typeset: "", self._sliders: ""}
        try:
            draft = self._draft(game, values)
            # A preview can arrive after the Submit that followed it, and must not hide its score.
            if game.has_scored(draft):
                plot = views.observed_panel(game.record)
            else:
                plot = draft.plot(game.record)
            updates = {self._typeset: draft.typeset(), self._plot: plot}
        except InputError as error:
            return {self._typeset: views.notice(str(error), "warn")}
        if new_sliders:
            updates[self._sliders] = draft.sliders()
        return updates

    def _slider_released(self, game: Game, values: Values) -> Updates:
        """If the text gives the constant a value, change that to the slider's."""
        try:
            draft = self._draft(game, values)
        except InputError:
            return {}
        return self._editor_for(draft) if draft.contradicts_its_text else {}

    def _editor_for(self, law: TypedLaw) -> Updates:
        """Set the sliders to the law's values, and rewrite the text only if it states others."""
        if not law.contradicts_its_text:
            return {self._sliders: law.sliders()}
        law = law.retyped()
        return {self._text: law.text(), self._sliders: law.sliders()}

    def _play(
        self, game: Game, values: Values, experiment: bool = False, final: bool = False
    ) -> Updates:
        start = None
        draft = None
        try:
            if experiment:
                start = self._start_of(values)
                # Called only for its check, so that a start that is not allowed costs no turn.
                game.episode.with_experiment(start)
            # Only an experiment can do without a law.
            if self._has_text(values) or not experiment:
                draft = self._draft(game, values)
            scored = game.play(draft, start, final)
        except InputError as error:
            refusal = views.error_row(f"{error} No turn was spent.")
            return {self._answer: views.last_answer(game.record) + refusal}
        if not scored:
            return self._show(game)
        return {**self._show(game), **self._editor_for(scored)}

    def _give_up(self, game: Game, _: Values) -> Updates:
        game.end()
        return self._show(game)

    def _show(self, game: Game) -> Updates:
        record = game.record
        left = record.experiments_left
        view = RunView.of(record)
        if not view.over:
            view = replace(view, phase="your turn")
        return {
            self._status: views.status_strip(view),
            self._error: "",
            self._answer: views.last_answer(record),
            self._end: gr.update(visible=not view.over),
            self._plot: views.observed_panel(record),
            self._transcript: views.verdict_panel(record) + views.transcript(record),
            self._editor: gr.update(visible=not view.over),
            self._final: gr.update(visible=record.ruleset.chooses_experiments),
            self._experiment_area: gr.update(visible=left > 0),
            self._experiments_left: f"<h4>Start of the next experiment, {left} left</h4>",
            self._challenge: gr.update(visible=view.over),
            self._start: gr.update(
                value="Start again", variant="primary" if view.over else "secondary"
            ),
        }


def _pose_for_model(visitor: Session, _: Values) -> Posed:
    game = visitor.work.get(GAME)
    if not game:
        raise InputError(GONE)
    return Posed([game.fresh_episode()], context=game.record)


def _hints_for(episode: Episode) -> dict[str, Any]:
    """The placeholder and the note of the equation's box. They give nothing of the law away."""
    names = episode.problem.variables
    # A position is a variable whose rate is a variable too. The two share a second-order law.
    positions = [name for name in names if rate_name(name, names) in names]
    velocities = {rate_name(name, names) for name in positions}
    blanks = [
        f"d2{name}/dt2 = …" if name in positions else f"d{name}/dt = …"
        for name in names
        if name not in velocities
    ]
    variables = ", ".join(f"`{shown_name(name, names)}`" for name in names)
    if episode.ruleset.fits_constants:
        on_constants = "The verifier fits the constants, starting from their sliders."
    else:
        on_constants = "Any other name is a constant, and gets a slider."
    return {"placeholder": "; ".join(blanks), "info": f"Use {variables} and `t`. {on_constants}"}


def _comparison(records: Sequence[EpisodeRecord], yours: EpisodeRecord) -> str:
    return views.comparison_panels({"A, you": yours, f"B, {records[0].player}": records[0]})
