"""What a request asks for, and how it is adapted to a server that rejects it."""

import asyncio

import pytest

from physix import Episode, PlayerError
from physix.players import make_player
from physix.players.player import share_seed
from physix.players.prompts.chat import build_messages
from physix.players.prompts.token_estimate import estimate_tokens
from physix.players.run import Run
from tests.players.asking import LAW, OBSERVATION, ask
from tests.support.endpoint import status, streamed


def refusal(message, **fields):
    return status(400, {"error": {"message": message, **fields}})


def prompt_tokens(body):
    return sum(estimate_tokens(message["content"]) for message in body["messages"])


@pytest.mark.parametrize(
    ("model", "options", "tokens", "small_prompt"),
    [
        ("qwen-3b", {}, 512, True),
        ("qwen-3b", {"max_tokens": 3000}, 3000, True),
        ("Qwen/Qwen2.5-3B-Instruct", {}, 512, True),
        ("gpt-oss-120b", {}, 32_768, False),
        ("org/other", {"max_tokens": 0}, 16_384, False),
    ],
)
def test_the_card_sets_budget_and_prompt(router, model, options, tokens, small_prompt):
    ask(make_player(model, token="hf_typed", **options))
    body = router.requests[0].body
    assert body["max_tokens"] == tokens
    assert (body["messages"] == build_messages(OBSERVATION)) == small_prompt
    assert not {"seed", "reasoning_effort"} & set(body)


@pytest.mark.parametrize(("given", "sent"), [(None, 7), (0, 0)])
def test_the_seed_is_the_episodes_unless_one_is_given(endpoint, given, sent):
    player = make_player("m", base_url=endpoint.url, seed=given, reasoning_effort="High")
    share_seed(player, 7)
    ask(player)
    body = endpoint.requests[0].body
    assert (body["seed"], body["reasoning_effort"]) == (sent, "high")


def test_a_server_that_refuses_max_tokens_and_temperature_says_so_once_a_run(endpoint):
    def strict(exchange):
        body = exchange.seen.body
        step = LAW
        if "max_tokens" in body:
            step = refusal(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
                param="max_tokens",
            )
        elif "temperature" in body:
            step = refusal("Only 1 will do.", param="temperature", code="unsupported_value")
        exchange.play(step)

    endpoint.script(strict)
    replies = ask(make_player("m", base_url=endpoint.url, reasoning_effort="low"), times=3)
    assert [reply.text for reply in replies] == [LAW] * 3
    last = endpoint.requests[-1].body
    assert (last["max_completion_tokens"], last["reasoning_effort"]) == (16_384, "low")
    assert len(endpoint.requests) == 3 + 2


EXTRA = {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]}
REFUSED = [
    (status(422, EXTRA), {"seed"}),
    (status(400, [{"error": {"message": 'Unknown name "seed"'}}]), {"seed"}),
    (refusal("Unrecognized arguments: seed, stream_options"), {"seed", "stream_options"}),
    (refusal("Get verified to stream this model.", param="stream"), {"stream", "stream_options"}),
    (refusal('"m" does not support thinking'), {"reasoning_effort"}),
    (refusal("temperature is not supported for reasoning models"), {"temperature"}),
]


@pytest.mark.parametrize(("step", "dropped"), REFUSED)
def test_only_what_the_server_names_is_dropped(endpoint, step, dropped):
    endpoint.script(step, LAW)
    [reply] = ask(make_player("m", base_url=endpoint.url, seed=1, reasoning_effort="low"))
    first, second = (request.body for request in endpoint.requests)
    assert (reply.text, set(first) - set(second)) == (LAW, dropped)


def test_a_value_out_of_range_is_the_users_to_change(endpoint):
    endpoint.script(refusal("temperature must be at most 1"), LAW)
    [error] = ask(make_player("m", base_url=endpoint.url, temperature=1.5))
    assert "must be at most 1" in str(error)


def test_a_server_that_keeps_up_its_complaint_is_not_asked_for_ever(endpoint):
    endpoint.script(refusal("Unsupported: max_tokens, max_completion_tokens and seed"))
    [error] = ask(make_player("m", base_url=endpoint.url, seed=1))
    assert isinstance(error, PlayerError)
    assert len(endpoint.requests) == 3


