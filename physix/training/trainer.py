"""A supervised warm start and then GRPO, on one LoRA adapter. Needs the `train` extra."""

from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from transformers.trainer_utils import get_last_checkpoint
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from physix.errors import InputError
from physix.players.prompts.chat import MAX_REPLY_TOKENS
from physix.training.data import example_rows, prompt_rows
from physix.training.folder import claim_folder
from physix.training.merging import save_merged
from physix.training.recipe import Recipe
from physix.training.rewards import REWARD_FUNCTIONS, REWARD_WEIGHTS, verdict_reward
from physix.training.rollouts import Rollouts
from physix.verifier.rules import rules_named


def train(recipe: Recipe) -> Path:
    """Returns the folder that holds the merged weights. An interrupted run resumes."""
    processes = PartialState()
    set_seed(recipe.seed)
    model, tokenizer = load_with_lora(recipe.model, recipe.lora_rank, recipe.bf16)
    with processes.main_process_first():
        claim_folder(recipe.out, recipe.settings())
    if recipe.examples:
        _run(_warm_start(recipe, model, tokenizer))
    if recipe.steps:
        _run(_grpo(recipe, model, tokenizer, processes.num_processes))
    folder = recipe.out / "merged"
    if processes.is_main_process:
        save_merged(model, tokenizer, recipe.model, folder)
    processes.wait_for_everyone()
    return folder


def load_with_lora(source: str, rank: int, bf16: bool) -> tuple[Any, Any]:
    """A chat model with a fresh adapter, and its tokenizer."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(source)
        if not tokenizer.chat_template:
            raise InputError("It has no chat template. Choose an instruction-tuned model.")
        dtype = torch.bfloat16 if bf16 else torch.float32
        model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot use the model '{source}'. {cause}") from error
    lora = LoraConfig(
        task_type="CAUSAL_LM", target_modules="all-linear", r=rank, lora_alpha=2 * rank
    )
    return get_peft_model(model, lora), tokenizer


def _warm_start(recipe: Recipe, model: Any, tokenizer: Any) -> SFTTrainer:
    rows = example_rows(recipe.examples, recipe.system_ids, rules=recipe.rules, seed=recipe.seed)
    template = _template_settings(recipe)
    if template:
        rows = [row | {"chat_template_kwargs": template} for row in rows]
    config = SFTConfig(
        **_shared_settings(recipe, "warm-start"),
        num_train_epochs=1,
        learning_rate=recipe.warm_rate,
        gradient_accumulation_steps=recipe.batch_size,
        completion_only_loss=True,
        # The default would cut the answer off any prompt of more than 1,024 tokens.
        max_length=None,
    )
    return SFTTrainer(
        model, args=config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )


def _grpo(recipe: Recipe, model: Any, tokenizer: Any, devices: int) -> GRPOTrainer:
    count = recipe.steps * recipe.batch_size * devices
    rows = prompt_rows(count, recipe.system_ids, rules=recipe.rules, seed=recipe.seed)
    whole_episodes = rules_named(recipe.rules).chooses_experiments
    config = GRPOConfig(
        **_shared_settings(recipe, "grpo"),
        max_steps=recipe.steps,
        learning_rate=recipe.grpo_rate,
        gradient_accumulation_steps=recipe.batch_size * recipe.generations,
        num_generations=recipe.generations,
        max_completion_length=recipe.max_tokens or MAX_REPLY_TOKENS,
        chat_template_kwargs=_template_settings(recipe),
        reward_weights=None if whole_episodes else REWARD_WEIGHTS,
        # Scaled by its own spread, a group that differs only by noise would teach as much as any.
        scale_rewards="none",
    )
    return GRPOTrainer(
        model,
        reward_funcs=list[Any]([verdict_reward] if whole_episodes else REWARD_FUNCTIONS),
        rollout_func=Rollouts(rows) if whole_episodes else None,
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
    )


def _template_settings(recipe: Recipe) -> dict[str, str]:
    return {"reasoning_effort": recipe.reasoning_effort} if recipe.reasoning_effort else {}


def _shared_settings(recipe: Recipe, phase: str) -> dict[str, Any]:
    """The settings that both phases share. A number of steps below 1 is a share of the phase."""
    accelerated = torch.accelerator.is_available()
    return {
        "output_dir": str(recipe.out / phase),
        "seed": recipe.seed,
        "bf16": recipe.bf16,
        "use_cpu": not accelerated,
        # It trades time for memory, and on a CPU time is the scarcer.
        "activation_checkpointing": accelerated,
        # Prompts differ threefold in length. Taken one at a time, they need no padding.
        "per_device_train_batch_size": 1,
        "warmup_steps": 0.03,
        "logging_steps": 0.02,
        "save_steps": 0.1,
        "save_total_limit": 1,
    }


def _run(trainer: SFTTrainer | GRPOTrainer) -> None:
    trainer.train(resume_from_checkpoint=get_last_checkpoint(trainer.args.output_dir))
