import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from gradio.utils import get_upload_folder
from playwright.sync_api import expect

from tests.browser.steps import card, choose, expect_buttons, press
from tests.support.app import TOKEN
from tests.support.endpoint import eventually, hang
from tests.support.measured import T, csv_of, spring

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(visit):
    return visit(tab="Your data")


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("#your-data input[type=file]").set_input_files(file)
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def download(page, label, folder):
    with page.expect_download() as started:
        press(page, label)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def box(page, label):
    return page.get_by_label(label, exact=True)


def test_from_upload_to_export(page, app, tmp_path):
    second = spring(start=2, law="x'' = -16*x - 0.5*x'")
    header = f"Time (s),{MARKUP} (m),Time (s),{MARKUP} (m)"
    upload(
        page,
        "two runs of a spring.csv",
        "Spring lab\n" + csv_of(spring(), T, second, header=header),
    )
    assert not list(Path(get_upload_folder()).glob("*/two runs of a spring.csv"))
    tab = page.locator("#your-data")
    expect(tab.locator(".px-remarks")).to_contain_text("The file holds 2 runs")
    expect(tab.locator("thead")).to_contain_text(MARKUP)
    expect(tab.locator("img[src=x]")).to_have_count(0)

    choose(page, "Run", "2: from column 3")
    expect(box(page, "Time")).to_have_value("3: Time (s)")
    box(page, "To").fill("10")
    press(page, "Find the law")
    expect(tab.locator(".px-finding .px-label")).to_have_text("forecast holds")
    for title in ("Data and law", "Residuals", "Rival laws"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect_buttons(tab, "Find the law")

    found = json.loads(download(page, "Record", tmp_path).read_text())["discovery"]
    assert (found["run"], found["window"]) == (2, [3, 10])
    assert sorted(found["law"]["params"].values()) == pytest.approx([0.5, 16], rel=0.02)
    predicted = np.loadtxt(download(page, "Predictions", tmp_path), delimiter=",", skiprows=1)[:, 2]
    script = runpy.run_path(str(download(page, "SciPy script", tmp_path)))
    assert script["predicted"]["x"] == pytest.approx(predicted, abs=1e-4)
    assert r"\ddot{x}" in download(page, "LaTeX", tmp_path).read_text()
    assert download(page, "Figure", tmp_path).read_bytes().startswith(b"\x89PNG")
    assert app.server.requests == app.router.requests == []


def test_an_example_takes_one_click_and_its_window_can_be_changed(page):
    press(page, "Cooling tea")
    expect(page.get_by_role("heading", name="The law", exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="cooling_tea.csv (simulated)")).to_be_visible()
    expect(box(page, "From")).to_have_value("150")
    press(page, "Use the whole run")
    expect(box(page, "From")).to_have_value("0")
    expect(page.locator(".px-finding")).to_have_count(0)
    press(page, "Use the suggested window")
    expect(box(page, "From")).to_have_value("150")


def test_an_ambiguous_table_asks_and_then_fits_your_own_equation(page):
    rows = (f"{t}\t{1 + 8 * np.exp(-t / 10):.3f}".replace(".", ",") for t in range(20))
    page.get_by_text("Paste a table").click()
    box(page, "Table").fill("\n".join(["t\tx", *rows]))
    press(page, "Read this table")
    expect(page.locator("#your-data .px-notice")).to_contain_text("9,000")
    choose(page, "Decimal mark", "Comma: 1,5")
    expect(box(page, "To")).to_have_value("19")
    page.get_by_label("Your own equation").fill("x = 3")
    press(page, "Find the law")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Your own equation").fill("x' = -k*x")
    press(page, "Find the law")
    constants = page.locator(".px-finding .px-constants").first.locator("li")
    expect(constants).to_contain_text([re.compile(r"= 0\.(1|0999)"), re.compile(r"= (1|0\.999)")])


def test_stop_drops_the_request_and_keeps_the_best_law_so_far(page, app):
    app.router.script("x'' = -k*x", hang)
    upload(page, "spring.csv", csv_of(spring()))
    tab = page.locator("#your-data")
    page.get_by_text("Let a language model search").click()
    card(tab, "Qwen2.5 7B").check()
    tab.get_by_label("Hugging Face token").fill(TOKEN)
    press(page, "Find the law")
    expect(tab.locator(".px-candidate")).to_have_count(1)
    expect_buttons(tab, "Stop")
    eventually(lambda: len(app.router.requests) == 2)
    press(page, "Stop")
    expect(tab.locator(".px-finding")).to_contain_text("Stopped early")
    eventually(lambda: app.router.requests[-1].abandoned)
    expect_buttons(tab, "Find the law")


def test_a_glitch_is_skipped_until_the_visitor_keeps_it(page):
    x = spring()
    x[40] = 99.0
    upload(page, "echo.csv", csv_of(x))
    remarks = page.locator("#your-data .px-remarks")
    expect(remarks).to_contain_text(f"Skipped 1 row at t = {T[40]:g}, where a glitch")
    box(page, "Keep glitches").check()
    expect(page.get_by_text("where a glitch")).to_have_count(0)
    expect(box(page, "Keep glitches")).to_be_checked()
