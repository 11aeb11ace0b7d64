"""The small model in training: a PEFT adapter, with its optimiser. Needs the `train` extra."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import get_peft_model_state_dict, set_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from physix.errors import InputError
from physix.files import write_whole
from physix.players.prompts.brief import BRIEF_VERSION, END
from physix.training.packing import Row
from physix.training.trainer import load_with_lora

_WEIGHTS_FILE = "adapter_model.safetensors"
_MAX_REPLY_TOKENS = 112
# oneDNN compiles a kernel for each shape of matrix, so rows are padded to few widths.
_WIDTH_STEP = 16
_SAMPLING_BATCH_SIZES = {"cpu": 7, "cuda": 512}


class Student:
    def __init__(self, base: str, rank: int, bf16: bool, device: str) -> None:
        self.model, self.tokenizer = load_with_lora(base, rank, bf16)
        self.model.to(device)
        self._device = device
        self._bf16 = bf16
        if device == "cpu":
            # With a mask, this is faster there than PyTorch's fused attention.
            self.model.set_attn_implementation("eager")
        self._weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(
            self._weights, betas=(0.9, 0.98), weight_decay=0.0, fused=True
        )

    @torch.no_grad()
    def sample(self, briefs: Sequence[str], temperature: float) -> list[str]:
        replies = [""] * len(briefs)
        # Briefs of like length go together, which saves padding.
        order = np.argsort([len(self.tokenizer.encode(brief)) for brief in briefs])
        size = _SAMPLING_BATCH_SIZES[self._device]
        for first in range(0, len(order), size):
            indices = order[first : first + size]
            texts = self._generate([briefs[index] for index in indices], temperature)
            for index, text in zip(indices, texts, strict=True):
                replies[index] = text
        return replies

    def _generate(self, briefs: list[str], temperature: float) -> list[str]:
        batch = self.tokenizer(
            briefs,
            padding=True,
            padding_side="left",
            pad_to_multiple_of=_WIDTH_STEP,
            return_tensors="pt",
        )
        with self._autocast(), disable_input_dtype_casting(self.model):
            tokens = self.model.generate(
                **batch.to(self._device),
                do_sample=True,
                temperature=temperature,
                max_new_tokens=_MAX_REPLY_TOKENS,
                eos_token_id=self.tokenizer.convert_tokens_to_ids(END),
            )
        written = tokens[:, batch["input_ids"].shape[1] :]
        return [text.partition(END)[0] for text in self.tokenizer.batch_decode(written)]

    def losses(self, row: Row) -> torch.Tensor:
        """The cross-entropy of each of the row's targets."""
        padding = -len(row.tokens) % _WIDTH_STEP
        sees = self._tensor(row.visibility(len(row.tokens) + padding))
        mask = torch.where(sees, 0.0, -torch.inf).to(self.model.dtype)
        # A token's position is its depth in the row's prefix tree.
        positions = sees.sum(dim=1) - 1
        with self._autocast(), disable_input_dtype_casting(self.model):
            output = self.model(
                input_ids=self._tensor([row.tokens + [0] * padding]),
                position_ids=positions[None],
                attention_mask=mask[None, None],
                logits_to_keep=self._tensor(row.predictors),
                use_cache=False,
            )
        logits = output.logits[0].float()
        targets = self._tensor(row.targets)
        return torch.nn.functional.cross_entropy(logits, targets, reduction="none")

    def learn(self, rows: Sequence[Row], rate: float) -> float:
        """One gradient step. Gives the mean loss of a reply's token."""
        count = sum(len(row.targets) for row in rows)
        total = 0.0
        for row in rows:
            loss = self.losses(row).sum() / count
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self._optimizer.zero_grad()
        return total

    def state(self) -> dict[str, Any]:
        adapter = get_peft_model_state_dict(self.model)
        return {"adapter": adapter, "optimizer": self._optimizer.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        set_peft_model_state_dict(self.model, state["adapter"])
        self._optimizer.load_state_dict(state["optimizer"])

    def load_adapter(self, folder: Path) -> None:
        try:
            stored = load_file(folder / _WEIGHTS_FILE)
        except (OSError, SafetensorError) as error:
            raise InputError(f"Cannot start from {folder}: {error}") from None
        expected = get_peft_model_state_dict(self.model)
        if _shapes(stored) != _shapes(expected):
            raise InputError(f"The adapter in {folder} is for another model or another rank.")
        set_peft_model_state_dict(self.model, stored)

    def export(self, folder: Path) -> None:
        """Write the adapter as PEFT reads it, in float16, with the version of its briefs."""
        adapter = get_peft_model_state_dict(self.model)
        tensors = {name: weight.half().cpu() for name, weight in adapter.items()}
        write_whole(folder / _WEIGHTS_FILE, save(tensors, {"brief_version": str(BRIEF_VERSION)}))
        config = self.model.peft_config["default"].to_dict()
        kept = ("peft_type", "task_type", "base_model_name_or_path", "r", "lora_alpha")
        exported = {key: config[key] for key in kept}
        exported["target_modules"] = "all-linear"
        write_whole(folder / "adapter_config.json", json.dumps(exported, indent=2) + "\n")

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device, torch.bfloat16, enabled=self._bf16)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self._device)


def _shapes(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
