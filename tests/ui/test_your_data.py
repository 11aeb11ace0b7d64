from pathlib import Path

import pytest
from gradio.utils import get_upload_folder
from gradio_client import handle_file
from gradio_client.exceptions import AppError

from physix.errors import InputError
from physix.ui.uploads import take_upload, take_uploads
from tests.support.measured import SPRING, csv_of, spring


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "sent to discover.csv"
    path.write_text(csv_of(spring(), spring(start=2), header="Time (s),Left (m),Right (m)"))
    yield handle_file(path)
    assert path.exists()
    assert not list(Path(get_upload_folder()).glob(f"*/{path.name}"))


def test_discover_needs_only_a_file(client, app, file):
    found = client.predict(file=file, api_name="/discover")
    assert (found["rows"], found["columns"]) == (200, {"x": "Left (m)"})
    assert found["law"]["match"] > 0.999
    assert {"rhs", "params", "initial"} <= found["law"].keys()
    assert app.server.requests == app.router.requests == []


@pytest.mark.parametrize(("time", "columns"), [("Time (s)", ["Right (m)"]), (1, [3]), ("", "3")])
def test_discover_takes_headers_or_positions(client, file, time, columns):
    found = client.predict(file, time, columns, equation=SPRING, api_name="/discover")
    assert found["columns"] == {"x": "Right (m)"}
    assert found["law"]["initial"]["x"] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["Speed"]}, "no column"),
        ({"run": "two"}, "whole number"),
        ({"start": "x"}, "number"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_file(client, file, options, message):
    with pytest.raises(AppError, match=message):
        client.predict(file=file, **options, api_name="/discover")


def test_only_an_upload_is_ever_read_or_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    own = tmp_path / "own.csv"
    own.write_text("t,x")
    with pytest.raises(InputError, match="No file arrived"):
        take_upload({"path": str(own)})
    assert own.exists()


def test_the_limit_on_size_holds_for_several_files_together(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setattr("physix.ui.uploads.MAX_BYTES", 250)
    paths = [tmp_path / name for name in "abcd"]
    for path in paths:
        path.write_bytes(bytes(100))
    with pytest.raises(InputError, match="Together"):
        take_uploads([{"path": str(path)} for path in paths])
    assert not any(path.exists() for path in paths)
