"""Whether the live pipeline is still the one in the tokenizer.json that it was loaded from."""

from typing import NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.compare.probes import TEXTS
from tokview.compare.stages import describe_stage
from tokview.core.errors import InputError
from tokview.core.file_names import TOKENIZER_FILE
from tokview.core.phrases import quote
from tokview.formats.origin import origin_file
from tokview.formats.tokenizer_file import file_pipeline


class FileMismatch(NamedTuple):
    stages: list[str]
    #: A text that shows it, if one of the samples does.
    text: str | None = None
    live_ids: list[int] | None = None
    file_ids: list[int] | None = None

    @property
    def evidence(self) -> str:
        if self.text is None:
            return "No sample text encodes differently."
        here, there = quote(self.live_ids), quote(self.file_ids)
        return f"{quote(self.text)} gives {here} here and {there} there."


def mismatch_with_file(snapshot: Snapshot) -> FileMismatch | None:
    live = snapshot.state.pipeline
    path = origin_file(snapshot, TOKENIZER_FILE)
    if live is None or live.custom or path is None:
        return None
    try:
        on_disk = file_pipeline(path)
    except InputError:  # The file changed or broke since loading, so it is no longer the source.
        return None
    stages = [
        stage
        for stage in ("normalizer", "pre_tokenizer")
        if describe_stage(live, stage) != describe_stage(on_disk, stage)
    ]
    if not stages:
        return None
    ours, theirs = (calls.encode_bare(snapshot, pipeline, TEXTS) for pipeline in (live, on_disk))
    differing = (row for row in zip(TEXTS, ours, theirs, strict=True) if row[1] != row[2])
    return FileMismatch(stages, *next(differing, ()))
