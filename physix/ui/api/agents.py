"""Episodes that an outside agent plays turn by turn, through the API or as MCP tools."""

import asyncio
import json
import secrets
from typing import Any

import gradio as gr

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.turn import Turn
from physix.errors import InputError, check_whole_number
from physix.players.prompts.chat import build_messages
from physix.problems.catalogue import DEFAULT_SYSTEM, MAX_SEED, systems
from physix.problems.problem import DEFAULT_NOISE
from physix.ui.api.serving import Json, admitted
from physix.ui.games import Game
from physix.ui.quotas import caller_of
from physix.ui.site import Site

LIFETIME_S = 3600
MAX_EPISODES = 500
MAX_BYTES = 200_000_000


class AgentEndpoints:
    """Gradio's API page and its list of tools show these signatures and docstrings."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._games = site.store(
            LIFETIME_S,
            MAX_EPISODES,
            max_bytes=MAX_BYTES,
            size=lambda game: game.size,
            owner=lambda game: game.owner,
        )

    async def systems(self, request: gr.Request) -> list[Json]:
        """The systems that can be played, each with its system_id, variables and hint."""
        listed = [system.to_dict() for system in systems().values()]
        return _as_text(listed) if _is_tool_call(request) else listed

    async def start(
        self,
        request: gr.Request,
        system_id: str = DEFAULT_SYSTEM,
        seed: int | None = None,
        max_turns: int = DEFAULT_TURNS,
        rules: str = "classic",
        noise: float = DEFAULT_NOISE,
        blind: bool = False,
    ) -> Json:
        """Begin an episode in which you find the differential equation behind noisy data. Gives
        its id and the observation. Answer with step.

        Args:
            system_id: One of those that systems lists, or generated for a new law from each seed.
            seed: Fixes the problem. If None, one is drawn, and withheld until the end.
            max_turns: The turn budget, from 1 to 32.
            rules: classic, discovery (constants are fitted) or experiment (you choose starts too).
            noise: As a share of each curve's spread, from 0 to 0.2.
            blind: Hide the hint and the variables' names.
        """

        def begin() -> Json:
            # The usual random seeds are so few that an agent could try them all against the data.
            used_seed = secrets.randbelow(MAX_SEED + 1) if seed is None else seed
            episode = Episode(
                system_id, used_seed, max_turns, rules, noise=noise, blind=blind, show_fitted=False
            )
            key = self._games.add(Game(episode, caller_of(request)))
            if _is_tool_call(request):
                return _as_text({"id": key, **_briefing(episode)})
            return {"id": key, "observation": episode.observation.to_dict()}

        async with admitted(self._site, request):
            return await asyncio.to_thread(begin)

    async def step(self, request: gr.Request, id: str, reply: str | Json) -> Json:
        """Propose a law for an episode that start began. Gives the scored turn and the next
        observation, and at the end the verdict and the true law.

        Args:
            id: The one that start gave.
            reply: An object, or its text, like {"equation": "d2x/dt2 = -k*x", "params": {"k": 4}}.
        """

        def play(game: Game) -> Json:
            episode = game.episode
            turn = game.step(json.dumps(reply) if isinstance(reply, dict) else reply)
            if _is_tool_call(request):
                return _as_text(_answer(episode, turn))
            return {
                "turn": turn.to_dict(),
                "observation": episode.observation.to_dict(),
                "done": episode.done,
                "record": episode.to_dict() if episode.done else None,
            }

        async with admitted(self._site, request):
            game = self._game(id)
            async with game.lock:
                return await asyncio.to_thread(play, game)

    async def data(self, request: gr.Request, id: str, experiment: int = 1) -> str:
        """Every row of one experiment, as CSV. The observation shows only some. Costs no turn.

        Args:
            id: The one that start gave.
            experiment: Its number, from 1.
        """
        async with admitted(self._site, request):
            runs = self._game(id).episode.observation.experiments
            number = check_whole_number(experiment, "The experiment", 1, len(runs))
            run = runs[number - 1]
            lines = [",".join(["t", *run.values])]
            for row in zip(run.t, *run.values.values(), strict=True):
                lines.append(",".join(f"{value:.7g}" for value in row))
            return "\n".join(lines)

    def _game(self, key: str) -> Game:
        game = self._games.get(str(key))
        if not game:
            raise InputError(
                f"No episode has that id. One is kept for {LIFETIME_S // 60} minutes after "
                "its last step. Start another."
            )
        return game


def _is_tool_call(request: gr.Request) -> bool:
    """Gradio's MCP server calls the endpoints as a client would, under this name."""
    return request.headers.get("x-gradio-user") == "mcp"


def _as_text(result: object) -> Any:
    """Anything but text would reach an assistant as Python's `repr`."""
    return json.dumps(result, indent=0, ensure_ascii=False)


def _briefing(episode: Episode) -> Json:
    """What a language model is told in any other episode."""
    task, data = (message["content"] for message in build_messages(episode.observation))
    instructions = [*task.splitlines(), "The tool `data` gives every row of an experiment."]
    observation = [line for line in data.splitlines() if line]
    return {"instructions": instructions, "observation": observation}


def _answer(episode: Episode, turn: Turn) -> Json:
    """A turn's result for an MCP client, short enough for an assistant to read."""
    answer = {
        "turn": turn.turn,
        "equation": turn.equation,
        "params": {name: float(f"{value:.4g}") for name, value in turn.params.items()},
        "match": round(turn.reward.match, 4),
        "feedback": turn.mismatch_summary,
        "done": episode.done,
    }
    verdict = episode.verdict
    truth = episode.problem.truth
    if verdict and truth:
        return answer | {
            "status": episode.status,
            "verdict": verdict.label,
            "meaning": verdict.meaning,
            "true_law": truth.equation.filled(truth.params).text(),
            "seed": episode.seed,
        }
    answer["turns_left"] = episode.max_turns - turn.turn
    if episode.ruleset.chooses_experiments:
        answer["experiments"] = [run.initial for run in episode.problem.experiments]
        answer["experiments_left"] = episode.experiments_left
    if turn.experiment:
        answer["observation"] = _briefing(episode)["observation"]
    return answer
