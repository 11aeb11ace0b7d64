"""`physix train`: it turns the flags into a recipe, and hands that to a trainer."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from physix import extras
from physix.cli import options
from physix.cli.output import print_json, say
from physix.errors import InputError
from physix.players.prompts.chat import MAX_REPLY_TOKENS
from physix.training.recipe import Recipe
from physix.training.small_recipe import SmallRecipe


def train(
    model: Annotated[str, Option(help="A chat model: a Hugging Face id or a folder.")] = (
        Recipe.model
    ),
    out: Annotated[
        Path | None,
        Option(
            help="The folder for weights. Give it again to resume.", show_default=str(Recipe.out)
        ),
    ] = None,
    system: Annotated[
        list[str] | None,
        Option(help="A system or the suite `generated`; repeat it.", show_default="all built in"),
    ] = None,
    rules: options.Rules = Recipe.rules,
    examples: Annotated[int, Option(help="Warm-start examples; 0 skips it.")] = Recipe.examples,
    steps: Annotated[int, Option(help="GRPO steps; 0 skips it.")] = Recipe.steps,
    batch_size: Annotated[int, Option(help="Problems to a step, per device.")] = Recipe.batch_size,
    generations: Annotated[int, Option(help="Replies sampled per problem.")] = Recipe.generations,
    warm_rate: Annotated[float, Option(help="The warm start's learning rate.")] = Recipe.warm_rate,
    grpo_rate: Annotated[float, Option(help="GRPO's learning rate.")] = Recipe.grpo_rate,
    lora_rank: Annotated[int, Option(help="The adapter's rank.")] = Recipe.lora_rank,
    bf16: Annotated[bool, Option(help="Turn off on hardware without bfloat16.")] = Recipe.bf16,
    seed: Annotated[int, Option(help="Fixes the problems and the sampling.")] = Recipe.seed,
    as_json: options.Json = False,
    max_tokens: Annotated[
        int | None,
        Option(help="The budget of a sampled reply.", show_default=str(MAX_REPLY_TOKENS)),
    ] = None,
    reasoning_effort: options.ReasoningEffort = None,
    systems: options.SystemsFile = None,
    small_recipe: Annotated[
        str | None,
        Option(
            "--recipe",
            help="Train a small model by this recipe: physix-135m, or a file. Takes --out, --bf16.",
        ),
    ] = None,
) -> None:
    """Fine-tune a language model on the verifier: a warm start, then GRPO with LoRA."""
    recipe = Recipe(
        model=model,
        out=out or Recipe.out,
        system_ids=tuple(system or ()),
        rules=rules,
        examples=examples,
        steps=steps,
        batch_size=batch_size,
        generations=generations,
        warm_rate=warm_rate,
        grpo_rate=grpo_rate,
        lora_rank=lora_rank,
        bf16=bf16,
        seed=seed,
        max_tokens=max_tokens,
        reasoning_effort=reasoning_effort,
    )
    if small_recipe and _has_custom_settings(recipe):
        raise InputError("--recipe takes its settings from its file. Change them in a copy of it.")
    extras.require("train", "Training")
    if small_recipe:
        folder = out or Path("out", Path(small_recipe).stem)
        _train_small(small_recipe, folder, bf16, as_json)
    else:
        _train_with_grpo(recipe, as_json)


def _has_custom_settings(recipe: Recipe) -> bool:
    """Whether any flag but --out and --bf16 differs from its default."""
    return replace(recipe, out=Recipe.out, bf16=Recipe.bf16) != Recipe()


def _train_with_grpo(recipe: Recipe, as_json: bool) -> None:
    from physix.training.trainer import train as run_training

    # Transformers prints its log, which would spoil the JSON.
    with redirect_stdout(sys.stderr):
        weights = run_training(recipe)
    if os.environ.get("RANK", "0") != "0":  # Of several processes, only the first reports.
        return
    if as_json:
        print_json({"weights": str(weights), "recipe": recipe.settings()})
    else:
        say(f"The merged weights are in {weights}. Serve them with either of:")
        say(f"  vllm serve {weights} --served-model-name PhysiX-3B")
        say(f"  ollama create PhysiX-3B -f {weights / 'Modelfile'}")
        say(f'Or play them with no server: set local_model = "{weights}" in a model\'s card.')


def _train_small(name: str, out: Path, bf16: bool, as_json: bool) -> None:
    recipe = SmallRecipe.read(name)
    # PyTorch is slow to load, so a faulty recipe is refused first.
    from physix.training.dagger import train_small

    folder = train_small(recipe, out, bf16)
    if as_json:
        print_json({"weights": str(folder), "recipe": recipe.model_dump()})
    else:
        say(f"The adapter is in {folder}. To play it, name that folder as a card's adapter.")
