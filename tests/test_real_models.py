"""Tests that download models. They run when SEMHASH_TEST_MODELS is set."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request

import gguf
import numpy as np
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from semhash_llm import JudgeSettings
from semhash_llm.judge import examples
from semhash_llm.judge.backends import Endpoint, LocalModel
from semhash_llm.judge.judge import Judge
from semhash_llm.judge.prompt import prompt_of

pytestmark = pytest.mark.skipif(not os.environ.get("SEMHASH_TEST_MODELS"), reason="downloads models")
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_flan_t5_passes_its_calibration_and_leans_the_right_way(tmp_path):
    judge = Judge(JudgeSettings("google/flan-t5-base", cache=str(tmp_path / "cache")))
    whole = np.zeros((0, 5))
    same = judge.probability(b"The road is closed until June.", b"The road stays shut until June.", whole)
    assert same > judge.probability(b"The road is closed until June.", b"Otters eat fish and crabs.", whole)


def write_gguf(path):
    """CHAT_MODEL in llama.cpp's format."""
    model = AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(CHAT_MODEL)
    config = model.config
    writer = gguf.GGUFWriter(path, "llama")
    vocabulary = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    fields = {
        "context_length": 1024,
        "embedding_length": config.hidden_size,
        "block_count": config.num_hidden_layers,
        "feed_forward_length": config.intermediate_size,
        "head_count": config.num_attention_heads,
        "head_count_kv": config.num_key_value_heads,
        "layer_norm_rms_eps": config.rms_norm_eps,
        "rope_freq_base": config.rope_parameters["rope_theta"],
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": vocabulary,
        "token_types": [gguf.TokenType.CONTROL if token.startswith("<|") else gguf.TokenType.NORMAL for token in vocabulary],
        "token_merges": [" ".join(merge) for merge in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]],
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "add_bos_token": False,
        "chat_template": tokenizer.chat_template,
    }
    for name, value in fields.items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp interleaves the two halves that rotary embeddings pair up.
            tensor = tensor.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(name, [".weight"]), tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.fixture
def llama_server(tmp_path):
    """llama.cpp on loopback."""
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        "llama-server",
        "-m",
        write_gguf(tmp_path / "model.gguf"),
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "1024",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(120):
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_real_server_gives_the_probabilities_of_the_same_model_run_locally(llama_server):
    served = Endpoint(JudgeSettings(CHAT_MODEL, llama_server))
    local = LocalModel(JudgeSettings(CHAT_MODEL))
    for pair in (examples.SAME[0], examples.DIFFERENT[0]):
        theirs, ours = (backend.answer(prompt_of([pair])) for backend in (served, local))
        assert max(theirs) == pytest.approx(max(ours), rel=0.3)
