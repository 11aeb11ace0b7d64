"""The Check a record tab: score a downloaded record again, and show what it holds."""

import asyncio

import gradio as gr

from physix.episode import UNCHECKED, Audit, EpisodeRecord, percent
from physix.errors import InputError
from physix.players.comparison import audit_file
from physix.ui import views
from physix.ui.site import Site, Values, html
from physix.ui.visitors import Visitor
from physix.ui.your_data.uploads import take_upload
from physix.wording import quoted

INVITATION = (
    "Every run can be downloaded as a record. Load one, and each of its turns is simulated and "
    "scored again from the data in the file."
)
MAX_FINDINGS = 12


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

    async def check(visitor: Visitor, values: Values, _: gr.Request) -> None:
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
    """What the audit finds in a file, and the records that it holds."""
    audit, records = audit_file(content)
    return _findings(audit, name) + "".join(map(_shown, records.values()))


def _shown(record: EpisodeRecord) -> str:
    found = ""
    if record.discovery:
        law = record.discovery.law
        title = f"Found on all of the data, with R² {percent(law.match)}"
        typeset = views.equation(law.latex, law.equation) + views.constants(law.params)
        found = views.panel(title, typeset)
    return "".join(
        (
            views.status_strip(views.RunView.of(record)),
            found,
            views.observed_panel(record),
            views.verdict_panel(record),
            views.transcript(record),
        )
    )


def _findings(audit: Audit, name: str) -> str:
    found, limits = audit.discrepancies, [*audit.notes, UNCHECKED]
    if len(found) > MAX_FINDINGS:
        found = [*found[:MAX_FINDINGS], f"And {len(found) - MAX_FINDINGS} more."]
    if found:
        text = "\n".join([*found, "The scores below are the recomputed ones.", *limits])
        result = views.notice(
            text, "bad", title=f"The scores do not follow from the data in {name}"
        )
    else:
        text = "\n".join(
            ["Every turn was simulated and scored again, with the same result.", *limits]
        )
        result = views.notice(text, "good", title=f"The scores follow from the data in {name}")
    fields = f"<p>{views.escape(', '.join(audit.unchecked))}</p>"
    return result + views.fold("Every field that was not checked", fields, "unchecked")
