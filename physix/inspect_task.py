"""The suite `physix-2` as a task for Inspect. Needs the `inspect` extra.

inspect eval physix/physix_2 --model PROVIDER/MODEL
"""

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
from physix.bench.plan import Job, Plan, read_seeds
from physix.bench.playing import Entrant, play_job
from physix.bench.summary import Outcome, rate
from physix.episode.episode import DEFAULT_TURNS
from physix.episode.turn import Observation
from physix.players.player import Reply
from physix.players.remote.player import LanguageModel
from physix.players.request import AMPLE, DEFAULT_TEMPERATURE, Sampling, TokenBudget
from physix.problems.catalogue import TEST_SUITE, get_system
from physix.problems.problem import DEFAULT_NOISE
from physix.verifier.rules import EXPERIMENT, SCORING_VERSION
from physix.verifier.verdict import GRADED, LABELS, RECOVERED

_RECORD = "physix_record"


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
    plan = Plan(TEST_SUITE, EXPERIMENT, noise, max_turns=max_turns)
    budget = AMPLE.within(context_tokens)
    jobs = plan.jobs([""], read_seeds(str(seeds)))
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


def _sample(job: Job) -> Sample:
    system = get_system(job.system_id)
    facts = {"system_id": job.system_id, "seed": job.seed, "level": system.level}
    return Sample(system.hint, id=f"{job.system_id}-{job.seed}", metadata=facts)


class _InspectPlayer(LanguageModel):
    """Each turn is a fresh prompt, as on the page. The sample's messages list them all."""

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

        is_first = observation.turn == 1
        earlier = prompt[:1] if is_first else self._state.messages
        self._state.messages = [*earlier, prompt[1], output.message]
        self._state.output = output
        parts = output.message.content_list
        thoughts = (part.reasoning for part in parts if isinstance(part, ContentReasoning))
        reply = self._completion
        reply.add(output.completion, "".join(thoughts))
        reply.finish_reason = "length" if output.stop_reason == "max_tokens" else "stop"
        if usage := output.usage:
            reply.usage = {
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
            }


@solver
def play_episode(noise: float, max_turns: int, context_tokens: int) -> Solver:
    plan = Plan(TEST_SUITE, EXPERIMENT, noise, max_turns=max_turns)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        job = Job(str(state.model), state.metadata["system_id"], state.metadata["seed"], plan)
        player = _InspectPlayer(state, AMPLE.within(context_tokens))
        record = await play_job(job, Entrant(lambda: player))
        for turn in record["turns"]:
            shown = ("turn", "equation", "params", "experiment", "mismatch_summary")
            transcript().info({key: turn[key] for key in shown}, source="verifier")
        state.store.set(_RECORD, record)
        return state

    return solve


def _metrics_of(scores: list[SampleScore]) -> dict[str, float]:
    values = [each.score.as_dict() for each in scores]

    def column(name: str, rows: list[int] | None = None) -> list[float]:
        return [float(values[i][name] or 0) for i in rows or range(len(values))]

    recovered = rate(column(RECOVERED)) or {}
    found = {
        RECOVERED: recovered["value"],
        f"{RECOVERED}_low": recovered["low"],
        f"{RECOVERED}_high": recovered["high"],
    }
    levels = [(each.sample_metadata or {})["level"] for each in scores]
    for level in sorted(set(levels)):
        own = column(RECOVERED, [i for i, each in enumerate(levels) if each == level])
        found[f"{RECOVERED}_level_{level}"] = sum(own) / len(own)
    for name in (*LABELS[1:], "converged", *GRADED):
        found[name] = sum(column(name)) / len(values)
    return found


@metric
def bench_metrics(noise: float, max_turns: int) -> Metric:
    """Those of `physix bench`, with what the baseline `template` recovers of the same problems."""
    settings = Plan(TEST_SUITE, EXPERIMENT, noise, max_turns=max_turns).settings()

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return {}
        systems = [(each.sample_metadata or {})["system_id"] for each in scores]
        floor = floor_rate(settings, systems)
        return _metrics_of(scores) | ({"template_recovered": floor["value"]} if floor else {})

    return compute


def verdict(noise: float, max_turns: int) -> Scorer:
    @scorer(metrics=[bench_metrics(noise, max_turns)], name="verdict")
    def judged() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            record = state.store.get(_RECORD)
            if record is None:
                raise RuntimeError("The episode was stopped before its verdict.")
            outcome = Outcome.of(record)
            values = {name: float(success) for name, success in outcome.successes.items()}
            values |= {name: outcome.measures[name] or 0.0 for name in GRADED}
            law = record["turns"][record["best_turn"] - 1] if record["best_turn"] else {}
            return Score(
                value=values,
                answer=law.get("equation"),
                explanation=f"{outcome.label}: {record['verdict']['meaning']}",
            )

        return score

    return judged()
