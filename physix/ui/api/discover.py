"""The /discover endpoint for gradio_client."""

import asyncio
import base64
import inspect
from typing import Any

import gradio as gr
from gradio import FileData

from physix.errors import InputError, PlayerError
from physix.lab.finding import Finding
from physix.lab.measuring.reading import measure, open_files
from physix.lab.options import OPTIONS, Options
from physix.lab.pipeline import find_law
from physix.plots.report import export_files
from physix.ui.api.serving import admitted, expose, take_uploads
from physix.ui.site import Site
from physix.wording import sentence

# Each argument that is no option, and the option that it follows.
_OWN = {
    "model": ("hf_token", str, "", "As for /run."),
    "reasoning_effort": ("export", bool, False, "Add files: the report and exports, in base64."),
}


def add_discover(site: Site) -> None:
    arguments = []
    for name, option in OPTIONS.items():
        default = None if option.default == () else option.default
        arguments.append((name, option.annotation, default, option.help))
        if name in _OWN:
            arguments.append(_OWN[name])

    async def discover(request: gr.Request, file: object, *values: Any) -> dict[str, Any]:
        given = dict(zip((name for name, *_ in arguments), values, strict=True))
        token, export = given.pop("hf_token"), given.pop("export")
        try:
            # Before a place is asked for, so that a refusal too leaves nothing behind.
            uploads = await asyncio.to_thread(take_uploads, file)
            async with admitted(site, request):
                options, saved = Options(**given), site.access_of(request).use_saved_token
                read = await asyncio.to_thread(
                    lambda: measure(open_files(uploads, options), options)
                )
                player = await asyncio.to_thread(options.player, token=token, use_saved_token=saved)
                finding = await find_law(read, options, player)
                return await asyncio.to_thread(_result, finding, export)
        except (InputError, PlayerError) as error:
            said = sentence(error) if isinstance(error, InputError) else str(error)
            raise gr.Error(said, print_exception=False) from None

    # Gradio reads an endpoint's arguments from its signature and docstring.
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [
        inspect.Parameter("request", kind, annotation=gr.Request),
        inspect.Parameter("file", kind, annotation=FileData | list[FileData]),
        *(inspect.Parameter(n, kind, annotation=a, default=d) for n, a, d, _ in arguments),
    ]
    discover.__signature__ = inspect.Signature(parameters, return_annotation=dict[str, Any])  # type: ignore[attr-defined]
    discover.__annotations__ = {p.name: p.annotation for p in parameters} | {
        "return": dict[str, Any]
    }
    discover.__doc__ = "\n    ".join(
        [
            "Find the law behind measured files, which are deleted once read.\n\nArgs:",
            "file: A table or log, as handle_file(path). A list of them are runs of one system.",
            *(f"{name}: {meaning}" for name, *_, meaning in arguments),
        ]
    )
    expose(discover)


def _result(finding: Finding, export: bool) -> dict[str, Any]:
    if not export:
        return finding.to_dict()
    files = {name: base64.b64encode(data).decode() for name, data in export_files(finding).items()}
    return finding.to_dict() | {"files": files}
