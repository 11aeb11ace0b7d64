import asyncio
from types import SimpleNamespace

import pytest

from physix.players.remote.status import server_status, space_ids
from tests.support.endpoint import drop, status


def test_without_an_address_the_server_is_not_set_up():
    assert asyncio.run(server_status()).state == "not set up"


@pytest.mark.parametrize(
    ("step", "state"), [(None, "ready"), (status(503), "waking"), (drop, "unreachable")]
)
def test_the_state_follows_the_list_of_models(endpoint, monkeypatch, step, state):
    monkeypatch.setenv("PHYSIX_INFER_URL", endpoint.url)
    endpoint.models_step = step
    found = asyncio.run(server_status())
    assert found.state == state
    assert list(found.models) == (endpoint.models if state == "ready" else [])


@pytest.mark.parametrize(
    ("stage", "state"),
    [
        ("SLEEPING", "asleep"),
        ("APP_STARTING", "waking"),
        ("PAUSED", "unreachable"),
        ("RUNNING", "ready"),
    ],
)
def test_a_space_is_contacted_only_once_the_hub_says_it_runs(endpoint, monkeypatch, stage, state):
    monkeypatch.setenv("PHYSIX_INFER_URL", endpoint.url)
    monkeypatch.setenv("PHYSIX_INFER_SPACE", "owner/models")
    monkeypatch.setattr(
        "huggingface_hub.get_space_runtime", lambda space_id, token: SimpleNamespace(stage=stage)
    )
    assert asyncio.run(server_status()).state == state
    assert len(endpoint.lookups) == (1 if stage == "RUNNING" else 0)


def test_a_space_is_recognised_by_its_address():
    assert space_ids("https://my-lab-models.hf.space/v1") == ["my/lab-models", "my-lab/models"]
    assert space_ids("http://localhost:8000/v1") == []
