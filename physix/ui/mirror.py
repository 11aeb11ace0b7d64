"""Both ends of the stream that keeps a page in step with its `Visitor`. See static/mirror.js."""

import json

import gradio as gr
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from physix.errors import InputError
from physix.ui.site import Script, Site, html, in_browser, kept_name


def add_mirror(site: Site, page: gr.Blocks, first: Script) -> None:
    """Call last: it reaches the components that the page has by then.

    On load, `first` runs, what was typed comes back, and then `site.on_load` runs.
    """
    parts = list(page.blocks.values())
    relay = html(js="physix.setUpRelay(() => trigger('input'))")
    edited = f"() => physix.edited({[part._id for part in parts]})"
    relayed = in_browser([relay.input], edited, None, parts)
    for then in (relayed.success, relayed.failure):
        then(None, js="() => physix.applied()", api_visibility="private")
    in_browser([page.load], "() => physix.attach()")

    names = [kept_name(part) for part in site.typed]
    for part, name in zip(site.typed, names, strict=True):
        in_browser([part.change], f"(value) => physix.keep({json.dumps(name)}, value)", part)
    step = in_browser([page.load], *first)
    kept = f"() => physix.kept({json.dumps(names)})", None, site.typed
    for script, inputs, outputs in (kept, *site.on_load):
        step = step.then(None, inputs, outputs, js=script, api_visibility="private")


def view_route(site: Site, page: gr.Blocks) -> Route:
    """A stream of Gradio's would hold a place in its queue, and reload the page if it broke."""

    async def view(request: Request) -> Response:
        # In headers, since proxies write addresses to their logs.
        key = request.headers.get("x-physix-visitor", "")
        try:
            visitor = site.visitors.looking(key)
            seen = int(request.headers.get("x-physix-seen", 0))
        except (InputError, ValueError) as error:
            return PlainTextResponse(str(error), 400)

        def stays() -> bool:
            # An open page counts as a use.
            site.visitors.kept.get(key)
            return page.is_running

        # Proxies pass this type on as it comes.
        return StreamingResponse(visitor.changes(seen, stays), media_type="text/event-stream")

    return Route("/physix/view", view, methods=["POST"])
