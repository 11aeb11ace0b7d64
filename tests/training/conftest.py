import json
import socket
import threading

import pytest
import uvicorn

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="module")
def openenv_url():
    from physix.training.server import app

    with socket.create_server(("127.0.0.1", 0)) as listening:
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A tiny random Qwen. Needs the `train` extra."""
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    folder = tmp_path_factory.mktemp("base")
    tokens = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *sorted(ByteLevel.alphabet())]
    vocab = {token: index for index, token in enumerate(tokens)}
    transformers.Qwen2Tokenizer(
        vocab, merges=[], eos_token="<|im_end|>", chat_template=CHATML
    ).save_pretrained(folder)
    config = transformers.Qwen2Config(
        vocab_size=len(vocab),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        num_key_value_heads=1,
        eos_token_id=vocab["<|im_end|>"],
    )
    transformers.Qwen2ForCausalLM(config).save_pretrained(folder)
    # As published models state it, and as Ollama reads it.
    described = json.loads((folder / "config.json").read_text())
    described["rope_theta"] = described.pop("rope_parameters")["rope_theta"]
    (folder / "config.json").write_text(json.dumps(described))
    return folder
