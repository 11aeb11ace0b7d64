"""A finding as files to take away, and as HTML for a notebook."""

import base64
from collections.abc import Collection
from functools import cache
from pathlib import Path

import jinja2
from latex2mathml.converter import convert

from physix.equations.equation import to_latex
from physix.files import check_replaceable, write_output
from physix.lab.finding import Finding
from physix.lab.report.exports import EXPORTS, text_exports
from physix.lab.report.rows import units_in
from physix.plots.figures import figure_bytes, save_figure
from physix.plots.finding_figure import finding_figure
from physix.wording import chance, counted


def export_files(finding: Finding) -> dict[str, bytes]:
    """All that can be taken away, by file name: the report, the figure and the text exports."""
    figure = figure_bytes(finding_figure(finding))
    files = {"report.html": report(finding, figure).encode(), "figure.png": figure}
    return files | {name: text.encode() for name, text in text_exports(finding).items()}


def check_outputs(inputs: Collection[Path], plot: Path | None, folder: Path | None) -> None:
    """Check that `save` may write all of its files. Call this before the search."""
    outputs = [folder / name for name in EXPORTS] if folder else []
    if plot:
        outputs.append(plot)
    check_replaceable(outputs, inputs)


def save(finding: Finding, plot: Path | None, folder: Path | None) -> None:
    if plot:
        save_figure(finding_figure(finding), plot)
    if folder:
        for name, content in export_files(finding).items():
            write_output(folder / name, content)


def report(finding: Finding, figure_png: bytes, is_whole_page: bool = True) -> str:
    """The finding as HTML that needs no other file and no network."""
    lines = to_latex(finding.law.equation)
    return _template().render(
        finding=finding,
        is_whole_page=is_whole_page,
        chance=chance,
        counted=counted,
        typeset=[convert(line, xmlns="", display="block") for line in lines],
        picture=base64.b64encode(figure_png).decode(),
        units=units_in(finding.table),
    )


def report_body(finding: Finding) -> str:
    """The report without its head and title, for a notebook to show."""
    return report(finding, figure_bytes(finding_figure(finding)), is_whole_page=False)


@cache
def _template() -> jinja2.Template:
    source = Path(__file__).with_name("report.html").read_text("utf-8")
    return jinja2.Template(source, autoescape=True)
