"""Small random models and their files. Without torch a model skips its test, or in CI fails it."""

import importlib.util
import json
import math

import pytest
import transformers

from tests.support.needs import V5, unavailable
from tokview import example_tokenizer


def need_torch():
    if importlib.util.find_spec("torch") is None:
        if not V5:
            pytest.skip("models are tested on transformers 5")
        unavailable("These tests need torch, peft and trl: run `make torch`.")
    import torch

    return torch


def llama(rows, **config):
    need_torch().manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = {"bos_token_id": 990, "eos_token_id": 991, "tie_word_embeddings": False, **config}
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=rows, num_hidden_layers=1, **sizes, **config)
    ).eval()


def always_writing(id_, rows):
    """A model whose likeliest next token is always this one."""
    model = llama(rows)
    model.model.embed_tokens.weight.data[:, 0] = 1
    model.lm_head.weight.data[id_, 0] = 5
    return model


def list_stops(model):
    stops = model.generation_config.eos_token_id
    return stops if isinstance(stops, list) else [stops]


def assert_same_model(found, wanted):
    """Compares every tensor bit for bit, the ties, and the sizes and ids in the configs."""
    need_torch().testing.assert_close(found.state_dict(), wanted.state_dict(), rtol=0, atol=0)
    assert found.num_parameters() == wanted.num_parameters()
    for part in ("config", "generation_config"):
        for name, value in getattr(getattr(wanted, part, None), "__dict__", {}).items():
            if name.endswith(("token_id", "vocab_size")):
                assert getattr(getattr(found, part), name) == value, (part, name)


def put(path, **keys):
    old = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(old | keys, indent=2))


def write_weights(path, **shapes):
    """A sparse safetensors file of zeros. Two underscores in a name stand for a dot."""
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        header[name.replace("__", ".")] = {
            "dtype": "F16",
            "shape": shape,
            "data_offsets": [start, end],
        }
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(8 + len(text) + end)


def checkpoint(folder, rows=1014, width=16):
    """The files of a healthy model with the example tokenizer, written without torch."""
    tok = example_tokenizer()
    tok.pad_token = "<|pad|>"
    tok.save_pretrained(str(folder))
    ids = {"bos_token_id": 990, "eos_token_id": 991, "pad_token_id": 992}
    kind = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
    put(folder / "config.json", **kind, **ids, vocab_size=rows, tie_word_embeddings=False)
    put(folder / "generation_config.json", **ids)
    shape = [rows, width]
    write_weights(
        folder / "model.safetensors", model__embed_tokens__weight=shape, lm_head__weight=shape
    )
    return folder


def llava(tok):
    """A processor and its model. The tokenizer gains <image>."""
    need_torch().manual_seed(0)
    tok.add_tokens(["<image>"], special_tokens=True)
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 8}, crop_size=8)
    processor = transformers.LlavaProcessor(
        images,
        tok,
        patch_size=4,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template="<image>{{ messages[0].content[0].text }}",
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(
            image_size=8, patch_size=4, num_hidden_layers=2, **sizes
        ),
        text_config=llama(len(tok)).config,
        image_token_index=len(tok) - 1,
    )
    return processor, transformers.LlavaForConditionalGeneration(config).eval()


def run_llava(folder):
    """The ids that the folder's own processor and template give. The model must take them."""
    import numpy as np

    processor = transformers.AutoProcessor.from_pretrained(folder)
    text = processor.apply_chat_template(
        [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    )
    inputs = processor(text=text, images=np.zeros((8, 8, 3), np.uint8), return_tensors="pt")
    model = transformers.LlavaForConditionalGeneration.from_pretrained(folder)
    assert model(**inputs).logits.isfinite().all()
    return processor.tokenizer.convert_ids_to_tokens(inputs.input_ids[0])
