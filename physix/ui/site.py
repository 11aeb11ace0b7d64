"""What the tabs and the API of one launch share: who may do what, and how much at once."""

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import gradio as gr

from physix.errors import InputError
from physix.players.cards import on_zero_gpu
from physix.players.remote.endpoint import Access, is_loopback
from physix.ui.quotas import Quotas
from physix.ui.sessions import Session, Sessions, Store

DEFAULT_MAX_RUNS = 100

# A tunnel or a reverse proxy sets one of these, and brings strangers to a loopback port.
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")

QUIET: dict[str, Any] = {
    "api_visibility": "private",
    "queue": False,
    "concurrency_limit": None,
    "show_progress": "hidden",
}

Values = Mapping[Any, Any]
"""The value of each of a listener's inputs, and under `gr.OAuthToken` that of a sign-in."""
Script = tuple[str, Any, Any]
"""JavaScript, with its inputs and outputs."""
Action = Callable[[Session, Values, gr.Request], Awaitable[None]]


class Site:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.max_runs = _max_runs()
        self.runs = 0
        self.quotas = Quotas(self.max_runs)
        self.on_load: list[Script] = []
        """Run in order, once what was typed is back."""
        self.derived: list[tuple[Callable[..., str], list[Any], gr.HTML]] = []
        """Worked out on the server after that."""
        self.on_link: list[Callable[[Session], None]] = []
        """Called when a link to a problem is opened in a tab that has been here before."""
        self.pickers: list[Any] = []
        self.signed_in = gr.Checkbox(visible="hidden", render=False)
        self.alert = html(render=False)
        """Above the tabs, for what belongs to none of them."""
        self.sessions = Sessions(self.alert)
        self.stores: list[Store[Any]] = [self.sessions.kept]
        self.typed: list[Any] = []

    def on(
        self, triggers: Sequence[Any], act: Action, inputs: Sequence[Any] = (), **options: Any
    ) -> Any:
        """A listener that acts on a visitor's work, and answers through `Session.show`."""
        boxes = list(dict.fromkeys(inputs))

        async def handle(
            request: gr.Request, token: gr.OAuthToken | None, key: str, *given: Any
        ) -> None:
            values = dict(zip(boxes, given, strict=True)) | {gr.OAuthToken: token}
            await act(self.sessions.acting(key), values, request)

        # The alert only holds a place among the inputs, which the browser fills with its id.
        js = f"(_, ...values) => [physix.visitor, ...({options.pop('js', 'Array.of')})(...values)]"
        # ZeroGPU knows whose quota to use only from a request that came through the queue.
        options.setdefault("queue", on_zero_gpu())
        return listen(triggers, handle, [self.alert, *boxes], js=js, **options)

    def derive(self, part: gr.HTML, draw: Callable[[Values], str], inputs: Sequence[Any]) -> None:
        """Keep `part` in step with controls. It is none of a visitor's work, and takes no place."""

        def redraw(*given: Any) -> str:
            return draw(dict(zip(inputs, given, strict=True)))

        triggers = [control.change for control in inputs]
        # Unprocessed, since a number that is half typed may lie outside its slider.
        listen(triggers, redraw, list(inputs), part, trigger_mode="always_last", preprocess=False)
        self.derived.append((redraw, list(inputs), part))

    def keep(self, *controls: Any) -> None:
        """What a visitor types or picks in these outlasts a reload, in the browser alone."""
        self.typed += controls

    def store(self, lifetime_s: float, max_items: int, **options: Any) -> Store[Any]:
        """A new store, which is swept for as long as the page is served."""
        self.stores.append(Store(lifetime_s, max_items, **options))
        return self.stores[-1]

    def access_of(self, request: gr.Request) -> Access:
        headers = request.headers
        host = headers.get("host", "").rsplit(":", 1)[0]
        direct = is_loopback(host) and not any(name in headers for name in _PROXY_HEADERS)
        return Access(private=self.access.private and direct)

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Room for one run or comparison, or an `InputError` at once."""
        if self.runs >= self.max_runs:
            raise InputError(
                f"This Space is busy: all {self.max_runs} places for runs are taken. "
                "Try again in a minute."
            )
        self.runs += 1
        try:
            yield
        finally:
            self.runs -= 1


def kept_name(control: Any) -> str:
    """Under which the browser keeps its value."""
    return f"{control._id} {control.label}"


def listen(
    triggers: Sequence[Any], fn: Any, inputs: Any = None, outputs: Any = None, **options: Any
) -> Any:
    """A listener of the page: off the API page, and outside the queue unless told otherwise."""
    return gr.on(triggers, fn, inputs, outputs, **QUIET | options)


def in_browser(triggers: Sequence[Any], js: str, inputs: Any = None, outputs: Any = None) -> Any:
    """A listener that never reaches the server."""
    return listen(triggers, None, inputs, outputs, js=js, trigger_mode="multiple")


def html(value: str = "", *, js: str = "", **options: Any) -> gr.HTML:
    """For markup from `physix.ui.views`. What a visitor has unfolded outlasts its updates."""
    classes = ["px-html", *options.pop("elem_classes", [])]
    script = f"physix.keepState(element, watch); {js}"
    return gr.HTML(
        value, js_on_load=script, apply_default_css=False, elem_classes=classes, **options
    )


def _max_runs() -> int:
    text = os.environ.get("PHYSIX_MAX_RUNS") or str(DEFAULT_MAX_RUNS)
    if not text.isdecimal() or int(text) < 1:
        raise InputError("PHYSIX_MAX_RUNS must be a positive whole number.")
    return int(text)
