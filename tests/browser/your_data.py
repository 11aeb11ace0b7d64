"""What a visitor does and sees on the Your data tab."""

import re

from playwright.sync_api import expect

from tests.browser.steps import choose, press

PHONE = {"width": 390, "height": 700}


def upload(page, files):
    """`files` holds the text or bytes of each, by name."""
    sent = []
    for name, content in files.items():
        buffer = content.encode() if isinstance(content, str) else content
        sent.append({"name": name, "mimeType": "text/csv", "buffer": buffer})
    page.locator("#your-data input[type=file]").set_input_files(sent)
    expect(page.get_by_role("heading", name=sent[0]["name"])).to_be_visible()


def download(page, label, folder):
    with page.expect_download() as started:
        press(page, label)
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def box(page, label):
    """Gradio adds a box's hint to its label."""
    return page.locator("#your-data").get_by_label(re.compile(rf"^\s*{label}\b")).first


def pick(page, label, option):
    """Choose in a multiselect, and then leave it, since it stays open for more."""
    choose(page, label, option)
    page.keyboard.press("Tab")


def chosen(page, label):
    return page.locator("#your-data .wrap-inner", has=page.get_by_label(label)).locator(".token")


def legend(page):
    return page.locator("#file-read .px-constants")
