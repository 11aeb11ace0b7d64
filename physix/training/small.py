"""Training a small model on briefs, on a CPU. Needs the `train` extra.

A round plays problems with the model as it stands, and then takes gradient steps on lessons. The
supervised rounds teach the true constants, also after the model's own mistakes. The reward rounds
teach the best of its own samples.
"""

import io
import json
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from peft import get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import save
from tqdm import tqdm

from physix.episode.episode import Episode
from physix.errors import InputError
from physix.files import PRESETS, write_whole
from physix.players.brief import BRIEF_VERSION, build_brief
from physix.players.request import DEFAULT_TEMPERATURE
from physix.training import lessons
from physix.training.lessons import Lesson
from physix.training.recipe import claim_folder
from physix.training.trainer import load_with_lora

_LESSONS_A_STEP, _KEPT_TOGETHER = 6, 3
_WARM_UP = 0.02
# The law is soon known by heart, so after the first rounds few lessons spend tokens on it.
_ROUNDS_WITH_LAW, _LATER_SHARE_WITH_LAW = 3, 0.08
_MOST_CONSTANT_TOKENS = 36
_EXPLORING_TEMPERATURE = 0.8
# How far each first turn moves the running share of a system's failures.
_FORGETTING = 0.1


@dataclass(frozen=True)
class SmallRecipe:
    """presets/physix-135m/recipe.toml explains the fields."""

    model: str
    lora_rank: int
    seed: int
    rounds: int
    played: int
    fresh: int
    rate: float
    reward_rounds: int
    generations: int
    reward_rate: float

    @classmethod
    def read(cls, name: str) -> "SmallRecipe":
        """From a file, or from the preset of that name."""
        path = Path(name) if Path(name).is_file() else PRESETS / name / "recipe.toml"
        try:
            return cls(**tomllib.loads(path.read_text("utf-8")))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"Cannot read the recipe '{name}': {error}") from None


def train_small(recipe: SmallRecipe, out: Path, bf16: bool = True) -> Path:
    """Leaves an adapter in `out`/supervised and in `out`/rewarded. An interrupted run resumes."""
    torch.manual_seed(recipe.seed)
    student = _Student(recipe, bf16)
    claim_folder(out, asdict(recipe) | {"brief_version": BRIEF_VERSION})
    checkpoint, total = out / "checkpoint.pt", recipe.rounds + recipe.reward_rounds
    done = student.restore(checkpoint) if checkpoint.exists() else 0
    for number in (bar := tqdm(range(done, total), initial=done, total=total, unit="round")):
        rng = np.random.default_rng([recipe.seed, number])
        torch.manual_seed(int(rng.integers(2**32)))
        teach = student.supervised_round if number < recipe.rounds else student.reward_round
        loss = teach(number, rng)
        bar.set_postfix(loss=loss, first_turns_converged=1 - np.mean([*student.failures.values()]))
        if number + 1 in (recipe.rounds, total):
            student.export(out / ("supervised" if number < recipe.rounds else "rewarded"))
        student.save(checkpoint, number + 1)
    return out


