"""The same jobs through Python, the command, the API and the page, on the clock.

    python -m benchmarks.interfaces

Python and the server are warm. The command is a whole process. The page is timed in Chromium, from
the upload to the finding. Each figure is the median over fresh files.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file
from playwright.sync_api import Browser, Page, expect, sync_playwright

import physix
from benchmarks.lab_speed import LOGISTIC, curve, write
from benchmarks.load import running_app
from physix.search import warm_up
from tests.browser.steps import choose, press, settle, unfold
from tests.browser.your_data import box, upload
from tests.support.endpoint import ScriptedEndpoint

INTERFACES = ("Python", "Command", "API", "Page")
PATIENCE_MS = 120_000
UNNAMED = "x'' = -4*x - 0.2*vx - 3*x*vx**2"


@dataclass(frozen=True)
class Job:
    file: str
    equation: str = ""
    is_plate: bool = False

    @property
    def options(self) -> dict[str, object]:
        plate = {"run": "all", "per_run": ["all"]} if self.is_plate else {}
        return {"equation": self.equation, **plate}


def jobs(folder: Path, rng: np.random.Generator) -> dict[str, Job]:
    found = {}
    for rows in (200, 100_000):
        t = np.linspace(0, 12, rows)
        file = write(folder / f"{rows}.csv", {"t": t, "x": curve("logistic", t, rng)})
        found[f"Naming a curve of {rows:,} rows"] = Job(file)
        found[f"A typed form on {rows:,} rows"] = Job(file, LOGISTIC)

    t = np.linspace(0, 20, 400)
    clean = physix.simulate(UNNAMED, {}, {"x": rng.uniform(0.8, 1.2), "vx": 0}, t).values["x"]
    file = write(folder / "free.csv", {"t": t, "x": rng.normal(clean, 0.005)})
    found["Searching for a law with no name"] = Job(file)

    t = np.linspace(0, 12, 97)
    wells = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 13)]
    plate = {well: curve("logistic", t, rng) for well in wells}
    file = write(folder / "plate.csv", {"t": t, **plate})
    found["A typed form on 96 wells"] = Job(file, LOGISTIC, is_plate=True)
    return found


def in_python(job: Job) -> None:
    physix.find_law(job.file, **job.options)


def by_command(job: Job) -> None:
    flags = ["--equation", job.equation] if job.equation else []
    if job.is_plate:
        flags += ["--run", "all", "--per-run", "all"]
    command = [sys.executable, "-m", "physix", "discover", job.file, *flags]
    subprocess.run(command, check=True, capture_output=True)


def by_api(client: Client, job: Job) -> None:
    client.predict(handle_file(job.file), **job.options, api_name="/discover")


def open_tab(browser: Browser, url: str) -> Page:
    page = browser.new_page()
    page.goto(url)
    page.get_by_role("tab", name="Your data").click()
    settle(page)
    unfold(page, "Fit options")
    return page


def on_page(page: Page, job: Job) -> None:
    path = Path(job.file)
    upload(page, {path.name: path.read_bytes()})
    if job.is_plate:
        choose(page, "Run", "All 96, with one law")
        box(page, "Per run").fill("all")
    page.get_by_label("Your own equation").fill(job.equation)
    press(page, "Find the law")
    page.locator(".px-finding").wait_for(timeout=PATIENCE_MS)


def seconds(task: Callable[[Job], None], job: Job) -> float:
    started = time.perf_counter()
    task(job)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="of the files")
    seeds = parser.parse_args().seeds

    warm_up()
    expect.set_options(timeout=PATIENCE_MS)
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    timings: dict[str, list[list[float]]] = {}
    with (
        ScriptedEndpoint() as model,
        running_app(model.url, []) as (url, _),
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as folder,
    ):
        browser = playwright.chromium.launch(executable_path=chromium)
        client = Client(url, verbose=False, analytics_enabled=False)
        for seed in seeds:
            for name, job in jobs(Path(folder), np.random.default_rng(seed)).items():
                page = open_tab(browser, url)
                row = [
                    seconds(in_python, job),
                    seconds(by_command, job),
                    seconds(partial(by_api, client), job),
                    seconds(partial(on_page, page), job),
                ]
                timings.setdefault(name, []).append(row)
                page.close()

    print(f"| Job | {' | '.join(INTERFACES)} |\n|---|---|---|---|---|")
    for name, rows in timings.items():
        cells = " | ".join(f"{median:.2f} s" for median in np.median(rows, axis=0))
        print(f"| {name} | {cells} |")


if __name__ == "__main__":
    main()
