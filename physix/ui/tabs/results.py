"""The Results tab: the summaries that `physix bench` wrote, and an audit of any of their episodes.

An episode whose record was not stored is played again, if its player runs in this process.
"""

import asyncio
import json
import os
from collections.abc import Callable
from pathlib import Path

import gradio as gr
from jinja2 import UndefinedError

from physix.bench.folder import DEFAULT_ROOT, RESULTS, SHIPPED, Folder, folders_in
from physix.bench.plan import Job, Plan
from physix.bench.playing import play_job
from physix.bench.summary import verdicts
from physix.episode.record_file import dump_record
from physix.errors import InputError
from physix.players.cards import cards
from physix.players.factory import BUILT_IN_PLAYERS
from physix.players.run import Run
from physix.ui import views
from physix.ui.runs import POLL_S
from physix.ui.sessions import Session
from physix.ui.site import Site
from physix.ui.tabs.audit import audited
from physix.ui.wiring import Values, html
from physix.verifier.rules import SCORING_VERSION

INVITATION = (
    "Measure a model with physix bench, and its folder appears here: from out/ on your own "
    "machine, or from wherever physix app --results points."
)
# Keys in `Session.work`: the name of the folder on show, and the task that is opening an episode.
_FOLDER = "results folder"
_OPENING = "results episode"
# A button's data-choice is JSON: [folder] to show one, or [folder, model, system, seed] to open
# an episode. templates/bench.html writes them.
_ON_CLICK = """element.addEventListener('click', ({ target }) => {
  const choice = target.closest('[data-choice]')?.dataset.choice;
  if (!choice) return;
  physix.choice = choice;
  trigger('input');
  if (target.closest('td')) physix.showOnceFilled('results-episode');
});"""


class ResultsTab:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._overview = html(views.folder_switch([], None), js=_ON_CLICK)
        self._episode = html(elem_id="results-episode")
        site.on([tab.select], self._enter)
        site.on(
            [self._overview.input],
            self._choose,
            [self._overview],
            js="() => [physix.choice]",
            trigger_mode="multiple",
        )

    async def _enter(self, visitor: Session, _: Values, request: gr.Request) -> None:
        await self._show_folder(visitor, self._folders(request), visitor.work.get(_FOLDER))

    async def _choose(self, visitor: Session, values: Values, request: gr.Request) -> None:
        opening = visitor.work.pop(_OPENING, None)
        if opening:
            opening.cancel()
        folders = self._folders(request)
        match json.loads(values[self._overview]):
            case [str(name), str(model), str(system_id), int(seed)] if name in folders:
                work = self._open(visitor, folders[name], model, system_id, seed)
                visitor.work[_OPENING] = visitor.start(work)
            case [name, *_]:
                visitor.show({self._episode: ""})
                await self._show_folder(visitor, folders, str(name))

    def _folders(self, request: gr.Request) -> dict[str, Folder]:
        """The owner's folders and then the shipped ones, by the name on their buttons.

        A stranger sees the owner's only if `physix app --results` named them.
        """
        root: str | Path | None = os.environ.get(RESULTS)
        if not root and self._site.access_of(request).private:
            root = DEFAULT_ROOT
        folders = {}
        if root:
            for folder in folders_in(Path(root).resolve()):
                folders[folder.path.name] = folder
        for folder in sorted(folders_in(SHIPPED), key=lambda folder: folder.path.name):
            folders[f"{folder.path.name} suite"] = folder
        return folders

    async def _show_folder(
        self, visitor: Session, folders: dict[str, Folder], name: str | None
    ) -> None:
        if name not in folders:
            name = next(iter(folders), None)
        visitor.work[_FOLDER] = name
        body = await asyncio.to_thread(_overview, name, folders[name]) if name else ""
        if name != visitor.work.get(_FOLDER):  # Another was chosen meanwhile.
            return
        switch = views.folder_switch(folders, name)
        visitor.show({self._overview: switch + body + views.note(INVITATION)})

    async def _open(
        self, visitor: Session, folder: Folder, model: str, system_id: str, seed: int
    ) -> None:
        title = f"{model} on {system_id}, seed {seed}"
        visitor.show({self._episode: views.placeholder(f"Opening {title}", busy=True)})
        progress: list[asyncio.Task[None]] = []

        def watch(run: Run) -> None:
            progress.append(visitor.start(self._show_progress(visitor, run, title)))

        try:
            with self._site.slot():
                content, origin = await _record_of(folder, model, system_id, seed, watch)
                report = await asyncio.to_thread(audited, content, title)
                shown = f"{origin}{report}"
        except InputError as error:
            shown = views.notice(str(error), "bad", title=f"{title} cannot be opened")
        finally:
            for task in progress:
                task.cancel()
        visitor.show({self._episode: shown})

    async def _show_progress(self, visitor: Session, run: Run, title: str) -> None:
        while not run.over:
            turn = f"turn {len(run.record.turns) + 1} of at most {run.record.max_turns}"
            text = f"Playing {title} again: {turn}. {run.player.activity}"
            visitor.show({self._episode: views.placeholder(text, busy=True)})
            await asyncio.sleep(POLL_S)


def _overview(name: str, folder: Folder) -> str:
    try:
        return views.overview(name, folder.summary())
    except InputError as error:
        return views.notice(str(error))
    except (LookupError, TypeError, ValueError, AttributeError, UndefinedError):
        return views.notice(f"The files in {name} are not as physix bench writes them.", "bad")


async def _record_of(
    folder: Folder, model: str, system_id: str, seed: int, watch: Callable[[Run], None]
) -> tuple[bytes, str]:
    """The episode's record as JSON, and a notice if it had to be played again."""
    summary = await asyncio.to_thread(folder.summary)
    players = [player for player in summary["players"] if player["model"] == model]
    labels = verdicts(players[0]) if players else {}
    if (system_id, seed) not in labels:
        raise InputError("The folder holds no such episode.")
    path = folder.record(model, system_id, seed)
    if path.is_file():
        return path.read_bytes(), ""

    if not _can_play_again(model) or summary["scoring_version"] != SCORING_VERSION:
        raise InputError("The folder holds its verdict, but not its record.")
    plan = Plan(
        system_id, summary["rules"], summary["noise"], summary["blind"], summary["max_turns"]
    )
    record = await play_job(Job(model, system_id, seed, plan), watch=watch)
    if record["error"]:
        raise InputError(record["error"])
    notice = _played_again(labels[system_id, seed], record["verdict"]["label"])
    return dump_record(record).encode(), notice


def _can_play_again(model: str) -> bool:
    return model in BUILT_IN_PLAYERS or (model in cards() and cards()[model].place == "cpu")


def _played_again(old_verdict: str | None, new_verdict: str) -> str:
    opening = "The record is not stored, so the episode was played again. That gave"
    if new_verdict == old_verdict:
        return views.notice(f"{opening} the verdict in the table.", "info")
    return views.notice(f"{opening} {new_verdict}, where the table has {old_verdict}.", "warn")
