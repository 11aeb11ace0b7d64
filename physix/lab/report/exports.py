"""The text files that a finding is exported as. Each holds exactly the law that was scored.

A file's name and its headers may be any text, so they appear only in comments and in CSV text
cells. `plots/report.py` adds the report and the figure.
"""

from physix.episode.record_file import dump_record
from physix.lab.finding import Finding
from physix.lab.report.as_csv import constants_csv, predictions_csv
from physix.lab.report.as_latex import law_as_latex
from physix.lab.report.script import script
from physix.numerics.noise_models import CONSTANT
from physix.wording import quoted

EXPORTS = {
    "report.html": "Report",
    "constants.csv": "Constants",
    "figure.png": "Figure",
    "predictions.csv": "Predictions",
    "law.tex": "LaTeX",
    "law.py": "SciPy script",
    "record.json": "Record",
    "transcript.json": "The model's turns",
}
"""Every file that an export may hold, and what the page calls it."""

_MAX_QUOTED_CHARS = 80


def text_exports(finding: Finding) -> dict[str, str]:
    """The content of each file, by its name."""
    runs = finding.measurements.experiments
    files = {
        "law.tex": law_as_latex(finding, _legend(finding, comment_mark="%")),
        "law.py": script(finding.law, runs, _legend(finding, comment_mark="#")),
        "constants.csv": constants_csv(finding),
        "predictions.csv": predictions_csv(finding),
        "record.json": dump_record(finding.record | {"discovery": finding.to_dict()}),
    }
    if finding.transcript:
        files["transcript.json"] = dump_record(finding.transcript)
    return files


def _legend(finding: Finding, comment_mark: str) -> str:
    """Lines of comment that say where the law came from, and what each symbol stands for."""
    law = finding.law
    measurements = finding.measurements
    lines = [f"From {quoted(measurements.name, _MAX_QUOTED_CHARS)}, with R^2 = {law.match:.6f}."]
    for symbol, column in measurements.all_columns.items():
        lines.append(f"{symbol} is {quoted(column.caption, _MAX_QUOTED_CHARS)}.")
    if finding.discovery.name:
        lines.append(f"The law is {quoted(finding.discovery.name, _MAX_QUOTED_CHARS)}.")
    if law.noise_model != CONSTANT:
        lines.append(f"The noise is taken as {law.noise_model}.")
    for name in law.undetermined:
        lines.append(f"The data does not determine {name}.")
    return "\n".join(f"{comment_mark} {line}" for line in lines)