def test_a_model_with_no_system_role_gets_the_task_from_the_user(endpoint):
    endpoint.script(refusal("System role not supported"), LAW)
    ask(make_player("m", base_url=endpoint.url))
    [message] = endpoint.requests[1].body["messages"]
    assert message["role"] == "user"
    assert all(part in message["content"] for part in ("physicist", OBSERVATION.hint))


@pytest.mark.parametrize(
    ("message", "tokens"),
    [
        ("max_tokens is too large: 16384. This model supports at most 4096 tokens.", 4096),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        ("max_tokens is too high", 8192),
    ],
)
def test_a_limit_on_the_reply_alone_leaves_the_prompt_whole(endpoint, message, tokens):
    endpoint.script(status(400, {"message": message, "code": 400}), LAW)
    ask(make_player("m", base_url=endpoint.url))
    first, second = (request.body for request in endpoint.requests)
    assert (second["max_tokens"], second["messages"]) == (tokens, first["messages"])


TOO_LONG = [
    ("This model's maximum context length is 4096 tokens. However, you requested 21000.", 1),
    ("'max_tokens' is too large: 16384. The maximum context length is 4,096 tokens.", 1),
    ("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 900 `inputs` tokens", 1),
    ("The request exceeds the available context size", 2),
]


@pytest.mark.parametrize(("message", "refusals"), TOO_LONG)
def test_a_server_with_4096_tokens_of_context_plays_a_whole_episode(endpoint, message, refusals):
    def small(exchange):
        body = exchange.seen.body
        fits = prompt_tokens(body) + body["max_tokens"] <= 4096
        exchange.play("x'' = -k*x" if fits else status(400, {"message": message, "code": 400}))

    endpoint.script(small)
    episode = Episode("damped_spring", seed=0, max_turns=4, rules="discovery")
    record = asyncio.run(Run(episode, make_player("m", base_url=endpoint.url)).finish())
    assert (len(record["turns"]), len(endpoint.requests)) == (4, 4 + refusals)
    assert endpoint.requests[-1].body["max_tokens"] == 2048


@pytest.mark.parametrize(
    ("loaded", "context"), [([{"name": "m:latest", "context_length": 8192}], 8192), ([], 4096)]
)
def test_ollama_is_asked_for_its_context_since_it_cuts_a_prompt_in_silence(
    endpoint, loaded, context
):
    endpoint.models_step = status(200, {"models": loaded})
    endpoint.script(streamed(LAW, system_fingerprint="fp_ollama"))
    seen = Episode("kepler_orbit", seed=0, rules="discovery").observation
    ask(make_player("m", base_url=endpoint.url), times=2, observation=seen)
    sizes = [prompt_tokens(r.body) + r.body["max_tokens"] for r in endpoint.requests]
    assert [context / 2 < size <= context for size in sizes] == [False, True, True]
    assert [lookup.path for lookup in endpoint.lookups] == ["/api/ps"]


def test_a_reasoning_effort_that_is_left_out_is_noted(endpoint):
    endpoint.script(refusal('"m" does not support thinking'), LAW)
    [reply] = ask(make_player("m", base_url=endpoint.url, reasoning_effort="low"))
    assert "reasoning effort was left out" in reply.note


def test_openrouters_budget_is_taken_up_and_its_providers_words_are_shown(endpoint):
    affordable = {"error": {"message": "You requested 16384 tokens, but can only afford 900."}}
    raw = {"raw": '{"error": {"message": "The GPU is on fire."}}'}
    provider = {"error": {"message": "Provider returned error", "metadata": raw}}
    endpoint.script(status(402, affordable), LAW, status(400, provider))
    first, second = ask(make_player("m", base_url=endpoint.url), times=2)
    assert (first.text, endpoint.requests[1].body["max_tokens"]) == (LAW, 900)
    assert "The GPU is on fire" in str(second)


def test_a_cloud_model_of_ollama_keeps_its_context(endpoint):
    chunk = {"system_fingerprint": "fp_ollama", "choices": [{"message": {"content": LAW}}]}
    endpoint.script(status(200, chunk))
    ask(make_player("gpt-oss:120b-cloud", base_url=endpoint.url))
    assert [r.body["max_tokens"] for r in endpoint.requests if r.body] == [16_384]
