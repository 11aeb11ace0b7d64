import json
import re
from pathlib import Path

import httpx
import pytest
from gradio_client.exceptions import AppError

from physix.episode.audit import replay
from physix.episode.episode import Episode
from tests.support.app import TOKEN, WRONG, right
from tests.support.endpoint import eventually, hang, status
from tests.support.visitor import Visitor

DOCS = Path(__file__).parents[2] / "docs"


def test_the_documented_examples_run(app, monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    app.router.script(WRONG)
    text = (DOCS / "api.md").read_text(encoding="utf-8").replace("http://127.0.0.1:7860", app.url)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)  # noqa: S102
    names["client"].close()
    printed = capsys.readouterr().out
    assert re.findall(r"^(\d) \d", printed, re.MULTILINE) == ["1", "2", "3"]
    assert "A (search) wins" in printed
    assert "Did you mean 'damped_spring'?" in printed


def test_the_api_page_lists_the_endpoints_typed_and_described(app):
    info = Visitor(app.url).http.get("/gradio_api/info?all_endpoints=true").json()
    endpoints = info["named_endpoints"]
    assert set(endpoints) == {
        "/systems",
        "/run",
        "/compare",
        "/score",
        "/discover",
        "/start",
        "/step",
        "/data",
    }
    assert not info["unnamed_endpoints"]
    assert all(endpoint["description"] for endpoint in endpoints.values())
    run = {p["parameter_name"]: p["python_type"]["type"] for p in endpoints["/run"]["parameters"]}
    assert list(run)[:7] == [
        "system_id", "model", "seed", "max_turns", "temperature", "rules", "hf_token",
    ]  # fmt: skip
    assert "from 1 to 32" in endpoints["/run"]["parameters"][3]["label"]
    assert endpoints["/run"]["returns"][0]["type"]["type"] == "object"
    assert (run["model"], run["max_turns"], run["temperature"]) == ("str", "int", "float")


def test_run_streams_one_record_a_turn_and_the_last_one_passes_an_audit(app, client):
    app.server.script(WRONG, "No idea.", right())
    records = list(client.submit(model="qwen-3b", seed=1, show_fitted=True, api_name="/run"))
    assert [len(record["turns"]) for record in records] == [1, 2, 3]
    assert [record["status"] for record in records] == ["running", "running", "converged"]
    assert records[0]["turns"][0]["fitted"]
    assert replay(records[-1]).discrepancies == []


def test_score_gives_the_turn_that_the_library_gives(client):
    turn = client.predict(seed=1, reply=WRONG, api_name="/score")
    assert turn == Episode(seed=1).step(WRONG).to_dict()


def test_one_side_failing_keeps_its_turns_and_does_not_stop_the_other(app, client):
    app.server.script(WRONG, WRONG, WRONG)
    app.router.script(WRONG, status(401, {"error": f"Bad token {TOKEN}"}))
    both = client.predict(
        model_a="qwen-3b", model_b="qwen-7b", hf_token=TOKEN, max_turns=3, api_name="/compare"
    )
    assert [(both[side]["status"], len(both[side]["turns"])) for side in "ab"] == [
        ("out_of_turns", 3),
        ("error", 1),
    ]
    assert both["a"]["problem"] == both["b"]["problem"]
    assert TOKEN not in json.dumps(both)
    assert {request.token for request in app.server.requests} == {""}
    assert {request.token for request in app.router.requests} == {TOKEN}


@pytest.mark.parametrize(
    ("arguments", "requests"),
    [
        ({"api_name": "/run", "model": "qwen-3b"}, 1),
        ({"api_name": "/compare", "model_a": "qwen-3b", "model_b": "physix-3b"}, 2),
    ],
)
def test_cancelling_a_job_drops_its_requests_and_frees_its_place(app, client, arguments, requests):
    app.server.script(hang)
    job = client.submit(**arguments)
    eventually(lambda: len(app.server.requests) == requests and job.communicator.event_id)
    job.cancel()
    eventually(lambda: all(request.abandoned for request in app.server.requests))
    eventually(lambda: app.site.runs == 0)


@pytest.mark.parametrize(("route", "requests"), [("run", 1), ("compare", 2)])
def test_a_caller_that_disconnects_leaves_no_work_running(app, route, requests):
    app.server.script(hang)
    data = ["damped_spring", *["qwen-3b"] * requests, 1, 8, 0.4, "classic", "", 0.02, False, False]
    with httpx.Client(base_url=f"{app.url}/gradio_api/call/{route}", trust_env=False) as http:
        event_id = http.post("", json={"data": data}).json()["event_id"]
        with http.stream("GET", event_id):
            eventually(lambda: len(app.server.requests) == requests)
    eventually(lambda: all(request.abandoned for request in app.server.requests))
    eventually(lambda: app.site.runs == 0)


def test_the_reply_budget_and_the_effort_reach_the_model(app, client):
    app.server.script(right())
    client.predict(model="qwen-3b", seed=1, max_tokens=300, reasoning_effort="low", api_name="/run")
    body = app.server.requests[0].body
    assert (body["max_tokens"], body["reasoning_effort"]) == (300, "low")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "qwen-7b"}, "needs a Hugging Face token"),
        ({"model": None}, "Name a model"),
        ({"max_turns": 33}, "from 1 to 32"),
        ({"seed": "seven"}, "seed"),
        ({"temperature": "hot"}, "temperature"),
        ({"rules": ["classic"]}, "rules"),
    ],
)
def test_a_bad_setting_reaches_the_caller_as_a_sentence(app, client, arguments, message):
    with pytest.raises(AppError, match=message):
        client.predict(api_name="/run", **arguments)
    assert app.site.runs == 0
