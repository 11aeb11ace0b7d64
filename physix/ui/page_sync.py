"""Keeps the page in step with its `Session`: the stream's route, and the listeners that apply it.

static/connection.js reads the stream, and hands its edits to Gradio through those listeners.
"""

import json

import gradio as gr
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from physix.errors import InputError
from physix.ui.site import Site
from physix.ui.wiring import QUIET, Script, html, in_browser, listen, storage_name


def add_sync(site: Site, page: gr.Blocks, first: Script) -> None:
    """Call this after the tabs, since it reaches only the components that the page has by then.

    On load, `first` runs, what was typed is restored, and then `site.on_load` runs.
    """
    _add_relay(page)

    names = [storage_name(control) for control in site.kept_controls]
    for control, name in zip(site.kept_controls, names, strict=True):
        save = f"(value) => physix.keep({json.dumps(name)}, value)"
        in_browser([control.change], save, control)
    restore = Script(f"() => physix.kept({json.dumps(names)})", outputs=site.kept_controls)

    step = first.run_on([page.load])
    for script in (restore, *site.on_load):
        step = step.then(
            None, script.inputs, script.outputs, js=script.js, api_visibility="private"
        )

    # Gradio runs an event's listeners in the order they were added, and waits for each. These ask
    # the server, so they come last: a choice is saved at once, however slow the line.
    for draw, inputs, output in site.derived:
        step.then(draw, inputs, output, **QUIET)
        changes = [control.change for control in inputs]
        # Unprocessed, since a number that is half typed may lie outside its slider.
        listen(changes, draw, inputs, output, trigger_mode="always_last", preprocess=False)


def _add_relay(page: gr.Blocks) -> None:
    """Add the listener that applies a batch of edits. Every component is one of its outputs."""
    components = list(page.blocks.values())
    ids = [component._id for component in components]
    relay = html(js="physix.setUpRelay(() => trigger('input'))")
    listener = in_browser([relay.input], f"() => physix.edited({ids})", outputs=components)
    listener.success(None, js="() => physix.applied()", api_visibility="private")
    listener.failure(None, js="() => physix.applied()", api_visibility="private")
    in_browser([page.load], "() => physix.attach()")


def view_route(site: Site, page: gr.Blocks) -> Route:
    """The route that streams a session's changes.

    A stream of Gradio's own would hold a place in its queue, and reload the page if it broke.
    """

    async def view(request: Request) -> Response:
        # The id is sent in a header, since proxies write addresses to their logs.
        key = request.headers.get("x-physix-visitor", "")
        try:
            visitor = site.sessions.for_viewing(key)
            seen = int(request.headers.get("x-physix-seen", 0))
        except (InputError, ValueError) as error:
            return PlainTextResponse(str(error), status_code=400)

        def keep_streaming() -> bool:
            # This renews the session, so that it does not expire while its page is open.
            site.sessions.kept.get(key)
            return page.is_running

        return StreamingResponse(
            visitor.changes(seen, keep_streaming),
            headers={"x-physix-launch": str(page.app_id)},
            # Proxies do not buffer this type.
            media_type="text/event-stream",
        )

    return Route("/physix/view", view, methods=["POST"])
