"""A tokenizer of a few hundred English pieces, for each kind of model that can grow."""

import json
import string
from functools import cache

from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import PreTrainedTokenizerFast

from tests.support import texts
from tokview import example_tokenizer

_LETTERS = list(string.ascii_letters + string.digits + string.punctuation + "äöü")
_SPECIAL = ["<unk>", "<s>", "</s>"]


@cache
def _learned():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=400, initial_alphabet=_LETTERS, show_progress=False)
    backend.train_from_iterator((" ".join(t.split()) for t in texts.english()[:200]), trainer)
    model = json.loads(backend.to_str())["model"]
    merges = [tuple(m.split(" ") if isinstance(m, str) else m) for m in model["merges"]]
    return sorted(model["vocab"], key=model["vocab"].get), merges


def _numbered(tokens):
    return {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}


def _wrapped(backend):
    """With a token that lies past the model's own, and that the post-processor adds."""
    backend.add_special_tokens([*_SPECIAL, "<end>"])
    end = ("<end>", backend.token_to_id("<end>"))
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A <end>", pair="<s> $A $B <end>", special_tokens=[("<s>", 1), end]
    )
    roles = dict(zip(("unk_token", "bos_token", "eos_token"), _SPECIAL, strict=True))
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, clean_up_tokenization_spaces=False, pad_token="<end>", **roles
    )


def sentencepiece_bpe():
    """As Llama 2 has it: a normalizer marks the spaces, and nothing cuts the text into words."""
    tokens, merges = _learned()
    vocab = _numbered([*_SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), *tokens, "▁▁"])
    options = {"unk_token": "<unk>", "byte_fallback": True, "fuse_unk": True}
    backend = Tokenizer(models.BPE(vocab, [*merges, ("▁", "▁")], **options))
    backend.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    steps = [decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), *steps])
    return _wrapped(backend)


def wordpiece():
    pieces = [t[1:] if t[0] == "▁" else "##" + t for t in _learned()[0] if t != "▁"]
    backend = Tokenizer(
        models.WordPiece(_numbered([*_SPECIAL, *_LETTERS, *pieces]), unk_token="<unk>")
    )
    backend.normalizer = normalizers.BertNormalizer(lowercase=False)
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    return _wrapped(backend)


def unigram():
    scored = [(token, -6 - at / 97) for at, token in enumerate([*_SPECIAL, *_learned()[0]])]
    backend = Tokenizer(models.Unigram(scored, 0, False))
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    backend.decoder = decoders.Metaspace()
    return _wrapped(backend)


KINDS = {
    "byte-level": example_tokenizer,
    "sentencepiece": sentencepiece_bpe,
    "wordpiece": wordpiece,
    "unigram": unigram,
}


def ids_of(tok, some):
    return tok(list(some), add_special_tokens=False, verbose=False).input_ids


def total(tok, some):
    return sum(map(len, ids_of(tok, some)))


def decoded(tok, some):
    return [tok.decode(ids) for ids in ids_of(tok, some)]


def pieces(tok, some):
    return [tok.convert_ids_to_tokens(ids) for ids in tok(list(some), verbose=False).input_ids]


def replayed(bench, tok):
    exec(bench.to_code(), {"tok": tok})
    return tok