class _Student:
    def __init__(self, recipe: SmallRecipe, bf16: bool) -> None:
        self.recipe, self._bf16 = recipe, bf16
        self.model, self.tokenizer = load_with_lora(recipe.model, recipe.lora_rank, bf16)
        # On a CPU and with a mask, this is a quarter faster than PyTorch's fused attention.
        self.model.set_attn_implementation("eager")
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self.weights, betas=(0.9, 0.98), weight_decay=0.0)
        self.failures = dict.fromkeys(lessons.hinted_systems(), 1.0)

    def supervised_round(self, number: int, rng: np.random.Generator) -> float:
        recipe = self.recipe
        taught = [
            *map(lessons.true_lesson, lessons.draw_episodes(recipe.fresh, self.failures, rng))
        ]
        for episode, first in self._played(rng):
            taught += [first] if episode.done else [first, lessons.true_lesson(episode)]
        with_law = 1.0 if number < _ROUNDS_WITH_LAW else _LATER_SHARE_WITH_LAW
        losses = []
        for share, batch in _batches(taught, rng):
            progress = (number + share) / recipe.rounds
            rate = recipe.rate * min(progress / _WARM_UP, 1.6 * (1 - progress), 1.0)
            losses.append(self._step(batch, rng.random(len(batch)) < with_law, rate))
        return float(np.mean(losses))

    def reward_round(self, number: int, rng: np.random.Generator) -> float:
        count = self.recipe.generations
        episodes = [episode for episode, _ in self._played(rng) if not episode.done]
        episodes += lessons.draw_episodes(self.recipe.played, self.failures, rng)
        briefs = [build_brief(episode.observation) for episode in episodes]
        samples = zip(
            *(self._sample(briefs, _EXPLORING_TEMPERATURE) for _ in range(count)), strict=True
        )
        taught = [*filter(None, map(lessons.best_lesson, episodes, samples))]
        losses = [
            self._step(
                batch, rng.random(len(batch)) < _LATER_SHARE_WITH_LAW, self.recipe.reward_rate
            )
            for _, batch in _batches(taught, rng)
        ]
        return float(np.mean(losses or [np.nan]))

    def _played(self, rng: np.random.Generator) -> Iterator[tuple[Episode, Lesson]]:
        """Episodes after the model's first turn, each with the lesson for that turn."""
        episodes = lessons.draw_episodes(self.recipe.played, self.failures, rng)
        firsts = [*map(lessons.true_lesson, episodes)]
        tries = self._sample([lesson.brief for lesson in firsts], DEFAULT_TEMPERATURE)
        for episode, first, constants in zip(episodes, firsts, tries, strict=True):
            if not lessons.play(episode, constants):
                episode.end()
            failed = not episode.turns[0].converged
            self.failures[first.system_id] += _FORGETTING * (
                failed - self.failures[first.system_id]
            )
            yield episode, first

    @torch.no_grad()
    def _sample(self, briefs: Sequence[str], temperature: float) -> list[str]:
        """The first line of a reply to each."""
        lines, newline = dict[int, str](), self.tokenizer.encode("\n")
        # Briefs of like length go together, which saves padding.
        for rows in np.array_split(np.argsort([*map(len, briefs)]), -(-len(briefs) // 16)):
            texts = [briefs[row] for row in rows]
            batch = self.tokenizer(texts, padding=True, padding_side="left", return_tensors="pt")
            with torch.autocast("cpu", enabled=self._bf16):
                tokens = self.model.generate(
                    **batch,
                    do_sample=True,
                    temperature=temperature,
                    max_new_tokens=_MOST_CONSTANT_TOKENS,
                    eos_token_id=newline,
                )
            replies = self.tokenizer.batch_decode(tokens[:, batch["input_ids"].shape[1] :])
            lines |= dict(zip(rows, replies, strict=True))
        return [lines[row].partition("\n")[0] for row in range(len(briefs))]

    def _step(self, batch: Sequence[Lesson], with_law: np.ndarray, rate: float) -> float:
        encode = self.tokenizer.encode
        pairs = [
            (encode(x.brief), encode(x.reply(law))) for x, law in zip(batch, with_law, strict=True)
        ]
        inputs, rows, targets = packed(pairs)
        with torch.autocast("cpu", enabled=self._bf16):
            logits = self.model(**inputs, logits_to_keep=rows, use_cache=False).logits[0]
        loss = torch.nn.functional.cross_entropy(logits.float(), targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def save(self, path: Path, done: int) -> None:
        adapter, file = get_peft_model_state_dict(self.model), io.BytesIO()
        torch.save((adapter, self.optimizer.state_dict(), self.failures, done), file)
        write_whole(path, file.getvalue())

    def restore(self, path: Path) -> int:
        adapter, optimizer, self.failures, done = torch.load(path)
        set_peft_model_state_dict(self.model, adapter)
        self.optimizer.load_state_dict(optimizer)
        return done

    def export(self, folder: Path) -> None:
        """As PEFT reads it, in float16, with the version of the briefs that it was taught."""
        tensors = {name: w.half() for name, w in get_peft_model_state_dict(self.model).items()}
        stored = save(tensors, {"brief_version": str(BRIEF_VERSION)})
        write_whole(folder / "adapter_model.safetensors", stored)
        config = self.model.peft_config["default"].to_dict()
        kept = ("peft_type", "task_type", "base_model_name_or_path", "r", "lora_alpha")
        shown = {key: config[key] for key in kept} | {"target_modules": "all-linear"}
        write_whole(folder / "adapter_config.json", json.dumps(shown, indent=2) + "\n")


def _batches(
    taught: list[Lesson], rng: np.random.Generator
) -> Iterator[tuple[float, list[Lesson]]]:
    """Shuffled in groups, which mostly share a hint. Each comes with its place in the round."""
    groups = rng.permutation(np.arange(0, len(taught), _KEPT_TOGETHER))
    shuffled = [lesson for first in groups for lesson in taught[first : first + _KEPT_TOGETHER]]
    for first in range(0, len(shuffled), _LESSONS_A_STEP):
        yield (first + 1) / len(shuffled), shuffled[first : first + _LESSONS_A_STEP]


def packed(
    pairs: Sequence[tuple[list[int], list[int]]],
) -> tuple[dict[str, torch.Tensor], torch.Tensor, torch.Tensor]:
    """Prompts and replies as one row that holds each common beginning once: a prefix tree.

    Gives the model's inputs, the positions that predict a token of a reply, and those tokens.
    """
    nodes: dict[tuple[int, int], int] = {}
    rows, targets = [], []
    for prompt, reply in pairs:
        node, path = -1, []
        for token in [*prompt, *reply[:-1]]:
            node = nodes.setdefault((node, token), len(nodes))
            path.append(node)
        rows += path[-len(reply) :]
        targets += reply
    sees = np.eye(len(nodes), dtype=bool)
    for (parent, _), node in nodes.items():
        if parent >= 0:
            sees[node] |= sees[parent]
    inputs = {
        "input_ids": torch.tensor([[token for _, token in nodes]]),
        "position_ids": torch.tensor(sees.sum(axis=1) - 1)[None],
        "attention_mask": torch.where(torch.tensor(sees), 0.0, -torch.inf)[None, None],
    }
    return inputs, torch.tensor(rows), torch.tensor(targets)
