import operator
from collections.abc import Iterator
from functools import partial
from itertools import chain

from tokview.backends import calls
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.file_names import ADAPTER_CONFIG
from tokview.core.llama_cpp import (
    FINGERPRINT_TEXT,
    RUNTIME,
    WHERE_TO_NAME,
    find_pre_tokenizer_name,
    is_fingerprinted,
    write_naming_line,
)
from tokview.core.resplitting import Resplitter
from tokview.model.files.adapter_fit import count_adapter_rows


def detect(subject: Subject) -> Problem | None:
    return _detect_in_adapter(subject) or _detect_in_tokenizer(subject)


def _detect_in_adapter(subject: Subject) -> Problem | None:
    files = subject.checkpoint
    if files is None or ADAPTER_CONFIG not in files.contents.configs:
        return None
    if not (count_adapter_rows(files) or subject.facts.adapter_rows):
        return None
    return Problem(
        "llama.cpp's converter of adapters will refuse this one, because it holds embedding rows. "
        "Merge it into its base, and convert the whole model."
    )


def _detect_in_tokenizer(subject: Subject) -> Problem | None:
    state = subject.state
    if not is_fingerprinted(state):
        return None
    ids = subject.split(FINGERPRINT_TEXT)
    if find_pre_tokenizer_name(ids):
        return None
    at_start = calls.encode_to_ids(subject.snapshot.in_state(subject.start), FINGERPRINT_TEXT)
    name = None
    for earlier in chain([at_start], _guess_earlier_ids(subject)):
        name = find_pre_tokenizer_name(earlier)
        if name:
            break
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
        evidence=write_naming_line(ids, name),
        ids=sorted({id_ for id_ in ids if subject.start.token(id_) != state.token(id_)}),
        sample=FINGERPRINT_TEXT,
        severity=None if is_edited else "info",
    )


def _guess_earlier_ids(subject: Subject) -> Iterator[list[int]]:
    """Gives what the text may have encoded to before edits that were saved."""
    affixes = subject.state.affixes
    bos = subject.state.role_id("bos_token")
    only_bos = [] if bos is None else [bos]
    surroundings = [
        (affixes.prefix, affixes.suffix),
        (affixes.prefix, []),
        (only_bos, []),
        ([], []),
    ]
    for ids in _split_with_fewer_tokens(subject):
        for prefix, suffix in surroundings:
            yield [*prefix, *ids, *suffix]


def _split_with_fewer_tokens(subject: Subject) -> Iterator[list[int]]:
    """Splits the text as it is now, then without added tokens, then without each newest token."""
    base = subject.state.base
    yield subject.encode(FINGERPRINT_TEXT)[0]
    [ids] = calls.encode_without_added(subject.snapshot, [FINGERPRINT_TEXT])
    yield ids
    assert isinstance(base, RustVocabulary)
    resplitter = Resplitter(base.table())
    while ids:
        newest = max(ids)
        is_older = partial(operator.gt, newest)
        pieces = resplitter.pieces(base.token(newest) or "", is_older)
        if not pieces:
            return
        without_newest = []
        for id_ in ids:
            without_newest += pieces if id_ == newest else [id_]
        ids = without_newest
        yield ids


RULE = Rule(
    code="converter-will-refuse",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds=(
        "A byte-level or WordPiece tokenizer whose edits change the ids of the converter's test "
        "text, as an added word, a learned token or `add_eos` can. In a saved folder it is found "
        "if the converter knows the tokenizer from before the edits. Beside a model, any other "
        "that it does not know, such as a pruned one, is reported as info. It also finds an "
        "adapter that holds embedding rows, which has to be merged first."
    ),
    why='`convert_hf_to_gguf.py` stops with "BPE pre-tokenizer was not recognized".',
    fix="None here. The finding gives the line that tells the converter the pre-tokenizer's name.",
    detect=detect,
)
