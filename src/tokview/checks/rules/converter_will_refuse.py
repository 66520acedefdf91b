from collections.abc import Iterator
from itertools import chain

from tokview.backends import calls
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.llama_cpp import (
    FINGERPRINT_TEXT,
    RUNTIME,
    WHERE_TO_NAME,
    is_fingerprinted,
    naming_line,
    pre_tokenizer_name,
)
from tokview.core.resplitting import Resplitter


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if not is_fingerprinted(state):
        return None
    ids = subject.split(FINGERPRINT_TEXT)
    if pre_tokenizer_name(ids):
        return None
    at_start = calls.split(subject.snapshot.in_state(subject.start), FINGERPRINT_TEXT)
    earlier = chain([at_start], _earlier_ids(subject))
    name = next(filter(None, map(pre_tokenizer_name, earlier)), None)
    is_edited = name is not None or ids != at_start
    if not is_edited and subject.model_facts is None:
        return None
    cause = (
        "an edit has changed those"
        if is_edited
        else "these are new to it, as those of a pruned or newly trained tokenizer are"
    )
    return Problem(
        "llama.cpp's converter will refuse this tokenizer. It knows a pre-tokenizer by the ids of "
        f"a fixed text, and {cause}. Name the pre-tokenizer yourself: add the line below to "
        f"{WHERE_TO_NAME}.",
        evidence=naming_line(ids, name),
        ids=sorted({id_ for id_ in ids if subject.start.token(id_) != state.token(id_)}),
        sample=FINGERPRINT_TEXT,
        severity=None if is_edited else "info",
    )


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
        "if the converter knows the tokenizer from before the edits. Beside a model, any other "
        "that it does not know, such as a pruned one, is reported as info."
    ),
    why='`convert_hf_to_gguf.py` stops with "BPE pre-tokenizer was not recognized".',
    fix="None here. The finding gives the line that tells the converter the pre-tokenizer's name.",
    detect=detect,
)
