"""The Inspect task, with Inspect's mock model. Runs where the `inspect` extra is."""

import pytest

from physix import Episode, evaluate
from physix.episode import write_reply
from physix.players.prompts.chat import build_messages
from physix.players.request import AMPLE
from tests.support.laws import true_reply

inspect_ai = pytest.importorskip("inspect_ai", reason="needs the inspect extra")

from inspect_ai.model import ModelOutput, ModelUsage, get_model

SYSTEMS = ("physix2_001", "physix2_002")
LINEAR = "x' = a - b*x"


def replies_for(system_id):
    """The true law after an experiment on the first problem, and a wrong one on the second."""
    episode = Episode(system_id, 0, rules="experiment")
    start = {name: high for name, (_, high) in episode.observation.allowed.items()}
    (name,) = episode.problem.variables
    wrong = LINEAR.replace("x", name)
    last = true_reply(episode) if system_id == SYSTEMS[0] else wrong
    return [write_reply(wrong, {}, experiment=start), "No idea.", last]


def answer(text):
    output = ModelOutput.from_content("mockllm", text)
    output.usage = ModelUsage(input_tokens=10, output_tokens=5, total_tokens=15)
    return output


def run(tmp_path, outputs, **options):
    (log,) = inspect_ai.eval(
        "physix/physix_2",
        model=get_model("mockllm/model", custom_outputs=outputs, memoize=False),
        task_args={"max_turns": 3},
        sample_id=[f"{system_id}-0" for system_id in SYSTEMS],
        max_samples=1,
        log_dir=str(tmp_path / "logs"),
        display="none",
        **options,
    )
    return log


@pytest.fixture(autouse=True)
def _own_folders(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def test_it_gives_the_prompts_verdicts_and_metrics_of_the_bench(tmp_path):
    replies = [reply for system_id in SYSTEMS for reply in replies_for(system_id)]
    log = run(tmp_path, map(answer, replies))

    prompts, again = [], iter(replies)

    def agent(observation):
        prompts.append(
            [each["content"] for each in build_messages(observation, AMPLE.prompt_tokens)]
        )
        return next(again)

    (bench,) = evaluate(agent, ",".join(SYSTEMS), out=tmp_path / "bench", max_turns=3)["players"]
    assert log.status == "success"
    verdicts = [sample.scores["verdict"].explanation.split(":")[0] for sample in log.samples]
    assert verdicts == [*bench["verdicts"]["0"].values()]
    assert verdicts[0] == "recovered" != verdicts[1]

    metrics = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    assert metrics["recovered_low"] == pytest.approx(bench["rates"]["recovered"]["low"])
    assert metrics["recovered"] == metrics["recovered_level_1"] == 0.5
    assert metrics["term_recall"] == pytest.approx(bench["means"]["term_recall"]["value"])

    events = [event for sample in log.samples for event in sample.events]
    said = [m.text for sample in log.samples for m in sample.messages if m.role == "user"]
    assert said == [user for _, user in prompts]
    assert [e.data["turn"] for e in events if e.event == "info"] == [1, 2, 3] * 2


def test_an_outage_is_an_error_and_no_wrong_answer(tmp_path):
    replies = iter(replies_for(SYSTEMS[0]))

    def outputs(*_):
        if reply := next(replies, None):
            return answer(reply)
        raise ConnectionError("The provider is down.")

    log = run(tmp_path, outputs)
    played, lost = log.samples
    assert log.status == "error"
    assert "The provider is down" in lost.error.message
    assert not lost.scores
    assert played.scores["verdict"].value["recovered"] == 1


def test_a_limit_of_inspects_ends_the_episode_with_a_verdict(tmp_path):
    log = run(tmp_path, lambda *_: answer("No idea."), token_limit=20)
    assert [sample.scores["verdict"].value["missed"] for sample in log.samples] == [1, 1]
