"""What a visitor has loaded, chosen or typed on Your data stays as they left it."""

import io

import openpyxl
from playwright.sync_api import expect

from tests.browser.steps import button, choose, expect_buttons, pick_card, press, unfold
from tests.browser.your_data import PHONE, box, chosen, legend, pick, upload
from tests.support.line import Line
from tests.support.measured import SPRING, T, csv_of, spring


def two_runs():
    runs = (f"{n},{t},{x},{2 * x + 1}" for n in (1, 2) for t, x in zip(T, spring(n), strict=True))
    return "\n".join(["trial,Time (s),Left (m),Right (m)", *runs])


def test_choices_and_the_finding_outlast_other_choices_a_lost_network_and_a_reload(app, visit):
    with Line(app.url) as line:
        page = visit(tab="Your data", url=line.url)
        upload(page, {"two.csv": two_runs()})
        choose(page, "Run", "2: trial 2")
        expect(page.get_by_text("The file holds 2 runs")).to_have_count(0)

        # The answer to From arrives while To is being typed.
        box(page, "From").fill("4")
        page.keyboard.press("Tab")
        page.keyboard.type("1")
        expect(button(page, "Use the whole run")).to_be_visible()
        page.keyboard.type("0.01")
        for label in ("Run", "Time", "Check the law on"):
            box(page, label).click()
            page.keyboard.press("Tab")
        page.locator("#your-data .remove-all").first.click()
        pick(page, "Measured", "4: Right (m)")
        expect(legend(page)).to_contain_text("is Right (m)")
        expect(legend(page)).not_to_contain_text("Left")

        # No token is needed to fit one's own equation.
        unfold(page, "Let a language model search")
        pick_card(page.locator("#your-data"), "Qwen2.5 7B")
        expect(button(page, "Find the law")).to_be_disabled()
        page.get_by_label("Your own equation").fill(SPRING)
        press(page, "Find the law")
        expect_buttons(page.locator("#your-data"), "Stop")
        with line.cut():
            expect(page.locator("body.px-offline")).to_be_visible()
        expect(button(page, "Report")).to_be_visible()

        # A change of theme is a reload.
        page.goto(f"{line.url}/?__theme=dark")
        expect(button(page, "Report")).to_be_visible()
        kept = {"Run": "2: trial 2", "From": "4", "To": "10.01"}
        for label, value in kept.items():
            expect(box(page, label)).to_have_value(value)
        expect(chosen(page, "Measured")).to_have_text(["4: Right (m)"])
        expect(page.get_by_label("Your own equation")).to_have_value(SPRING)
        press(page, "Use the whole run")
        expect(box(page, "From")).to_have_value("3")
    assert app.router.requests == []


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    saved = io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_picking_the_time_column_again_gives_the_same_reading(visit):
    data = [["Time (s)", "x (m)", "Count"], *zip(T, spring(), range(len(T)), strict=True)]
    events = [["Event", "Time (s)"], ["START", 0], ["PAUSE", 12]]
    page = visit(tab="Your data")
    upload(page, {"app.xlsx": workbook(Events=events, Raw=data)})
    first = legend(page).inner_text()
    choose(page, "Time", "3: Count")
    expect(legend(page)).to_contain_text("is Count")
    choose(page, "Time", "1: Time (s)")
    expect(legend(page)).to_have_text(first, use_inner_text=True)


def test_on_a_phone_find_and_its_errors_are_in_view(visit):
    page = visit(tab="Your data", viewport=PHONE)
    text = csv_of(spring(), header="Время (s),Ход (m)")
    upload(page, {"dos.csv": text.encode("cp866")})
    expect(button(page, "Find the law")).to_be_in_viewport(ratio=1)
    page.get_by_label("Your own equation").fill("x = 3")
    page.get_by_role("tablist").scroll_into_view_if_needed()
    expect(button(page, "Find the law")).to_be_in_viewport(ratio=1)
    press(page, "Find the law")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.get_by_label("Your own equation").fill(SPRING)
    press(page, "Find the law")
    expect(page.get_by_role("heading", name="The law", exact=True)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    unfold(page, "File format")
    choose(page, "Encoding", "Cyrillic, DOS")
    expect(legend(page)).to_contain_text("Ход (m)")
