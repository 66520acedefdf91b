"""The Corpus tab: choosing a corpus, reading it and measuring it."""

from dataclasses import replace
from typing import TypedDict

from tokview import Corpus, CorpusReport, InputError, LayoutError
from tokview.widgets.rpc.edit_requests import open_upload
from tokview.widgets.rpc.jobs import Job
from tokview.widgets.rpc.request import (
    CorpusChoice,
    Request,
    Which,
    WidgetState,
    read_typed_path,
    reads,
)

_NAMES: dict[Which, str] = {"corpus": "corpus", "other": "other text"}


class CorpusFacts(TypedDict):
    name: str
    texts: int
    words: int
    notes: list[str]
    first_texts: list[str]
    split: str
    splits: list[str]
    #: If reading it was stopped: the name of the text that was there before.
    earlier: str | None


class Question(TypedDict):
    """Nothing was read, and the user must say which columns hold the text."""

    message: str
    columns: list[str]


class ReadResult(TypedDict):
    facts: CorpusFacts | None
    question: Question | None


class Measures(TypedDict):
    report: CorpusReport
    #: Where the other tokenizers, which can be taken away, begin among the measurements.
    first_other: int


def require_corpus(widget: WidgetState, which: Which = "corpus") -> Corpus:
    """Gives one of the two texts, and refuses if it has not been read."""
    corpus = _get_corpus(widget, which)
    if corpus is None:
        raise InputError(f"The {_NAMES[which]} has not been read.")
    return corpus


def _get_corpus(widget: WidgetState, which: Which) -> Corpus | None:
    result = widget.jobs.get_result(which, widget.corpus.chosen.get(which))
    return result if isinstance(result, Corpus) else None


def _make_measure_key(widget: WidgetState, revision: int) -> object:
    others = [(bench, bench.revision) for bench in widget.others]
    return _get_corpus(widget, "corpus"), revision, others


def get_measured_corpus(widget: WidgetState) -> Corpus | None:
    """Gives the corpus once the present tokenizer has split it, so that no table waits for that."""
    if "corpus" not in widget.corpus.chosen:
        return None
    report = widget.jobs.get_result("measure", _make_measure_key(widget, widget.bench.revision))
    return None if report is None else require_corpus(widget)


@reads
def corpus_choose(request: Request, which: Which, path: str, is_uploaded: bool) -> None:
    """Takes a typed path, or the file of that name which this display has uploaded."""
    if not path.strip():
        raise InputError("Type the path of a file or a folder, or choose a file.")
    data = open_upload(request, path, which) if is_uploaded else read_typed_path(path)
    request.widget.uploads.pop(request.display + which, None)
    request.widget.corpus.choose(which, CorpusChoice(data))


@reads
def corpus_columns(request: Request, which: Which, columns: list[str]) -> None:
    """Chooses the columns that hold the text."""
    request.widget.corpus.read_again(which, columns=columns)


@reads
def corpus_split(request: Request, which: Which, split: str) -> None:
    """Chooses the split to read."""
    request.widget.corpus.read_again(which, split=split)


@reads
def corpus_decode(request: Request, which: Which, encoding: str | None) -> None:
    """Chooses the encoding of the files."""
    request.widget.corpus.read_again(which, encoding=encoding)


@reads
def corpus_encoding(request: Request, which: Which) -> str | None:
    """Gives the encoding that the user has chosen, if any."""
    choice = request.widget.corpus.chosen.get(which)
    return choice.encoding if choice else None


@reads
def corpus_read(request: Request, which: Which) -> Job[ReadResult]:
    """Reads a text as it was chosen. Stop keeps what has been read."""
    bench = request.bench
    choice = request.widget.corpus.chosen[which]
    readable = request.widget.corpus.readable
    others = list(request.widget.others)

    def read(job: Job[ReadResult]) -> Corpus | LayoutError:
        if choice.counted:
            return choice.counted
        try:
            return bench.read_corpus(
                choice.data,
                *others,
                columns=choice.columns,
                split=choice.split,
                encoding=choice.encoding,
                progress=job.report,
            )
        except LayoutError as error:
            return error

    def show(found: Corpus | LayoutError) -> ReadResult:
        if isinstance(found, LayoutError):
            return {"facts": None, "question": {"message": found.reason, "columns": found.columns}}
        name = choice.name or found.name
        if name == "corpus":  # Texts in memory have no name, and the two must not share one.
            name = _NAMES[which]
        earlier = readable.get(which)
        # A read that was stopped must not take the place of one that was finished.
        can_go_back = earlier and earlier.data is not choice.data and not found.is_complete
        if not can_go_back:
            readable[which] = replace(choice, name=name, counted=found)
        facts = CorpusFacts(
            name=name,
            texts=found.texts,
            words=found.words,
            notes=found.notes,
            first_texts=found.first_texts,
            split=found.split,
            splits=[] if found is choice.data else found.splits,
            earlier=earlier.name if earlier and can_go_back else None,
        )
        return {"facts": facts, "question": None}

    return request.widget.jobs.read(which, choice, read, show)


@reads
def corpus_before(request: Request, which: Which) -> str | None:
    """Gives the name of what `corpus_back` would bring back."""
    choice = request.widget.corpus.readable.get(which)
    return choice.name if choice else None


@reads
def corpus_back(request: Request, which: Which) -> None:
    """Goes back to the last text that could be read."""
    choices = request.widget.corpus
    choices.choose(which, choices.readable[which])


@reads
def corpus_measure(request: Request) -> Job[Measures]:
    """Measures the corpus with this tokenizer and with those that it is compared with."""
    bench = request.bench
    corpus = require_corpus(request.widget)
    others = list(request.widget.others)

    def measure(job: Job[Measures]) -> Measures:
        report = bench.measure(corpus, *others, progress=job.report)
        return {"report": report, "first_other": len(report.measurements) - len(others)}

    key = _make_measure_key(request.widget, request.revision)
    return request.widget.jobs.read("measure", key, measure)
