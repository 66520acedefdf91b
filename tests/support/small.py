"""Tiny tokenizers of each model type, for tests that need many of them or odd ones."""

from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)
from transformers import PreTrainedTokenizerFast

from tokview import example_tokenizer

LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def wordpiece():
    names = ["[PAD]", "[unused0]", "[unused1]", "[unused2]", "[UNK]", "[CLS]", "[SEP]", "hello"]
    names += [*LETTERS, *(f"##{letter}" for letter in LETTERS)]
    backend = Tokenizer(models.WordPiece({n: i for i, n in enumerate(names)}, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 6), ("[CLS]", 5))
    backend.decoder = decoders.WordPiece()
    roles = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    return _wrap(backend, **roles)


def unigram():
    names = ["<unk>", "<s>", "</s>", "<unused0>", "<unused1>", "▁", "▁hello", *LETTERS]
    backend = Tokenizer(models.Unigram([(n, -i / 4) for i, n in enumerate(names)], unk_id=0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.decoder = decoders.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        single="$A </s>", pair="$A </s> $B </s>", special_tokens=[("</s>", 2)]
    )
    return _wrap(backend, unk_token="<unk>", bos_token="<s>", eos_token="</s>")


def word_level(vocab, **roles):
    backend = Tokenizer(models.WordLevel(vocab, unk_token=next(iter(vocab))))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    # Assigned afterwards: the constructor's deep copy would lose a token that shares an id.
    tok = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), **roles)
    tok._tokenizer = backend
    return tok


def huge(size):
    """Tokens t0, t1, … so that a row's text proves its position."""
    return word_level({f"t{id_}": id_ for id_ in range(size)})


def _wrap(backend, **roles):
    backend.add_special_tokens([AddedToken(text, normalized=False) for text in roles.values()])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, clean_up_tokenization_spaces=False, **roles
    )


BY_MODEL = {"BPE": example_tokenizer, "WordPiece": wordpiece, "Unigram": unigram}
