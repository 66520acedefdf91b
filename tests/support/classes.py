"""Every tokenizer class of the installed transformers, built around a tiny vocabulary."""

import functools
import inspect
import io
import itertools
import json
import string

import sentencepiece
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

SENTENCES = [
    "the cat sat on a mat",
    "a dog ran to the cat",
    "quick brown foxes jump over lazy dogs",
]
SAMPLE = "the cat ran"
#: Classes look these up by name while they are built.
MARKERS = [
    *("<s>", "<pad>", "</s>", "<unk>", "<mask>", "<cls>", "<eos>", "<sep>", "<|endoftext|>"),
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<|startoftext|>", "<|startoftranscript|>"),
    *("<|translate|>", "<|transcribe|>", "<|notimestamps|>", "</_>", "</n>", "[GO]", "[s]"),
]
_ALBERT_CONTROLS = ("<pad>", "[CLS]", "[SEP]", "[MASK]")
#: What some constructors cannot do without, by the name of the argument.
_ARGUMENTS = {
    "tags_dict": {"html": 0},
    "langs": ["en", "de"],
    "phonemize": False,
    "do_phonemize": False,
}
_FIXED_FILES = {
    "entity_vocab.json": {"[PAD]": 0, "[UNK]": 1, "[MASK]": 2, "[MASK2]": 3},
    "emoji.json": {"emoji": {"🙂": "<|emoji1|>"}, "emoji_inv": {"<|emoji1|>": "🙂"}},
    "normalizer.json": {"colour": "color"},
    "byte_maps.json": {"decompose_map": {}, "merge_map": {}},
}


def class_names():
    """Without aliases, and without the abstract bases."""
    found = (getattr(transformers, name) for name in _candidates())
    return sorted({cls.__name__ for cls in found if _is_concrete(cls)})


def _candidates():
    return [n for n in dir(transformers) if n.endswith(("Tokenizer", "TokenizerFast"))]


def _is_concrete(cls):
    is_tokenizer = isinstance(cls, type) and issubclass(cls, transformers.PreTrainedTokenizerBase)
    return is_tokenizer and ".models." in cls.__module__


def encode(tok, text):
    """However the class takes its text: as it is, or as words with boxes or paths."""
    parameters = inspect.signature(tok.__call__).parameters
    words = text.split()
    if "boxes" in parameters:
        return tok(words, boxes=[[0, 0, 1, 1]] * len(words)).input_ids
    if "xpaths" in parameters:
        return tok(words, xpaths=["/html"] * len(words)).input_ids
    if "table" in parameters or "questions" in parameters:
        return tok.convert_tokens_to_ids(tok.tokenize(text))
    output = tok(text, return_attention_mask=True)  # SeamlessM4T pads unasked.
    return list(itertools.compress(output.input_ids, output.attention_mask))


@functools.cache
def _sentencepiece(kind, controls=(), **role_ids):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES * 10),
        model_writer=model,
        model_type=kind,
        vocab_size=52,
        control_symbols=list(controls),
        hard_vocab_limit=False,
        minloglevel=2,
        num_threads=1,
        **role_ids,
    )
    loaded = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [loaded.id_to_piece(id_) for id_ in range(len(loaded))]


@functools.cache
def _bpe(word_end):
    backend = Tokenizer(models.BPE(end_of_word_suffix=word_end))
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.pre_tokenizer = pre_tokenizers.Whitespace() if word_end else byte_level
    backend.decoder = decoders.BPEDecoder() if word_end else decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=MARKERS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        end_of_word_suffix=word_end,
        show_progress=False,
    )
    backend.train_from_iterator(SENTENCES, trainer)
    model = json.loads(backend.to_str())["model"]
    # The trainer numbers letters at the end of a word in the order of a hash table.
    tokens = [*MARKERS, *sorted(set(model["vocab"]) - set(MARKERS))]
    return tokens, sorted((" ".join(pair) for pair in model["merges"]), key=lambda m: (len(m), m))


