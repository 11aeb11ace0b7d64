import subprocess
import sys

import pytest

from physix import InputError
from physix.files import PRESETS
from physix.players import make_player
from physix.players.cards import cards
from physix.players.factory import default_model, endpoint_at
from physix.players.remote.access import Access


def test_without_a_model_server_qwen_3b_uses_the_router_and_physix_says_how_to_serve_it():
    assert [(card.card_id, card.place, card.set_up) for card in cards().values()] == [
        ("physix-135m", "cpu", True),
        ("smollm-135m", "cpu", True),
        ("physix-3b", "server", False),
        ("qwen-3b", "router", True),
        ("qwen-7b", "router", True),
        ("gpt-oss-120b", "router", True),
        ("search", "search", True),
    ]
    with pytest.raises(InputError, match=r"not set up.*PHYSIX_INFER_URL"):
        make_player("physix-3b", token="hf_typed")


def test_the_default_is_the_first_card_that_is_ready(endpoint, monkeypatch):
    assert default_model(use_saved_token=True) == "search"
    monkeypatch.setenv("HF_TOKEN", "hf_saved")
    assert default_model() == "search"
    assert default_model(use_saved_token=True) == "qwen-3b"
    monkeypatch.setenv("PHYSIX_INFER_URL", endpoint.url)
    assert default_model() == "physix-3b"


def test_a_ready_model_is_the_default_even_where_the_search_is_listed_first(tmp_path, monkeypatch):
    models, search = (PRESETS / "models.toml").read_text().split("\n[search]")
    (tmp_path / "models.toml").write_text(f"[search]{search}\n{models}")
    monkeypatch.setenv("PHYSIX_MODELS", str(tmp_path / "models.toml"))
    monkeypatch.setenv("HF_TOKEN", "hf_saved")
    assert default_model(use_saved_token=True) == "qwen-3b"


def test_model_ids_come_from_a_file(tmp_path, monkeypatch):
    text = (PRESETS / "models.toml").read_text().replace("7B-Instruct:featherless-ai", "7B:other")
    (tmp_path / "models.toml").write_text(text)
    monkeypatch.setenv("PHYSIX_MODELS", str(tmp_path / "models.toml"))
    assert make_player("qwen-7b", token="hf_typed").name == "Qwen/Qwen2.5-7B:other"


def test_a_card_without_a_model_is_refused_and_not_played_by_the_search(with_card):
    with_card("")
    with pytest.raises(InputError, match="needs a server_model or a router_model"):
        cards()


@pytest.mark.parametrize(
    "sizes", ["context_tokens = '8k'", "context_tokens = 4096\nmax_tokens = 4096"]
)
def test_a_card_whose_sizes_leave_no_room_is_refused(with_card, sizes):
    with_card(f'router_model = "org/model"\n{sizes}')
    with pytest.raises(InputError, match=r"\[mine\].*context_tokens and max_tokens"):
        cards()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("qwen7b", {}, "Did you mean 'qwen-7b'"),
        ("qwen-7b", {}, "needs a Hugging Face token"),
        ("qwen-7b", {"token": "hf_secret é"}, "Copy it again"),
        ("qwen-7b", {"token": "hf_secret\nmore"}, "Copy it again"),
        ("hf_secret" + "x" * 30, {}, "looks like a token"),
        ("search", {"temperature": float("nan")}, "from 0 to 2"),
        ("search", {"max_tokens": -5}, "reply budget.*from 1 to"),
        ("search", {"reasoning_effort": "utmost"}, "one of none, minimal, low"),
        ("", {}, "Name a model"),
        ("m", {"base_url": "localhost:8000"}, "http://"),
        ("m", {"base_url": "http://localhost:port"}, "http://"),
        ("m", {"base_url": "http://me:hf_secret@localhost/v1"}, "plain address"),
    ],
)
def test_a_bad_setting_is_refused_without_repeating_a_secret(monkeypatch, model, options, message):
    monkeypatch.setenv("HF_TOKEN", "hf_secret_of_the_owner")
    with pytest.raises(InputError, match=message) as refusal:
        make_player(model, **options)
    assert "hf_secret" not in str(refusal.value)


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_usual_spellings_of_a_base_url_mean_the_same(path):
    assert endpoint_at(f" http://localhost:8000{path} ").base_url == "http://localhost:8000/v1"


@pytest.mark.parametrize(
    ("host", "share", "variable", "private"),
    [
        ("127.0.0.1", False, None, True),
        ("localhost", False, None, True),
        ("[::1]", False, None, True),
        ("0.0.0.0", False, None, False),
        ("127.0.0.1", True, None, False),
        ("127.0.0.1", False, "SPACE_ID", False),
        ("127.0.0.1", False, "PHYSIX_PUBLIC", False),
    ],
)
def test_only_a_launch_that_nobody_else_can_reach_is_private(
    monkeypatch, host, share, variable, private
):
    if variable:
        monkeypatch.setenv(variable, "1")
    access = Access.of_launch(host, share)
    assert access.private == access.use_saved_token == private


def test_an_owner_who_shares_the_token_still_allows_no_urls(monkeypatch):
    monkeypatch.setenv("PHYSIX_SHARE_TOKEN", "1")
    assert Access(private=False).use_saved_token
    with pytest.raises(InputError, match="your own machine"):
        Access(private=False).check_base_url("http://localhost:8000")


def test_importing_physix_loads_neither_gradio_nor_a_model_client():
    code = "import sys, physix, physix.players; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"gradio", "httpx2", "torch", "huggingface_hub"} & set(loaded)
