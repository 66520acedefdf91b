"""Small GGUF files, written by llama.cpp's own Python package as its converter would."""

import json

import gguf
import numpy as np

KINDS = gguf.TokenType


def write(path, tensor_values=0, big_endian=False, **keys):
    """A key goes under "tokenizer.ggml.", unless it has dots of its own, written as "__"."""
    order = gguf.GGUFEndian.BIG if big_endian else gguf.GGUFEndian.LITTLE
    writer = gguf.GGUFWriter(path, "llama", endianess=order)
    for key, value in keys.items():
        name = key.replace("__", ".") if "__" in key else f"tokenizer.ggml.{key}"
        if isinstance(value, bytes):
            writer.add_array(name, value)
        elif value is not None:
            writer.add_key_value(name, value, gguf.GGUFValueType.get_type(value))
    if tensor_values:
        writer.add_tensor("token_embd.weight", np.zeros(tensor_values, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _tokens_and_roles(tok, spare_rows=0):
    tokens, added = tok.convert_ids_to_tokens(range(len(tok))), tok.added_tokens_decoder
    kinds = [
        KINDS.NORMAL
        if id_ not in added
        else KINDS.CONTROL
        if added[id_].special
        else KINDS.USER_DEFINED
        for id_ in range(len(tok))
    ]
    return {
        "tokens": tokens + [f"[PAD{id_}]" for id_ in range(len(tok), len(tok) + spare_rows)],
        "token_type": list(map(int, kinds + [KINDS.UNUSED] * spare_rows)),
        "bos_token_id": tok.bos_token_id,
        "eos_token_id": tok.eos_token_id,
        "unknown_token_id": tok.unk_token_id,
        "padding_token_id": tok.pad_token_id,
        "tokenizer__chat_template": tok.chat_template,
    }


def byte_level_keys(tok, pre, spare_rows=0):
    merges = json.loads(tok.backend_tokenizer.to_str())["model"]["merges"]
    return _tokens_and_roles(tok, spare_rows) | {
        "model": "gpt2",
        "pre": pre,
        "merges": [merge if isinstance(merge, str) else " ".join(merge) for merge in merges],
        "add_bos_token": tok("").input_ids == [tok.bos_token_id],
    }


def wordpiece_keys(tok):
    keys = _tokens_and_roles(tok) | {"model": "bert", "seperator_token_id": tok.sep_token_id}
    marked = (
        t if t[0] + t[-1] == "[]" else t[2:] if t.startswith("##") else "▁" + t
        for t in keys["tokens"]
    )
    return keys | {"tokens": list(marked), "bos_token_id": tok.cls_token_id}


def sentencepiece_keys(processor, model="llama"):
    ids = range(processor.vocab_size())
    tests = (processor.is_unknown, processor.is_control, processor.is_byte)
    kinds = (KINDS.UNKNOWN, KINDS.CONTROL, KINDS.BYTE)
    return {
        "model": model,
        "tokens": list(map(processor.id_to_piece, ids)),
        "scores": list(map(processor.get_score, ids)),
        "token_type": [
            int(next((k for k, is_ in zip(kinds, tests, strict=True) if is_(id_)), KINDS.NORMAL))
            for id_ in ids
        ],
    }
