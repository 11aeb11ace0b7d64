"""The /discover endpoint, which finds the law behind uploaded files.

Its arguments are those of `OPTIONS`, so its signature and docstring are built at run time.
"""

import asyncio
import base64
import inspect
from typing import Any, NamedTuple

import gradio as gr
from gradio import FileData

from physix.errors import InputError, PlayerError
from physix.lab.discover_options import OPTIONS, Options
from physix.lab.finding import Finding
from physix.lab.measuring.reading import measure, open_files
from physix.lab.pipeline import find_law
from physix.plots.report import export_files
from physix.ui.api.serving import Json, admitted, expose
from physix.ui.site import Site
from physix.ui.uploads import take_uploads
from physix.wording import sentence


class _Argument(NamedTuple):
    name: str
    annotation: Any
    default: Any
    help: str


# The arguments that are not options, each under the name of the option that it follows.
_EXTRA_ARGUMENTS = {
    "model": _Argument("hf_token", str, "", "As for /run."),
    "reasoning_effort": _Argument(
        "export", bool, False, "Add files: the report and exports, in base64."
    ),
}


def add_discover(site: Site) -> None:
    arguments = _arguments()
    names = [argument.name for argument in arguments]

    async def discover(request: gr.Request, file: object, *values: Any) -> Json:
        given = dict(zip(names, values, strict=True))
        try:
            return await _discover(site, request, file, given)
        except InputError as error:
            raise gr.Error(sentence(error), print_exception=False) from None
        except PlayerError as error:
            raise gr.Error(str(error), print_exception=False) from None

    _declare(discover, arguments)
    expose(discover)


async def _discover(site: Site, request: gr.Request, file: object, given: dict[str, Any]) -> Json:
    token = given.pop("hf_token")
    export = given.pop("export")
    # Taken before admission, so that a call that is refused leaves no file behind.
    uploads = await asyncio.to_thread(take_uploads, file)
    async with admitted(site, request):
        options = Options(**given)
        document = await asyncio.to_thread(open_files, uploads, options)
        measurements = await asyncio.to_thread(measure, document, options)
        use_saved_token = site.access_of(request).use_saved_token
        player = await asyncio.to_thread(
            options.player, token=token, use_saved_token=use_saved_token
        )
        finding = await find_law(measurements, options, player)
        return await asyncio.to_thread(_result, finding, export)


def _arguments() -> list[_Argument]:
    """All that follow `file`, in order."""
    arguments = []
    for name, option in OPTIONS.items():
        default = None if option.default == () else option.default
        arguments.append(_Argument(name, option.annotation, default, option.help))
        if name in _EXTRA_ARGUMENTS:
            arguments.append(_EXTRA_ARGUMENTS[name])
    return arguments


def _declare(endpoint: Any, arguments: list[_Argument]) -> None:
    """Give `endpoint` the signature and the docstring from which Gradio reads its arguments."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [
        inspect.Parameter("request", kind, annotation=gr.Request),
        inspect.Parameter("file", kind, annotation=FileData | list[FileData]),
    ]
    doc_lines = [
        "Find the law behind measured files, which are deleted once read.\n\nArgs:",
        "file: A table or log, as handle_file(path). A list of them are runs of one system.",
    ]
    for argument in arguments:
        parameters.append(
            inspect.Parameter(
                argument.name, kind, annotation=argument.annotation, default=argument.default
            )
        )
        doc_lines.append(f"{argument.name}: {argument.help}")
    endpoint.__signature__ = inspect.Signature(parameters, return_annotation=Json)
    endpoint.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    endpoint.__annotations__["return"] = Json
    endpoint.__doc__ = "\n    ".join(doc_lines)


def _result(finding: Finding, export: bool) -> Json:
    if not export:
        return finding.to_dict()
    files = {name: base64.b64encode(data).decode() for name, data in export_files(finding).items()}
    return finding.to_dict() | {"files": files}
