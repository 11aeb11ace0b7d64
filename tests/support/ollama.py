"""A real Ollama on loopback, serving a folder of Hugging Face weights.

The program is cached in $PHYSIX_CACHE, by default ~/.cache/physix.
"""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from physix.players.prompts.chat import CONTEXT_TOKENS
from tests.support.endpoint import eventually

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MODEL_FILES = [
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
]


class Unavailable(Exception):
    """Ollama or the weights cannot be had on this machine."""


def cache_folder():
    return Path(os.environ.get("PHYSIX_CACHE") or Path.home() / ".cache" / "physix")


def find_ollama():
    """The one on the PATH, or else conda-forge's CPU build, installed on first use."""
    prefix = cache_folder() / "ollama"
    if found := shutil.which("ollama") or shutil.which(prefix / "bin" / "ollama"):
        return found
    if not shutil.which("micromamba"):
        raise Unavailable("needs ollama, or micromamba to install it")
    command = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "ollama=*=cpu*"]
    install = subprocess.run(command, capture_output=True, text=True)
    if install.returncode:
        raise Unavailable(f"micromamba could not install ollama: {install.stderr[-300:]}")
    return prefix / "bin" / "ollama"


def download_weights(model=SMALL_MODEL):
    """A plain folder, since Ollama refuses the links in huggingface_hub's own cache."""
    import httpx2
    from huggingface_hub import hf_hub_download

    folder = cache_folder() / model.replace("/", "--")
    try:
        for name in _MODEL_FILES:
            if not (folder / name).exists():
                hf_hub_download(model, name, local_dir=folder, token=False)
    except (OSError, httpx2.HTTPError) as error:
        raise Unavailable(f"cannot download {model}: {error!s:.300}") from None
    return folder


@contextmanager
def serving(weights, name, threads=1):
    """The base URL of a server that knows the folder `weights` as the model `name`."""
    ollama = find_ollama()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{host}/api/version").is_success

    with tempfile.TemporaryDirectory() as home:
        # Ollama cuts a prompt that is longer than num_ctx, and says nothing.
        modelfile = Path(home) / "Modelfile"
        modelfile.write_text(
            f"FROM {Path(weights).resolve()}\n"
            f"PARAMETER num_thread {threads}\nPARAMETER num_ctx {CONTEXT_TOKENS}\n"
        )
        settings = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": f"{home}/models"}
        env = os.environ | settings | {"HOME": home}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([ollama, "serve"], env=env, **quiet) as server:
            try:
                eventually(is_up, timeout_s=60)
                create = [ollama, "create", name, "-f", modelfile]
                made = subprocess.run(create, env=env, capture_output=True, text=True)
                if made.returncode:
                    raise RuntimeError(f"Ollama could not load {weights}: {made.stderr[-500:]}")
                yield f"http://{host}/v1"
            finally:
                server.terminate()
