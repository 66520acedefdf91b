"""Small random models. Importing this skips, or in CI fails, where torch is missing."""

import importlib.util

import pytest
import transformers

from tests.support.needs import V5, unavailable


def need_torch():
    if importlib.util.find_spec("torch") is None:
        if not V5:
            pytest.skip("models are tested on transformers 5")
        unavailable("These tests need torch and peft: run `make torch`.")
    import torch

    return torch


def llama(rows, **config):
    need_torch().manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = {"bos_token_id": 990, "eos_token_id": 991, "tie_word_embeddings": False, **config}
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=rows, num_hidden_layers=1, **sizes, **config)
    ).eval()
