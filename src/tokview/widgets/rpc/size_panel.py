"""The Corpus tab: growing the vocabulary, and saving a pruned copy."""

from dataclasses import replace
from typing import Any, Literal, TypedDict

from tokview import Pruned, SaveReport, SizeCurve, SizePreview
from tokview.widgets.rpc.corpus_tab import require_corpus
from tokview.widgets.rpc.jobs import Job
from tokview.widgets.rpc.request import Request, read_typed_path, reads, writes_in_job
from tokview.widgets.rpc.surgery import check_folder_is_free


class Fit(TypedDict):
    """The panel's choices, apart from the size."""

    direction: Literal["grow", "shrink"]
    keeps_other: bool
    learn_unknown: bool


class SavedCopy(TypedDict):
    pruned: Pruned
    report: SaveReport


def _collect_options(request: Request, fit: Fit) -> dict[str, Any]:
    """Gives the arguments that `size_curve` and `preview_size` share."""
    keep = require_corpus(request.widget, "other") if fit["keeps_other"] else None
    corpus = require_corpus(request.widget)
    return {"corpus": corpus, "keep": keep, "learn_unknown": fit["learn_unknown"]}


def _make_preview_key(request: Request, fit: Fit, size: int) -> object:
    other = require_corpus(request.widget, "other")
    return request.revision, size, _collect_options(request, fit), other


@reads
def corpus_curve(request: Request, fit: Fit) -> Job[SizeCurve]:
    """Measures what the corpus costs at several sizes of the vocabulary."""
    bench = request.bench
    options = {**_collect_options(request, fit), "direction": fit["direction"]}

    def measure(job: Job[SizeCurve]) -> SizeCurve:
        return bench.size_curve(**options, progress=job.report)

    return request.widget.jobs.read("curve", (request.revision, options), measure)


@reads
def corpus_preview(request: Request, fit: Fit, size: int) -> Job[SizePreview]:
    """Tells what growing or pruning to a size would do."""
    bench = request.bench
    options = _collect_options(request, fit)
    other = require_corpus(request.widget, "other")

    def preview(job: Job[SizePreview]) -> SizePreview:
        return bench.preview_size(size=size, other=other, **options, progress=job.report)

    key = _make_preview_key(request, fit, size)
    return request.widget.jobs.read("preview", key, preview, _drop_long_lists)


def _drop_long_lists(preview: SizePreview) -> SizePreview:
    """Leaves out what the panel does not show. The kernel keeps the tokens for Apply."""
    return replace(preview, tokens=[], unknown_characters=[])


@writes_in_job
def corpus_extend(request: Request, fit: Fit, size: int, force: bool = False) -> None:
    """Applies the very tokens that the preview showed."""
    bench = request.bench
    options = _collect_options(request, fit)
    preview = request.widget.jobs.get_result("preview", _make_preview_key(request, fit, size))
    if preview is None:
        preview = bench.preview_size(size=size, **options, progress=request.progress)
    bench.extend(
        tokens=preview.tokens, keep=options["keep"], force=force, progress=request.progress
    )


@writes_in_job
def corpus_save_pruned(
    request: Request,
    fit: Fit,
    size: int,
    path: str,
    force: bool = False,
    generic_class: bool = False,
) -> SavedCopy:
    """Prunes a copy and saves it. Only `force` lets it replace what is in the folder."""
    path = read_typed_path(path)
    check_folder_is_free(path, force)
    options = _collect_options(request, fit)
    request.progress("Pruning", 0, None)
    pruned = request.bench.pruned(
        options["corpus"], size, keep=options["keep"], progress=request.progress
    )
    report = pruned.save(path, generic_class=generic_class, progress=request.progress)
    return {"pruned": pruned, "report": report}
