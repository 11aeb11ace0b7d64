"""The Check a record tab: score a downloaded record again, and show what it holds."""

import json

import gradio as gr

from physix.episode import UNCHECKED, Audit, replay
from physix.errors import InputError
from physix.ui import views
from physix.ui.site import html, listen
from physix.ui.your_data.uploads import take_upload

INVITATION = (
    "Every run can be downloaded as a record. Load one, and each of its turns is simulated and "
    "scored again from the data in the file."
)
MAX_FINDINGS = 12


def audit_tab() -> None:
    with gr.Row(elem_classes="px-layout"):
        with gr.Column(elem_classes="px-side"):
            upload = gr.UploadButton("Load a record", variant="primary")
            html(
                '<p class="px-note">A JSON file from this page, the API or <code>--json</code>. '
                "It is deleted once it has been read.</p>"
            )
        with gr.Column(elem_classes="px-main"):
            report = html(views.placeholder(INVITATION))
    listen(
        [upload.upload], _check, upload, report, queue=True, concurrency_limit=4, preprocess=False
    )


def _check(file: object) -> str:
    try:
        audit = replay(_json_text(take_upload(file)[0]))
    except InputError as error:
        return views.notice(str(error), "bad", title="This file cannot be checked")
    # Fitted constants are not part of the score, so nothing vouches for them.
    record = audit.record | {"turns": [turn | {"fitted": None} for turn in audit.record["turns"]]}
    return "".join(
        (
            _findings(audit),
            views.status_strip(views.RunView.of(audit.record)),
            views.observed_panel(record),
            views.verdict_panel(record),
            views.transcript(record),
        )
    )


def _json_text(data: bytes) -> str:
    text = data.decode(json.detect_encoding(data), errors="replace")
    # `replay` would take any other text for a file's name.
    if not text.lstrip().startswith("{"):
        raise InputError("This is not a PhysiX record: it holds no JSON object.")
    return text


def _findings(audit: Audit) -> str:
    found = audit.discrepancies
    if not found:
        text = f"Every turn was simulated and scored again, with the same result. {UNCHECKED}"
        return views.notice(text, "good", title="The scores follow from the data")
    if len(found) > MAX_FINDINGS:
        found = [*found[:MAX_FINDINGS], f"And {len(found) - MAX_FINDINGS} more."]
    text = "\n".join([*found, f"The scores below are the recomputed ones. {UNCHECKED}"])
    return views.notice(text, "bad", title="The scores do not follow from the data")
