"""What the tabs and the API of one launch share: the sessions, the access rules and the limits."""

import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import gradio as gr

from physix.errors import InputError
from physix.players.cards import on_zero_gpu
from physix.players.remote.access import Access, is_loopback
from physix.ui.quotas import Quotas
from physix.ui.sessions import Session, Sessions
from physix.ui.store import Store
from physix.ui.wiring import Script, Values, html, listen

DEFAULT_MAX_RUNS = 100

# A tunnel or a reverse proxy sets one of these, and brings strangers to a loopback port.
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


Action = Callable[[Session, Values, gr.Request], Awaitable[None]]
"""A listener for `Site.on`."""


class Derived(NamedTuple):
    """Markup that the server draws from the values of some controls."""

    draw: Callable[..., str]
    inputs: list[Any]
    output: gr.HTML


class Site:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.max_runs = _max_runs()
        self.runs = 0
        """How many of the `max_runs` slots are taken."""
        self.quotas = Quotas(self.max_runs)
        self.signed_in = gr.Checkbox(visible="hidden", render=False)
        self.alert = html(render=False)
        """Shown above the tabs, for messages that belong to none of them."""
        self.sessions = Sessions(self.alert)
        self.stores: list[Store[Any]] = [self.sessions.kept]

        # The tabs add to these lists while the page is built.
        self.pickers: list[Any] = []
        self.kept_controls: list[Any] = []
        """The browser restores their values after a reload."""
        self.on_load: list[Script] = []
        """Run in order, once those values are restored."""
        self.derived: list[Derived] = []
        """Drawn after those scripts have run, and again at each change."""
        self.on_link: list[Callable[[Session], None]] = []
        """Called when a link to a problem is opened in a browser tab that has a session."""

    def on(
        self,
        triggers: Sequence[Any],
        act: Action,
        inputs: Sequence[Any] = (),
        js: str = "Array.of",
        **options: Any,
    ) -> Any:
        """Add a listener that acts on a visitor's session, and answers through `Session.show`.

        `js` maps the inputs' values to those that the browser sends.
        """
        controls = list(dict.fromkeys(inputs))

        async def handle(
            request: gr.Request, token: gr.OAuthToken | None, key: str, *given: Any
        ) -> None:
            values = dict(zip(controls, given, strict=True))
            values[gr.OAuthToken] = token
            await act(self.sessions.for_acting(key), values, request)

        # The alert is only a placeholder input. The browser sends the visitor's id in its place.
        with_id = f"(_, ...values) => [physix.visitor, ...({js})(...values)]"
        # ZeroGPU knows whose quota to use only from a request that came through the queue.
        options.setdefault("queue", on_zero_gpu())
        return listen(triggers, handle, [self.alert, *controls], js=with_id, **options)

    def derive(self, part: gr.HTML, draw: Callable[[Values], str], inputs: Sequence[Any]) -> None:
        """Redraw `part` whenever one of `inputs` changes. This needs no session and no slot."""

        def redraw(*given: Any) -> str:
            return draw(dict(zip(inputs, given, strict=True)))

        self.derived.append(Derived(redraw, list(inputs), part))

    def keep(self, *controls: Any) -> None:
        """Have the browser save the values of `controls`, and restore them after a reload."""
        self.kept_controls += controls

    def store(self, lifetime_s: float, max_items: int, **options: Any) -> Store[Any]:
        """A new store, which is swept for as long as the page is served."""
        store: Store[Any] = Store(lifetime_s, max_items, **options)
        self.stores.append(store)
        return store

    def access_of(self, request: gr.Request) -> Access:
        """A request is private only if the launch is, and it came straight to a loopback host."""
        headers = request.headers
        host = headers.get("host", "").rsplit(":", 1)[0]
        direct = is_loopback(host) and not any(name in headers for name in _PROXY_HEADERS)
        return Access(private=self.access.private and direct)

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Hold one of the `max_runs` slots. If none is free, raise `InputError` and do not wait."""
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


def _max_runs() -> int:
    text = os.environ.get("PHYSIX_MAX_RUNS") or str(DEFAULT_MAX_RUNS)
    if not text.isdecimal() or int(text) < 1:
        raise InputError("PHYSIX_MAX_RUNS must be a positive whole number.")
    return int(text)
