"""Training the small model by DAgger: it plays, and a teacher answers each turn that it reaches.

The schedule follows the clock, so a run ends on time and annealed on any machine. Needs the
`train` extra.
"""

import io
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from physix.files import write_whole
from physix.players.in_process.cpu_model import adapter_folder
from physix.players.prompts.brief import BRIEF_VERSION
from physix.training.folder import claim_folder
from physix.training.lessons import Lesson, demonstrate, draw_settings
from physix.training.packing import Example, pack
from physix.training.practice import Practice
from physix.training.small_recipe import Plan, SmallRecipe
from physix.training.student import Student

# The shares of the run over which the learning rate rises at the start, and falls at the end.
_WARM_UP = 0.01
_DECAY = 0.7
# The model starts to play after this share of the run, once it has learnt the form of a reply.
_DEMONSTRATIONS_ONLY = 0.08
# A law that follows from the system's title is soon memorised, so every lesson includes it only
# during this share of the run.
_ALWAYS_WITH_LAW = 0.12
# After that, this share of the lessons include it.
_LATER_SHARE_WITH_LAW = 0.25
# Between the temperatures of a first turn and of a retry on the page.
_TEMPERATURE = 0.5
# Episodes are shuffled in blocks of this size. Neighbours mostly share a hint, which packs well.
_KEPT_TOGETHER = 2

Mapper = Callable[..., Iterator[Any]]
"""The built-in `map`, or that of a pool of processes."""


@dataclass
class Progress:
    """The totals of a run so far, as its checkpoint and its log store them."""

    seconds: float = 0.0
    rounds: int = 0
    lessons: int = 0
    tokens: int = 0
    loss: float = 0.0
    """The mean of the last round."""
    failures: dict[str, float] = field(default_factory=dict)
    """The running share of first tries that fail, by `Setting.kind`."""


def train_small(
    recipe: SmallRecipe, out: Path, bf16: bool = True, clock: Callable[[], float] = time.monotonic
) -> Path:
    """Gives the folder of the adapter, which each round renews. An interrupted run resumes."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    plan = recipe.gpu if device == "cuda" else recipe.cpu
    torch.manual_seed(recipe.seed)
    student = Student(recipe.model, recipe.lora_rank, bf16, device)
    if recipe.start_from:
        student.load_adapter(adapter_folder(recipe.start_from))
    claim_folder(out, recipe.model_dump() | {"device": device, "brief_version": BRIEF_VERSION})
    progress = _restore(student, out)

    run = _Training(recipe, plan, student, progress, clock)
    with _mapper(plan.workers) as mapper, tqdm(total=100, unit="%") as bar:
        while run.elapsed_share() < 1:
            run.round(mapper)
            _save(student, progress, out)
            bar.n = min(100, round(100 * run.elapsed_share()))
            bar.set_postfix(lessons=progress.lessons, loss=progress.loss)
    return out / "adapter"


def learning_rate(peak: float, elapsed_share: float) -> float:
    """A linear rise, a plateau, and a linear fall to zero."""
    return peak * max(0.0, min(elapsed_share / _WARM_UP, (1 - elapsed_share) / _DECAY, 1.0))


class _Training:
    def __init__(
        self,
        recipe: SmallRecipe,
        plan: Plan,
        student: Student,
        progress: Progress,
        clock: Callable[[], float],
    ) -> None:
        self._recipe = recipe
        self._plan = plan
        self._student = student
        self._progress = progress
        self._clock = clock
        self._started = clock() - progress.seconds
        self._practice = Practice(recipe.free_exponents, progress.failures)

    def elapsed_share(self) -> float:
        return (self._clock() - self._started) / (3600 * self._plan.hours)

    def round(self, mapper: Mapper) -> None:
        """Collect lessons from the teacher's episodes and the model's, and learn from them once."""
        plan = self._plan
        progress = self._progress
        rng = np.random.default_rng([self._recipe.seed, progress.rounds])
        torch.manual_seed(int(rng.integers(2**32)))
        draw = partial(draw_settings, mix=plan.mix, failures=progress.failures, rng=rng)

        # Workers play these while the model plays its own.
        teach = partial(demonstrate, free_exponents=self._recipe.free_exponents)
        demonstrations = mapper(teach, draw(plan.demonstrated))
        episodes = []
        if self.elapsed_share() >= _DEMONSTRATIONS_ONLY:
            fresh = draw(plan.played - self._practice.unfinished)
            sample = partial(self._student.sample, temperature=_TEMPERATURE)
            episodes = self._practice.play(fresh, sample, rng)
        episodes += demonstrations

        self._learn(_shuffled(episodes, rng), rng)
        progress.rounds += 1
        progress.seconds = self._clock() - self._started

    def _learn(self, episodes: Sequence[list[Lesson]], rng: np.random.Generator) -> None:
        groups = []
        for lessons in episodes:
            groups.append([self._example(lesson, rng) for lesson in lessons])
        rows = list(pack(groups, self._plan.row_tokens))
        losses = []
        for first in range(0, len(rows), self._plan.rows_per_step):
            rate = learning_rate(self._recipe.rate, self.elapsed_share())
            batch = rows[first : first + self._plan.rows_per_step]
            losses.append(self._student.learn(batch, rate))
            self._progress.lessons += sum(row.examples for row in batch)
            self._progress.tokens += sum(len(row.tokens) for row in batch)
            if self.elapsed_share() >= 1:
                break
        self._progress.loss = sum(losses) / max(1, len(losses))

    def _example(self, lesson: Lesson, rng: np.random.Generator) -> Example:
        with_law = self.elapsed_share() < _ALWAYS_WITH_LAW or rng.random() < _LATER_SHARE_WITH_LAW
        encode = self._student.tokenizer.encode
        return encode(lesson.brief), encode(lesson.reply(with_law))


def _shuffled(episodes: list[list[Lesson]], rng: np.random.Generator) -> list[list[Lesson]]:
    shuffled = []
    for first in rng.permutation(np.arange(0, len(episodes), _KEPT_TOGETHER)):
        shuffled += episodes[first : first + _KEPT_TOGETHER]
    return shuffled


@contextmanager
def _mapper(workers: int) -> Iterator[Mapper]:
    if not workers:
        yield map
        return
    # A forked process cannot share its parent's CUDA context or threads.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield pool.map


def _save(student: Student, progress: Progress, out: Path) -> None:
    student.export(out / "adapter")
    file = io.BytesIO()
    torch.save(student.state() | {"progress": asdict(progress)}, file)
    write_whole(out / "checkpoint.pt", file.getvalue())
    with (out / "log.jsonl").open("a", encoding="utf-8") as log:
        print(json.dumps(asdict(progress)), file=log)


def _restore(student: Student, out: Path) -> Progress:
    if not (out / "checkpoint.pt").exists():
        return Progress()
    state = torch.load(out / "checkpoint.pt", map_location="cpu")
    student.restore(state)
    return Progress(**state["progress"])