def sentencepiece_folder(folder):
    """tokenizer.model beside tokenizer.json, as Llama 2 ships them."""
    folder.mkdir(parents=True)
    (folder / "tokenizer.model").write_bytes(_sentencepiece("bpe")[0])
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    converted = transformers.AutoTokenizer.from_pretrained(str(folder))
    converted.backend_tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def _families():
    """Tokens, merges and a SentencePiece model, in each style that classes expect."""
    letters = list(string.ascii_lowercase)
    words = sorted({word for sentence in SENTENCES for word in sentence.split()})
    for model, pieces in (
        _sentencepiece("unigram"),
        _sentencepiece("bpe"),
        _sentencepiece("unigram", _ALBERT_CONTROLS),
        _sentencepiece("unigram", pad_id=0, eos_id=1, unk_id=2, bos_id=-1),
    ):
        yield [*MARKERS, *pieces], [], model
    yield [*MARKERS, *words, *letters, *(f"##{letter}" for letter in letters), "|"], [], b""
    yield *_bpe(""), b""
    yield *_bpe("</w>"), b""
    yield [*MARKERS, *letters, *(f"{letter}@@" for letter in letters)], [], b""


def _write_files(cls, folder, tokens, merges, model):
    tokens = list(dict.fromkeys(tokens))
    counted = "bpe.codes" in cls.vocab_files_names.values()
    for name in cls.vocab_files_names.values():
        if name.startswith("tokenizer") and name.endswith(".json"):
            continue
        if name.endswith((".model", ".spm")):
            (folder / name).write_bytes(model)
            continue
        if name.endswith(".json"):
            text = json.dumps(_FIXED_FILES.get(name, {t: id_ for id_, t in enumerate(tokens)}))
        elif name in ("merges.txt", "bpe.codes"):
            lines = [f"{merge} 1" for merge in merges] if counted else ["#version: 0.2", *merges]
            text = "".join(f"{line}\n" for line in lines)
        elif counted or name == "dict.txt":
            text = "".join(f"{token} 1\n" for token in tokens if token not in MARKERS)
        else:
            text = "".join(f"{token}\n" for token in tokens)
        (folder / name).write_text(text, encoding="utf-8")


def _write_tokenizer_file(cls, folder, tokens, merges, _model):
    tokens = list(dict.fromkeys(tokens))
    if getattr(cls, "model", None) is models.Unigram:
        model = models.Unigram(
            [(token, 0.0 if token in MARKERS else -1.0) for token in tokens],
            unk_id=tokens.index("<unk>"),
        )
    else:
        pairs = [tuple(merge.split(" ")) for merge in merges]
        model = models.BPE({t: id_ for id_, t in enumerate(tokens)}, pairs, unk_token="<unk>")
    backend = Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.save(str(folder / "tokenizer.json"))


def build(name, folder):
    """The class around whichever vocabulary it reads the sample best with, or why there is none."""
    cls, built, reason = getattr(transformers, name), [], None
    wanted = inspect.signature(cls.__init__).parameters
    arguments = {key: value for key, value in _ARGUMENTS.items() if key in wanted}
    writers = [_write_files] if set(cls.vocab_files_names) != {"tokenizer_file"} else []
    writers += [_write_tokenizer_file] * issubclass(cls, transformers.PreTrainedTokenizerFast)
    for number, (write, family) in enumerate(itertools.product(writers, _families())):
        place = folder / f"vocabulary-{number}"
        place.mkdir(parents=True)
        write(cls, place, *family)
        (place / "tokenizer_config.json").write_text(json.dumps(arguments))
        try:
            tok = cls.from_pretrained(str(place))
            ids = encode(tok, SAMPLE)
            read = tok.decode(ids, skip_special_tokens=True)
        except Exception as error:
            reason = reason or f"{type(error).__name__}: {str(error).strip()[:100]}"
            continue
        letters = sum(letter in read for letter in set(SAMPLE))
        has_no_gaps = sorted(tok.get_vocab().values()) == list(range(len(tok)))
        built.append((SAMPLE in read, letters, has_no_gaps, -number, tok))
        if SAMPLE in read and has_no_gaps:
            break
    return (max(built)[-1], None) if built else (None, reason)
