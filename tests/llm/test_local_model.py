"""SmolLM2-135M in this process. Skipped without the `local` extra."""

import asyncio

import pytest

from physix.episode.audit import replay
from physix.episode.episode import Episode
from physix.files import PRESETS
from physix.players import make_player
from physix.players.cards import can_run_models
from physix.players.run import Run
from tests.players.asking import OBSERVATION, ask
from tests.support.endpoint import eventually

pytestmark = [
    pytest.mark.llm,
    pytest.mark.skipif(not can_run_models(), reason="needs the extra 'local'"),
]


@pytest.fixture(autouse=True)
def _card(weights, tmp_path, monkeypatch):
    card = f"[smol]\nlabel = 'Smol'\nbadge = ''\ndescription = ''\nlocal_model = '{weights}'\n"
    (tmp_path / "models.toml").write_text(card + (PRESETS / "models.toml").read_text())
    monkeypatch.setenv("PHYSIX_MODELS", str(tmp_path / "models.toml"))


def test_a_folder_of_weights_plays_an_episode_with_no_server():
    episode = Episode("newton_cooling", seed=0, max_turns=1)
    record = asyncio.run(Run(episode, make_player("smol", max_tokens=6, temperature=0)).finish())
    [turn] = record["turns"]
    assert (record["player"], turn["cut_off"], turn["usage"]["output"]) == ("Smol", True, 6)
    assert turn["raw_completion"].strip()
    assert replay(record).discrepancies == []


def test_a_seed_repeats_a_reply():
    players = [make_player("smol", max_tokens=8, temperature=2, seed=seed) for seed in (1, 1, 2)]
    first, again, other = (ask(player)[0].text for player in players)
    assert first == again != other


def test_it_streams_and_stops_when_cancelled():
    player = make_player("smol", max_tokens=2000, temperature=0)

    async def cancel():
        turn = asyncio.create_task(player.propose(OBSERVATION))
        early = await asyncio.to_thread(eventually, lambda: player.writing.text, 120)
        assert not turn.done()
        turn.cancel()
        # There is one model, so this is answered only once the first reply has stopped.
        await make_player("smol", max_tokens=1).propose(OBSERVATION)
        return early

    early = asyncio.run(cancel())
    assert len(player.writing.text) < len(early) + 30
