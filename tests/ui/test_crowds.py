"""Callers who must not hurt each other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from physix.files import PRESETS
from physix.ui import gradio_patches
from physix.ui.quotas import Caller
from physix.ui.store import Store
from tests.support.app import TOKEN, WRONG
from tests.support.endpoint import eventually, when

HANDOUT = PRESETS / "examples/cooling_tea.csv"


def uploaded(app):
    files = {"files": ("handout.csv", HANDOUT.read_bytes())}
    return Path(httpx.post(f"{app.url}/gradio_api/upload", files=files).json()[0])


def test_six_who_upload_one_handout_at_once_all_get_its_law(app, client):
    def discover(_):
        return client.predict(handle_file(HANDOUT), law="newton_cooling", api_name="/discover")

    assert uploaded(app) != uploaded(app)
    with ThreadPoolExecutor(6) as pool:
        assert {r["law"]["name"] for r in pool.map(discover, range(6))} == {
            "Newton's law of cooling"
        }


def test_an_abandoned_upload_is_deleted(app, monkeypatch):
    path = uploaded(app)
    gradio_patches.delete_abandoned_uploads()
    assert path.exists()
    monkeypatch.setattr(gradio_patches, "UPLOAD_KEPT_S", 0)
    gradio_patches.delete_abandoned_uploads()
    assert not path.parent.exists()


def test_a_greedy_caller_alone_is_refused(app, client, monkeypatch):
    monkeypatch.setattr(app.site.quotas, "_per_client", 3)
    done = threading.Event()
    app.server.script(when(done, WRONG))
    jobs = [client.submit(model="qwen-3b", max_turns=1, api_name="/run") for _ in range(3)]
    eventually(lambda: len(app.server.requests) == 3)
    with pytest.raises(AppError, match="your share"):
        client.predict(reply=WRONG, api_name="/score")
    other = Client(app.url, verbose=False, ssl_verify=False, analytics_enabled=False)
    assert other.predict(reply=WRONG, api_name="/score")["turn"] == 1
    done.set()
    assert all(job.result()["turns"] for job in jobs)
    other.close()


def test_whoever_keeps_most_loses_theirs_also_under_many_names():
    store = Store(60, 4, owner=lambda owner: owner)
    kept = [store.add(Caller("class", name)) for name in ("ann", "bo")]
    for number in range(20):
        store.add(Caller("greedy", str(number)))
    assert all(map(store.get, kept))


def test_arguments_in_the_wrong_places_are_never_printed(app, capfd):
    run = max(app.page.fns.values(), key=lambda fn: len(fn.inputs) * bool(fn.fn and fn.preprocess))
    for data in ([TOKEN] * len(run.inputs), [TOKEN]):
        body = {"fn_index": run._id, "data": data, "session_hash": "old"}
        answer = httpx.post(f"{app.url}/gradio_api/run/predict", json=body)
        assert "reload the page" in answer.text
        assert TOKEN not in answer.text + "".join(capfd.readouterr())


def test_an_agent_gets_every_row_and_may_reply_with_an_object(client):
    key = client.predict(seed=1, rules="experiment", api_name="/start")["id"]
    client.predict(key, {"experiment": {"x": 1, "vx": 0}}, api_name="/step")
    header, *rows = client.predict(key, 2, api_name="/data").splitlines()
    assert (header, len(rows)) == ("t,x,vx", 201)
