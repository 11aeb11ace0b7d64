"""Saving a trained model with its adapter merged in, ready for vLLM or Ollama to serve."""

import shutil
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from physix.files import write_whole
from physix.players.prompts.chat import CONTEXT_TOKENS

_CONFIG_FILES = ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json")

# Ollama cannot read a model's own template. It guesses, and failing that sends the text bare.
_CHATML = '''\
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


def save_merged(model: Any, tokenizer: Any, base: str, folder: Path) -> None:
    """`base` is the Hub id or the folder of the model that training started from."""
    model.merge_and_unload().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    # Only the weights changed, so the base model's configuration still holds. As Transformers 5
    # rewrites it, older servers miss `rope_theta` and silently fall back on a wrong one.
    for name in _CONFIG_FILES:
        original = cached_file(base, name, _raise_exceptions_for_missing_entries=False)
        if original:
            shutil.copyfile(original, folder / name)
    template = _CHATML if "<|im_start|>" in str(tokenizer.chat_template) else ""
    modelfile = f"FROM .\nPARAMETER num_ctx {CONTEXT_TOKENS}\n{template}"
    write_whole(folder / "Modelfile", modelfile)
