"""The Corpus tab: choosing a corpus, reading it and measuring it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, TypedDict

from tokview import Corpus, CorpusReport, InputError, LayoutError
from tokview.core.progress import Progress
from tokview.core.vocabulary import Spelled
from tokview.widgets.rpc.edit_requests import uploaded
from tokview.widgets.rpc.jobs import Work
from tokview.widgets.rpc.request import Choice, Request, Which, WidgetState, reads

Purpose = Literal["corpus", "other", "measure", "curve", "preview"]


class CorpusFacts(TypedDict):
    name: str
    texts: int
    words: int
    notes: list[str]
    first_texts: list[str]
    split: str
    splits: list[str]


class Question(TypedDict):
    """Nothing was read, and the user must say which columns hold the text."""

    message: str
    columns: list[str]


class ReadResult(TypedDict):
    facts: CorpusFacts | None
    question: Question | None


class Reading(TypedDict):
    work: Work
    result: ReadResult | None


class Measure(TypedDict):
    tokenizer: str
    #: Its place among the other tokenizers, for those that can be taken away.
    other: int | None
    tokens: int
    tokens_per_word: float
    bytes_per_token: float
    unknown: float
    byte_fallback: float
    vocabulary: int
    vocabulary_used: float


class Costly(TypedDict):
    word: str
    occurrences: int
    pieces: list[Spelled]


class Measures(TypedDict):
    measures: list[Measure]
    costliest: list[Costly]
    notes: list[str]


class Measuring(TypedDict):
    work: Work
    result: Measures | None


def polled(
    request: Request,
    purpose: Purpose,
    key: object,
    work: Callable[[Progress], Any],
    shown: Callable[[Any], Any],
) -> Any:
    job = request.widget.corpus.jobs.job(purpose, key, work)
    result = job.poll()
    return {"work": job.work, "result": None if result is None else shown(result)}


def counted(widget: WidgetState, which: Which = "corpus") -> Corpus:
    corpus = _counted_so_far(widget, which)
    if corpus is None:
        raise InputError(
            f"The {'corpus' if which == 'corpus' else 'other text'} has not been read."
        )
    return corpus


def _counted_so_far(widget: WidgetState, which: Which) -> Corpus | None:
    found = widget.corpus.jobs.finished(which, widget.corpus.chosen.get(which))
    return found if isinstance(found, Corpus) else None


def _measure_key(widget: WidgetState, revision: int) -> object:
    others = [(bench, bench.revision) for bench in widget.others]
    return _counted_so_far(widget, "corpus"), revision, others


def measured_corpus(widget: WidgetState) -> Corpus | None:
    """Only once the tokenizer as it is now has split it, so that no table waits for that."""
    if "corpus" not in widget.corpus.chosen:
        return None
    report = widget.corpus.jobs.finished("measure", _measure_key(widget, widget.bench.revision))
    return None if report is None else counted(widget)


@reads
def corpus_choose(request: Request, which: Which, path: str, is_uploaded: bool) -> None:
    if not path.strip():
        raise InputError("Type the path of a file or a folder, or choose a file.")
    data = uploaded(request, path, which) if is_uploaded else path.strip().strip("\"'")
    request.widget.uploads.pop(request.display + which, None)
    request.widget.corpus.choose(which, Choice(data))


@reads
def corpus_columns(request: Request, which: Which, columns: list[str]) -> None:
    request.widget.corpus.read_again(which, columns=columns)


@reads
def corpus_split(request: Request, which: Which, split: str) -> None:
    request.widget.corpus.read_again(which, split=split)


@reads
def corpus_decode(request: Request, which: Which, encoding: str | None) -> None:
    request.widget.corpus.read_again(which, encoding=encoding)


@reads
def corpus_encoding(request: Request, which: Which) -> str | None:
    """The one that the user has named for it."""
    choice = request.widget.corpus.chosen.get(which)
    return choice.encoding if choice else None


@reads
def corpus_read(request: Request, which: Which) -> Reading:
    bench, choice = request.bench, request.widget.corpus.chosen[which]
    others = list(request.widget.others)

    def read(progress: Progress) -> Corpus | LayoutError:
        if choice.counted:
            return choice.counted
        try:
            return bench.read_corpus(
                choice.data,
                *others,
                columns=choice.columns,
                split=choice.split,
                encoding=choice.encoding,
                progress=progress,
            )
        except LayoutError as error:
            return error

    def shown(found: Corpus | LayoutError) -> ReadResult:
        if isinstance(found, LayoutError):
            return {"facts": None, "question": {"message": found.reason, "columns": found.columns}}
        name = choice.name or found.name
        request.widget.corpus.readable[which] = replace(choice, name=name, counted=found)
        facts = CorpusFacts(
            name=name,
            texts=found.texts,
            words=found.words,
            notes=found.notes,
            first_texts=found.first_texts,
            split=found.split,
            splits=[] if found is choice.data else found.splits,
        )
        return {"facts": facts, "question": None}

    reading: Reading = polled(request, which, choice, read, shown)
    return reading


@reads
def corpus_before(request: Request, which: Which) -> str | None:
    """The name of what `corpus_back` would bring back."""
    choice = request.widget.corpus.readable.get(which)
    return choice.name if choice else None


@reads
def corpus_back(request: Request, which: Which) -> None:
    choices = request.widget.corpus
    choices.choose(which, choices.readable[which])


@reads
def corpus_stop(request: Request, purpose: Purpose) -> None:
    request.widget.corpus.jobs.stop(purpose)


@reads
def corpus_retry(request: Request, purpose: Purpose) -> None:
    request.widget.corpus.jobs.forget_failure(purpose)


@reads
def corpus_measure(request: Request) -> Measuring:
    bench, corpus, others = request.bench, counted(request.widget), list(request.widget.others)

    def shown(report: CorpusReport) -> dict[str, Any]:
        plain = report.to_dict()
        first_other = len(report.measurements) - len(others)
        return {
            "measures": [
                {**own, "other": at - first_other if at >= first_other else None}
                for at, own in enumerate(plain["measurements"])
            ],
            "costliest": plain["costliest_words"],
            "notes": report.notes,
        }

    measuring: Measuring = polled(
        request,
        "measure",
        _measure_key(request.widget, request.revision),
        lambda progress: bench.measure(corpus, *others, progress=progress),
        shown,
    )
    return measuring
