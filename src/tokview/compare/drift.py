"""Whether the live pipeline is still the one in the tokenizer.json that it was loaded from."""

from typing import NamedTuple

from tokview.compare.probes import TEXTS
from tokview.compare.stages import describe_stage
from tokview.hf import calls
from tokview.hf.origin import source_file
from tokview.hf.snapshot import Snapshot
from tokview.hf.source import TOKENIZER_FILE, file_pipeline
from tokview.phrases import quote


class Drift(NamedTuple):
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


def drift_from_file(snapshot: Snapshot) -> Drift | None:
    live = snapshot.state.pipeline
    path = source_file(snapshot, TOKENIZER_FILE)
    if live is None or live.custom or path is None:
        return None
    try:
        on_disk = file_pipeline(path)
    except Exception:  # The file changed or broke since loading, so it is no longer the source.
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
    return Drift(stages, *next(differing, ()))
