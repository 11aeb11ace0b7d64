import pytest

from physix.files import PRESETS
from physix.players.remote import player as llm


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(llm, "FIRST_RETRY_S", 0.001)


@pytest.fixture
def with_card(tmp_path, monkeypatch):
    """Puts a card `mine`, with the given fields, before the presets."""

    def add(fields):
        card = f'[mine]\nlabel = "Mine"\nbadge = ""\ndescription = ""\n{fields}\n'
        (tmp_path / "models.toml").write_text(card + (PRESETS / "models.toml").read_text())
        monkeypatch.setenv("PHYSIX_MODELS", str(tmp_path / "models.toml"))

    return add
