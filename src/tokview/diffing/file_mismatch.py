"""Whether the live pipeline is still the one in the file that it was loaded from."""

from dataclasses import replace
from typing import NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.file_names import TOKENIZER_FILE
from tokview.core.phrases import quote
from tokview.core.pipeline import Pipeline
from tokview.diffing.change import describe_stage
from tokview.diffing.probes import PROBE_TEXTS
from tokview.formats import sentencepiece_file
from tokview.formats.hf.origin import find_origin_file
from tokview.formats.hf.tokenizer_file import read_file_pipeline

#: In lower case, because some classes change the case before SentencePiece sees a text.
_SPACED = ("a cat", " cat", "a  cat", "  a", "a cat ", "a\ncat")
#: What SentencePiece does with a text under its identity rule.
_ONLY_MARKS_SPACES = (
    '{"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"▁"},'
    '{"type":"Replace","pattern":{"String":" "},"content":"▁"}]}'
)


class FileMismatch(NamedTuple):
    """The stages in which the live pipeline differs from a file."""

    file: str
    stages: list[str]
    #: The live pipeline with the file's stages, if those are known.
    restored: Pipeline | None
    #: A text that shows it, if one of the samples does.
    text: str | None = None
    live_ids: list[int] | None = None
    file_ids: list[int] | None = None

    @property
    def evidence(self) -> str:
        if self.text is None:
            return "No sample text encodes differently."
        here = quote(self.live_ids)
        there = quote(self.file_ids)
        return f"{quote(self.text)} gives {here} here and {there} there."


def find_file_mismatch(snapshot: Snapshot) -> FileMismatch | None:
    """Compares the live pipeline with its tokenizer.json, or else its SentencePiece file."""
    live = snapshot.state.pipeline
    path = find_origin_file(snapshot, TOKENIZER_FILE)
    if live is None or live.custom:
        return None
    if path is None:
        return _find_sentencepiece_mismatch(snapshot, live)
    try:
        on_disk = read_file_pipeline(path)
    except InputError:  # The file changed or broke since loading, so it proves nothing.
        return None
    stages = [
        stage
        for stage in ("normalizer", "pre_tokenizer")
        if describe_stage(live, stage) != describe_stage(on_disk, stage)
    ]
    if not stages:
        return None
    file_ids = calls.encode_bare(snapshot, on_disk, PROBE_TEXTS)
    example = _find_example(snapshot, live, dict(zip(PROBE_TEXTS, file_ids, strict=True)))
    restored = replace(on_disk, post_processor=live.post_processor)
    if example is None:
        return FileMismatch(TOKENIZER_FILE, stages, restored)
    return FileMismatch(TOKENIZER_FILE, stages, restored, *example)


def _find_sentencepiece_mismatch(snapshot: Snapshot, live: Pipeline) -> FileMismatch | None:
    paths = (find_origin_file(snapshot, name) for name in snapshot.class_files)
    path = next((path for path in paths if path and path.name in sentencepiece_file.NAMES), None)
    if path is None:
        return None
    wanted: dict[str, list[int]] = {}
    for text, pieces in sentencepiece_file.split(path, _SPACED).items():
        known = snapshot.state.base.ids_of(pieces)
        if known.keys() == set(pieces):
            wanted[text] = [known[piece] for piece in pieces]

    example = _find_example(snapshot, live, wanted)
    if example is None:
        return None
    plain = replace(live, normalizer=_ONLY_MARKS_SPACES, pre_tokenizer=None)
    # Replacing a normalizer would lose what it does to other characters than spaces.
    restored = None if live.normalizer or _find_example(snapshot, plain, wanted) else plain
    return FileMismatch(path.name, ["handling of spaces"], restored, *example)


def _find_example(
    snapshot: Snapshot, pipeline: Pipeline, wanted: dict[str, list[int]]
) -> tuple[str, list[int], list[int]] | None:
    """Finds a text that does not get its wanted ids. Gives it, its ids and the wanted ones."""
    encoded = calls.encode_bare(snapshot, pipeline, list(wanted))
    for text, ids in zip(wanted, encoded, strict=True):
        if ids != wanted[text]:
            return text, ids, wanted[text]
    return None
