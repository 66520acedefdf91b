import hashlib
from collections.abc import Iterator

from tokview.backends import calls
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.llama_cpp import FINGERPRINT_TEXT, PRE_TOKENIZERS, RUNTIME
from tokview.core.resplitting import Resplitter


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if state.pipeline is None or not (state.spelling.byte_alphabet or state.spelling.continuation):
        return None
    ids = subject.split(FINGERPRINT_TEXT)
    if _name_for(ids):
        return None
    at_start = calls.split(subject.snapshot.in_state(subject.start), FINGERPRINT_TEXT)
    name = _name_for(at_start) or next(filter(None, map(_name_for, _earlier_ids(subject))), None)
    if name is None and ids == at_start:
        return None
    return Problem(
        "llama.cpp's converter will refuse this tokenizer. It knows a pre-tokenizer by the ids of "
        "a fixed text, and an edit has changed those. Name the pre-tokenizer yourself: add the "
        "line below to get_vocab_base_pre in convert_hf_to_gguf.py, or in its conversion/base.py.",
        evidence=f'if chkhsh == "{_fingerprint(ids)}": res = "{name or "NAME OF THE BASE MODEL"}"',
        ids=sorted({id_ for id_ in ids if subject.start.token(id_) != state.token(id_)}),
        sample=FINGERPRINT_TEXT,
    )


def _fingerprint(ids: list[int]) -> str:
    return hashlib.sha256(str(ids).encode()).hexdigest()


def _name_for(ids: list[int]) -> str | None:
    return PRE_TOKENIZERS.get(_fingerprint(ids)[:8])


def _earlier_ids(subject: Subject) -> Iterator[list[int]]:
    """What the text may have given before edits that were saved: without the newest tokens."""
    state = subject.state
    bos = [id_ for id_ in [state.role_id("bos_token")] if id_ is not None]
    around = [
        (state.layout.prefix, state.layout.suffix),
        (state.layout.prefix, []),
        (bos, []),
        ([], []),
    ]
    [whole], [plain] = (
        subject.encode(FINGERPRINT_TEXT),
        calls.split_plainly(subject.snapshot, [FINGERPRINT_TEXT]),
    )
    for ids in (whole, plain):
        yield from ([*prefix, *ids, *suffix] for prefix, suffix in around)
    assert isinstance(state.base, RustVocabulary)
    resplitter = Resplitter(state.base.table())
    while ids and (
        pieces := resplitter.pieces(state.base.token(newest := max(ids)) or "", newest.__gt__)
    ):
        ids = [piece for id_ in ids for piece in (pieces if id_ == newest else [id_])]
        yield from ([*prefix, *ids, *suffix] for prefix, suffix in around)


RULE = Rule(
    code="converter-will-refuse",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds=(
        "A byte-level or WordPiece tokenizer whose edits change the ids of the converter's test "
        "text, as an added word, a learned token or `add_eos` can. In a saved folder it is found "
        "if the converter knows the tokenizer from before the edits."
    ),
    why='`convert_hf_to_gguf.py` stops with "BPE pre-tokenizer was not recognized".',
    fix="None here. The finding gives the line that tells the converter the pre-tokenizer's name.",
    detect=detect,
)
