"""The suite `physix-2` as a task for Inspect. Needs the `inspect` extra.

inspect eval physix/physix_2 --model PROVIDER/MODEL
"""

from typing import Any

from physix import extras

extras.require("inspect", "The Inspect task")

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageUser,
    ContentReasoning,
    GenerateConfig,
    get_model,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import LimitExceededError

from physix.bench.floor import floor_rate
from physix.bench.intervals import rate
from physix.bench.outcome import Outcome
from physix.bench.plan import Job, Plan, read_seeds
from physix.bench.playing import Entrant, play_job
from physix.bench.summary import rates_by_level
from physix.episode.episode import DEFAULT_TURNS
from physix.episode.turn import Observation
from physix.players.language_model import LanguageModel
from physix.players.player import Reply
from physix.players.request import AMPLE, DEFAULT_TEMPERATURE, Sampling, TokenBudget
from physix.problems.catalogue import TEST_SUITE, get_system
from physix.problems.problem import DEFAULT_NOISE
from physix.verifier.rules import EXPERIMENT, SCORING_VERSION
from physix.verifier.verdict_types import GRADED, LABELS, RECOVERED

# The key under which the solver leaves an episode's record for the scorer.
_RECORD_KEY = "physix_record"
_TRANSCRIPT_FIELDS = ("turn", "equation", "params", "experiment", "mismatch_summary")


@task
def physix_2(
    seeds: int | str = 1,
    context_tokens: int = AMPLE.context_tokens,
    max_turns: int = DEFAULT_TURNS,
    noise: float = DEFAULT_NOISE,
) -> Task:
    """Find the law behind noisy data, in 100 problems. The options are those of `physix bench`.

    `context_tokens` is the model's context, within which the prompt and the reply are kept.
    """
    plan = _plan(noise, max_turns)
    budget = AMPLE.within(context_tokens)
    # Inspect chooses the model later, so the jobs name none.
    jobs = plan.jobs(models=[""], seeds=read_seeds(str(seeds)))
    return Task(
        dataset=[_sample(job) for job in jobs],
        solver=play_episode(noise, max_turns, context_tokens),
        scorer=verdict(noise, max_turns),
        config=GenerateConfig(temperature=DEFAULT_TEMPERATURE, max_tokens=budget.reply_tokens),
        # An outage is an error of its sample, which `inspect eval-retry` plays again.
        continue_on_fail=True,
        version=SCORING_VERSION,
        metadata={"suite_hash": plan.suite_hash},
    )


def _plan(noise: float, max_turns: int) -> Plan:
    return Plan(TEST_SUITE, EXPERIMENT, noise, max_turns=max_turns)


def _sample(job: Job) -> Sample:
    system = get_system(job.system_id)
    metadata = {"system_id": job.system_id, "seed": job.seed, "level": system.level}
    return Sample(system.hint, id=f"{job.system_id}-{job.seed}", metadata=metadata)


class _InspectPlayer(LanguageModel):
    """Plays through Inspect's model. Each turn is a fresh prompt, as on the page."""

    def __init__(self, state: TaskState, budget: TokenBudget) -> None:
        super().__init__(str(state.model), budget, Sampling())
        self._state = state

    async def propose(self, observation: Observation) -> Reply | None:  # type: ignore[override]
        try:
            return await super().propose(observation)
        except LimitExceededError:
            # One of Inspect's limits ends the episode, and the last law is judged.
            return None

    async def _write(self, observation: Observation) -> None:
        system, user = (message["content"] for message in await self._messages(observation))
        prompt: list[ChatMessage] = [
            ChatMessageSystem(content=system),
            ChatMessageUser(content=user),
        ]
        output = await get_model().generate(prompt, config=GenerateConfig(seed=self.sampling.seed))
        if output.error or output.stop_reason == "model_length":
            raise RuntimeError(
                output.error or "The prompt is too long for this model. Lower -T context_tokens."
            )

        # The sample's log shows the system message once, and then every prompt and reply.
        system_message, user_message = prompt
        earlier = [system_message] if observation.turn == 1 else self._state.messages
        self._state.messages = [*earlier, user_message, output.message]
        self._state.output = output

        parts = output.message.content_list
        thoughts = (part.reasoning for part in parts if isinstance(part, ContentReasoning))
        reply = self._completion
        reply.add(output.completion, "".join(thoughts))
        reply.finish_reason = "length" if output.stop_reason == "max_tokens" else "stop"
        if output.usage:
            reply.usage = {
                "prompt_tokens": output.usage.input_tokens,
                "completion_tokens": output.usage.output_tokens,
            }


@solver
def play_episode(noise: float, max_turns: int, context_tokens: int) -> Solver:
    plan = _plan(noise, max_turns)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        job = Job(str(state.model), state.metadata["system_id"], state.metadata["seed"], plan)
        player = _InspectPlayer(state, AMPLE.within(context_tokens))
        record = await play_job(job, Entrant(lambda: player))
        for turn in record["turns"]:
            transcript().info({key: turn[key] for key in _TRANSCRIPT_FIELDS}, source="verifier")
        state.store.set(_RECORD_KEY, record)
        return state

    return solve


def _metrics_of(scores: list[SampleScore]) -> dict[str, float]:
    """The rate of recovery with its interval and by level, and the mean of every other value."""
    recovered = _values(scores, RECOVERED)
    overall = rate(recovered) or {}
    metrics = {
        RECOVERED: overall["value"],
        f"{RECOVERED}_low": overall["low"],
        f"{RECOVERED}_high": overall["high"],
    }
    for level, at_level in rates_by_level(recovered, _metadata(scores, "level")).items():
        metrics[f"{RECOVERED}_level_{level}"] = at_level["value"]
    other_labels = [label for label in LABELS if label != RECOVERED]
    for name in (*other_labels, "converged", *GRADED):
        metrics[name] = sum(_values(scores, name)) / len(scores)
    return metrics


def _values(scores: list[SampleScore], name: str) -> list[float]:
    return [float(sample.score.as_dict()[name] or 0) for sample in scores]


def _metadata(scores: list[SampleScore], name: str) -> list[Any]:
    return [(sample.sample_metadata or {})[name] for sample in scores]


@metric
def bench_metrics(noise: float, max_turns: int) -> Metric:
    """The figures of `physix bench`, and what the baseline `template` recovers of the problems."""
    settings = _plan(noise, max_turns).settings()

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return {}
        metrics = _metrics_of(scores)
        floor = floor_rate(settings, _metadata(scores, "system_id"))
        if floor:
            metrics["template_recovered"] = floor["value"]
        return metrics

    return compute


def verdict(noise: float, max_turns: int) -> Scorer:
    """The scorer. It is defined in here because its metrics depend on these settings."""

    @scorer(metrics=[bench_metrics(noise, max_turns)], name="verdict")
    def judged() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            record = state.store.get(_RECORD_KEY)
            if record is None:
                raise RuntimeError("The episode was stopped before its verdict.")
            outcome = Outcome.of(record)
            values = {name: float(success) for name, success in outcome.successes.items()}
            values |= {name: outcome.measures[name] or 0.0 for name in GRADED}
            best_turn = record["best_turn"]
            equation = record["turns"][best_turn - 1]["equation"] if best_turn else None
            return Score(
                value=values,
                answer=equation,
                explanation=f"{outcome.label}: {record['verdict']['meaning']}",
            )

        return score

    return judged()
