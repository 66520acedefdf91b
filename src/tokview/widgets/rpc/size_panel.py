"""The Corpus tab: growing the vocabulary, and saving a pruned copy."""

from pathlib import Path
from typing import Any, Literal, TypedDict

from tokview import SaveError, SizeCurve, SizePreview
from tokview.core.vocabulary import Spelled
from tokview.widgets.rpc.corpus_tab import counted, polled
from tokview.widgets.rpc.jobs import Work
from tokview.widgets.rpc.request import Request, reads, writes
from tokview.widgets.rpc.review_and_save import Saved, saved_from


class Fit(TypedDict):
    direction: Literal["grow", "shrink"]
    keeps_other: bool
    learn_unknown: bool


class Curving(TypedDict):
    work: Work
    result: SizeCurve | None


class TextEffect(TypedDict):
    tokens_before: int
    tokens_after: int
    words_changed: float


class ComingOrGoing(TypedDict):
    token: str
    text: Spelled
    occurrences: int


class Previewed(TypedDict):
    size: int
    changed: int
    listed: list[ComingOrGoing]
    corpus: TextEffect
    other: TextEffect
    notes: list[str]


class Previewing(TypedDict):
    work: Work
    result: Previewed | None


class SavedCopy(TypedDict):
    saved: Saved
    tokens_lost: int
    parameters_saved: int


def _options(request: Request, fit: Fit) -> dict[str, Any]:
    keep = counted(request.widget, "other") if fit["keeps_other"] else None
    return {"corpus": counted(request.widget), "keep": keep, "learn_unknown": fit["learn_unknown"]}


def _preview_key(request: Request, fit: Fit, size: int) -> object:
    return request.revision, size, _options(request, fit), counted(request.widget, "other")


def _quiet(stage: str, done: int, total: int | None) -> None:
    """A progress bar would land under whichever cell ran last."""


@reads
def corpus_curve(request: Request, fit: Fit) -> Curving:
    bench, options = request.bench, {**_options(request, fit), "direction": fit["direction"]}
    curving: Curving = polled(
        request,
        "curve",
        (request.revision, options),
        lambda progress: bench.size_curve(**options, progress=progress),
        SizeCurve.to_dict,
    )
    return curving


@reads
def corpus_preview(request: Request, fit: Fit, size: int) -> Previewing:
    bench, options, other = request.bench, _options(request, fit), counted(request.widget, "other")

    def shown(preview: SizePreview) -> dict[str, Any]:
        plain = preview.to_dict()
        return {name: plain[name] for name in Previewed.__annotations__}

    previewing: Previewing = polled(
        request,
        "preview",
        _preview_key(request, fit, size),
        lambda progress: bench.preview_size(size=size, other=other, **options, progress=progress),
        shown,
    )
    return previewing


@writes
def corpus_extend(request: Request, fit: Fit, size: int, force: bool = False) -> None:
    """Applies the very tokens that were shown."""
    jobs = request.widget.corpus.jobs
    preview = jobs.finished("preview", _preview_key(request, fit, size))
    preview = preview or request.bench.preview_size(
        size=size, **_options(request, fit), progress=_quiet
    )
    request.bench.extend(tokens=preview.tokens, keep=_options(request, fit)["keep"], force=force)


@writes
def corpus_save_pruned(
    request: Request,
    fit: Fit,
    size: int,
    path: str,
    force: bool = False,
    generic_class: bool = False,
) -> SavedCopy:
    options = _options(request, fit)
    folder = Path(path).expanduser()
    if path and not force and any(any(folder.glob(name)) for name in ("tokenizer*", "config.json")):
        raise SaveError(
            f"{folder} holds a tokenizer or a model, which the pruned copy would replace. "
            "Their files would be moved aside.",
            remedy="force",
        )
    if request.progress:
        request.progress("Pruning", 0, None)
    pruned = request.bench.pruned(options["corpus"], size, keep=options["keep"], progress=_quiet)
    saved = saved_from(pruned.save(path, generic_class=generic_class, progress=request.progress))
    saved["notes"] += pruned.notes
    return {
        "saved": saved,
        "tokens_lost": pruned.tokens_lost,
        "parameters_saved": pruned.parameters_saved,
    }
