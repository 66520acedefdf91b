"""Real tokenizers: built from their makers' packages or fetched by name, then cached as folders.

With "-short" after its name, a tokenizer has only the start of its vocabulary and loads many times
faster. Use that one unless the test is about the published vocabulary or its size.
"""

import base64
import json
import shutil
from importlib.metadata import distribution
from pathlib import Path

import transformers
from filelock import FileLock
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoTokenizer
from transformers.utils import cached_file

from tests.support.needs import unavailable
from tests.support.shortening import shorten

CACHE = Path(__file__).parents[2] / ".cache" / "fixtures" / transformers.__version__
LLAMA3 = json.loads(Path(__file__).with_name("llama3_facts.json").read_text(encoding="utf-8"))
HUB = {
    "bert": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "t5": "google-t5/t5-small",
    "wav2vec2": "facebook/wav2vec2-base-960h",
    "whisper": "openai/whisper-tiny",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
STOCK = ["llama3", "mistral", *HUB]
#: How many tokens a short one starts with. Llama 3's special tokens then run from 8,000.
_SHORT_SIZES = {"llama3": 8000}
_USUAL_SHORT_SIZE = 4000
#: Every kind. That of wav2vec2 is tiny as it is.
SHORT = [name if name == "wav2vec2" else f"{name}-short" for name in STOCK]
_HUB_FILES = [
    "added_tokens.json",
    "config.json",
    "generation_config.json",
    "merges.txt",
    "normalizer.json",
    "preprocessor_config.json",
    "sentencepiece.bpe.model",
    "special_tokens_map.json",
    "spiece.model",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
]


def load(name, **options):
    """A fresh tokenizer object, so that a test may edit it."""
    return AutoTokenizer.from_pretrained(str(folder(name)), **options)


def folder(name):
    """The cached folder. Tests that write to it copy it first."""
    target = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not target.exists():
            draft = CACHE / f"{name}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            if name in HUB:
                # The cache's folder also holds whatever else was fetched, such as weights.
                for path in Path(download(name, _HUB_FILES)).iterdir():
                    if path.name in _HUB_FILES:
                        shutil.copyfile(path, draft / path.name)
            elif name.endswith("-short"):
                whole = name.removesuffix("-short")
                shorten(folder(whole), draft, _SHORT_SIZES.get(whole, _USUAL_SHORT_SIZE))
            else:
                _BUILDERS[name](draft)
            draft.rename(target)
    return target


def download(name, files):
    """By name, as from_pretrained does, since not every mirror can list a repository."""
    repo = HUB.get(name, name)
    try:
        for file in files:
            cached_file(repo, file, _raise_exceptions_for_missing_entries=False)
        return str(Path(cached_file(repo, "config.json")).parent)
    except Exception as error:
        unavailable(
            f"Could not fetch {repo} ({error}). Connect to huggingface.co once, "
            "or point HF_HOME at a cache that holds it."
        )


def with_weights(name):
    """The hub cache's folder, which must not be written to."""
    return download(name, [*_HUB_FILES, "model.safetensors"])


def package_file(package, path):
    return Path(str(distribution(package).locate_file(path)))


def _write_config(target, **config):
    (target / "tokenizer_config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")


def _byte_symbols():
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    return {byte: chr(byte) for byte in shown} | {b: chr(256 + n) for n, b in enumerate(hidden)}


def _build_llama3(target):
    lines = package_file("llama-models", "llama_models/llama3/tokenizer.model").read_text()
    symbols = _byte_symbols()
    vocab = {
        "".join(symbols[byte] for byte in base64.b64decode(piece)): int(rank)
        for piece, rank in map(str.split, lines.splitlines())
    }
    splits = [
        (rank, vocab[token[:cut]], vocab[token[cut:]], token[:cut], token[cut:])
        for token, rank in vocab.items()
        for cut in range(1, len(token))
        if token[:cut] in vocab and token[cut:] in vocab
    ]
    merges = [split[3:] for split in sorted(splits)]
    backend = Tokenizer(models.BPE(vocab, merges, ignore_merges=True))
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(LLAMA3["split_pattern"]), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    reserved = [f"<|reserved_special_token_{n}|>" for n in range(3, 248)]
    specials = LLAMA3["named_special_tokens"] + reserved
    backend.add_special_tokens([AddedToken(text, normalized=False) for text in specials])
    bos, eos = specials[:2]
    template = processors.TemplateProcessing(
        single=f"{bos} $A", pair=f"{bos}:0 $A:0 {bos}:1 $B:1", special_tokens=[(bos, 128000)]
    )
    backend.post_processor = processors.Sequence(
        [processors.ByteLevel(trim_offsets=False), template]
    )
    backend.save(str(target / "tokenizer.json"))
    _write_config(
        target,
        tokenizer_class="PreTrainedTokenizerFast",
        bos_token=bos,
        eos_token=eos,
        model_max_length=131072,
        model_input_names=["input_ids", "attention_mask"],
    )


def _build_mistral(target):
    model = package_file("mistral-common", "mistral_common/data/tokenizer.model.v1")
    shutil.copy(model, target / "tokenizer.model")
    _write_config(
        target,
        tokenizer_class="LlamaTokenizer",
        bos_token="<s>",
        eos_token="</s>",
        unk_token="<unk>",
        add_bos_token=True,
        add_eos_token=False,
        legacy=False,
    )
    converted = AutoTokenizer.from_pretrained(str(target))
    converted.backend_tokenizer.save(str(target / "tokenizer.json"))


def _build_spec_tokens(target):
    """The shape of a config seen in the wild: empty roles, a special newline, 1,024 slots."""
    slots = [f"[SPEC_TOKEN_{n}]" for n in range(1024)]
    slots[26] = "[TOOL_CALL_START]"
    extras = ["\n", "[SEP]", "[MASK]", "[CLS]", *slots]
    backend = Tokenizer.from_file(str(folder("mistral") / "tokenizer.json"))
    backend.add_special_tokens([AddedToken(text, normalized=False) for text in extras])
    backend.save(str(target / "tokenizer.json"))
    _write_config(
        target,
        tokenizer_class="LlamaTokenizer",
        backend="tokenizers",
        add_prefix_space=True,
        bos_token="",
        eos_token="",
        unk_token="",
        pad_token=None,
        extra_special_tokens=["", "", *extras],
    )


_BUILDERS = {"llama3": _build_llama3, "mistral": _build_mistral, "spec-tokens": _build_spec_tokens}
