"""The Check a record tab: score a downloaded record again, and show what it holds."""

import asyncio

import gradio as gr

from physix.errors import InputError
from physix.players.file_audit import audit_file
from physix.ui import views
from physix.ui.sessions import Session
from physix.ui.site import Site
from physix.ui.uploads import take_upload
from physix.ui.wiring import Values, html
from physix.wording import quoted

INVITATION = (
    "Every run can be downloaded as a record. Load one, and each of its turns is simulated and "
    "scored again from the data in the file."
)


def audit_tab(site: Site) -> None:
    with gr.Row(elem_classes="px-layout"):
        with gr.Column(elem_classes="px-side"):
            upload = gr.UploadButton("Load a record", variant="primary")
            html(
                '<p class="px-note">A JSON file from this page, the API or the command. The file '
                "is deleted once it has been read, and what is shown of it is kept like a run.</p>"
            )
        with gr.Column(elem_classes="px-main"):
            report = html(views.placeholder(INVITATION))

    async def check(visitor: Session, values: Values, _: gr.Request) -> None:
        visitor.show({report: await asyncio.to_thread(_check, values[upload])})

    site.on([upload.upload], check, [upload], preprocess=False, queue=True, concurrency_limit=4)


def _check(file: object) -> str:
    name = "This file"
    try:
        content, name = take_upload(file)
        return audited(content, quoted(name, 120))
    except InputError as error:
        return views.notice(str(error), "bad", title=f"{name} cannot be checked")


def audited(content: bytes, name: str) -> str:
    """Markup for what the audit finds in a file, and for the records that the file holds."""
    audit, records = audit_file(content)
    return views.audit_report(audit, name, records.values())
