"""What transformers itself says about a tokenizer. Nothing here uses tokview's own comparison."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from tests.support.needs import CUSTOM_ROLES, V5
from tokview import TokviewError, Workbench

EXTRAS = "extra_special_tokens" if V5 else "additional_special_tokens"
CHAT = [{"role": "user", "content": "Hi there"}, {"role": "assistant", "content": "Hello!"}]


def files_in(folder):
    """Every entry with its bytes, a link with its target, a folder with None."""
    return {
        str(path.relative_to(folder)): (
            str(path.readlink())
            if path.is_symlink()
            else path.read_bytes()
            if path.is_file()
            else None
        )
        for path in sorted(Path(folder).rglob("*"))
    }


def saved_bytes(tok):
    with tempfile.TemporaryDirectory() as folder:
        tok.save_pretrained(folder)
        return files_in(folder)


def own_round_trip(tok):
    """The user's own save and load, with no tokview in between."""
    with tempfile.TemporaryDirectory() as folder:
        tok.save_pretrained(folder)
        return AutoTokenizer.from_pretrained(folder)


def round_trip(bench, **options):
    with tempfile.TemporaryDirectory() as folder:
        bench.save(folder, **options)
        return AutoTokenizer.from_pretrained(folder)


def chat_ids(tok, messages=CHAT, **options):
    return tok.apply_chat_template(messages, return_dict=True, **options)["input_ids"]


def observed(tok, custom_roles=CUSTOM_ROLES):
    """Everything that a training run depends on."""
    added = {
        id_: (t.content, t.special, t.lstrip, t.rstrip, t.single_word, t.normalized)
        for id_, t in tok.added_tokens_decoder.items()
    }
    standard = [f"{name}_token" for name in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
    roles = {
        role: text
        for role, text in tok.special_tokens_map.items()
        if isinstance(text, str) and (custom_roles or role in standard)
    }
    newest = [added[id_][0] for id_ in sorted(added)[-6:]]
    texts = ["Hello, world!", "unbelievable 123 é", *(f"a {text} b{text}c" for text in newest)]
    settings = ("padding_side", "truncation_side", "model_max_length", "split_special_tokens")
    return {
        "vocab": tok.get_vocab(),
        "added": added,
        "roles": roles,
        "settings": [getattr(tok, name) for name in (*settings, "clean_up_tokenization_spaces")],
        "template": tok.chat_template,
        "ids": [tok(text, verbose=False).input_ids for text in texts],
        "pair": tok("one", "two", verbose=False).input_ids,
    }


@contextmanager
def refused(tok, match, error=TokviewError):
    """The block must raise, name the cause, and leave the tokenizer and the history alone."""
    before, steps = saved_bytes(tok), Workbench(tok).history
    with pytest.raises(error, match=match) as caught:
        yield caught
    assert saved_bytes(tok) == before
    assert Workbench(tok).history == steps
