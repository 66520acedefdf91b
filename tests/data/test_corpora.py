import csv
import gzip
import io
import json
import re
import tracemalloc
from collections import Counter
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from tests.support import texts
from tokview import InputError, LayoutError, TokviewWarning

TEXTS = ['Grüße, "Welt"; schön', "NA", "null", "Der Bär läuft über die Straße.", "12"] * 30
FRAME = pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS, "source": "web"})
LINES = "\n".join(TEXTS) + "\n"
JSON_LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)
FILES = {
    "a.txt": LINES.encode(),
    "windows.txt": ("\n" + LINES + " \n").replace("\n", "\r\n").encode("utf-8-sig"),
    "notepad.txt": LINES.encode("utf-16"),
    "mac.txt": LINES.replace("\n", "\r").encode(),
    "a.jsonl": JSON_LINES.encode(),
    "a.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "lines.json": JSON_LINES.encode(),
    "list.json": json.dumps(TEXTS, indent=1).encode(),
    "a.CSV": FRAME.to_csv().encode(),
    "excel.csv": ("sep=;\n" + FRAME.to_csv(sep=";", index=False)).encode("utf-8-sig"),
    "one.csv": FRAME[["text"]].to_csv(index=False, quoting=csv.QUOTE_ALL).encode(),
    "a.tsv": FRAME.to_csv(sep="\t", index=False).encode(),
    "a.parquet": FRAME.to_parquet(),
}


def figures(bench, corpus):
    return bench.measure(corpus).measurements


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_its_texts_do(name, bench, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name])
    with path.open("rb") as file:
        assert figures(bench, str(path)) == figures(bench, file) == figures(bench, TEXTS)
        assert not file.closed


def test_a_list_of_paths_is_those_files(bench, tmp_path):
    for name in ("a.txt", "a.jsonl"):
        (tmp_path / name).write_bytes(FILES[name])
    paths = [tmp_path / "a.txt", str(tmp_path / "a.jsonl")]
    assert figures(bench, paths) == figures(bench, TEXTS * 2)


@pytest.mark.parametrize(
    "paths",
    [
        ["a.txt", "b.txt"],
        ["a.txt", "my texts.tx"],
        ["~/a.txt", "data/b"],
        [Path("a.txt"), "b.txt"],
        ["data/my texts.jsonl.gz"],
        ("b.CSV",),
    ],
)
def test_a_mistyped_path_in_a_list_is_refused(bench, paths, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text(LINES, "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for call in (lambda: bench.measure(paths), lambda: bench.extend(TEXTS, 2, keep=paths)):
        with pytest.raises(InputError, match=f"{paths[-1]}' is not a file"):
            call()


@pytest.mark.parametrize(
    "corpus", [["a.txt", "Open it."], ["Open b.txt"], ["numpy.array", "and/or"], ["b.txt", "b"]]
)
def test_texts_that_name_files_stay_texts(bench, corpus, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text(LINES, "utf-8")
    monkeypatch.chdir(tmp_path)
    assert figures(bench, corpus) == figures(bench, iter(corpus))


def test_whatever_holds_the_texts(bench):
    chats = [{"messages": [{"role": "user", "content": text}]} for text in TEXTS]
    halves = {"prompt": TEXTS[::2], "completion": TEXTS[1::2]}
    with_gaps = pd.DataFrame({"body": [None, *TEXTS, ""], "n": 1})
    for corpus in (
        iter(TEXTS),
        FRAME,
        FRAME["text"],
        FRAME["text"].values,
        chats,
        halves,
        with_gaps,
    ):
        assert figures(bench, corpus) == figures(bench, TEXTS)


def test_datasets_and_streams(bench):
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_pandas(FRAME)
    splits = datasets.DatasetDict(test=data.select([0]), train=data)
    for corpus in (data, data["text"], data.to_iterable_dataset(), splits):
        assert figures(bench, corpus) == figures(bench, TEXTS)


def test_word_counts_stand_for_words_after_a_space(bench, tmp_path):
    counts = {"Straße": 3, "the": 2, "never": 0}
    (path := tmp_path / "counts.csv").write_text(
        "Count, Word,\n3.0, Straße,\n \n2e0, the,\n", "utf-8"
    )
    for corpus in (counts, pd.Series(counts), path):
        assert figures(bench, corpus) == figures(bench, [" Straße Straße Straße the the"])


def test_counts_that_know_the_starts_of_texts_give_what_the_texts_do(bench):
    corpus = [*texts.invented(texts.LATIN, 300), *texts.AWKWARD]
    rows = [re.split(r"(?<=[\w.,]) ", text) for text in corpus]
    counts = Counter((word, place == 0) for row in rows for place, word in enumerate(row))
    table = [{"word": word, "opens": opens, "count": n} for (word, opens), n in counts.items()]
    assert figures(bench, table) == figures(bench, corpus)
    assert bench.preview_size(table, 1100).tokens == bench.preview_size(corpus, 1100).tokens


def test_columns_that_do_not_tell_are_asked_for(bench):
    frame = pd.DataFrame({"de": TEXTS, "en": "Hello"})
    with pytest.raises(LayoutError, match="read_corpus") as asked:
        bench.measure(frame)
    assert asked.value.columns == ["de", "en"]
    assert figures(bench, bench.read_corpus(frame, columns="de")) == figures(bench, TEXTS)


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([], "is empty"),
        ({}, "is empty"),
        (["", " \n", None], "is empty"),
        (FRAME[:0], "is empty"),
        ("Just one text", "not a file"),
        (7, "Expected a list"),
        (["a", [1, 2]], "Row 2 of the corpus holds no text"),
        (["a", "b\ud800"], "Text 2 of the corpus holds a lone surrogate"),
        ([{"text": "a"}, {"body": "b"}], "Row 2 of the corpus has no column 'text'"),
        ([{"input_ids": [1]}], "None of the columns"),
        ({"a": 1, "b": -1}, "count of 'b'"),
        ({"a": float("nan")}, "count of 'a'"),
        ((str(1 / n) for n in (1, 0)), "could not be read: division by zero"),
    ],
)
def test_bad_corpora(bench, corpus, message):
    with pytest.raises(InputError, match=message):
        bench.measure(corpus)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"", "a.txt is empty"),
        ("a.txt", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("a.txt", b"\x89PNG\r\n", "not text in UTF-8"),
        ("a.txt", b"a\n\0\0", "line 2 has the byte 0x00"),
        ("a.xlsx", b"PK\x03\x04", "workbook"),
        ("a.txt", b"plain\n" * 300_000 + b"\xff\n", "line 300,001 has the byte 0xff"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "b', "line 2: not valid JSON"),
        ("a.jsonl.gz", FILES["a.jsonl.gz"][:-30], "Cannot read a.jsonl.gz"),
        ("a.csv", b"id,text\n1,one, two\n", "line 2: 3 cells where the first row has 2"),
        ("a.parquet", FILES["a.parquet"][:-30], "Cannot read a.parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(bench, name, data, message):
    file = io.BytesIO(data)
    file.name = name
    with pytest.raises(InputError, match=message):
        bench.measure(file)


def test_an_interrupt_keeps_what_was_read(bench):
    def endless():
        for number in count():
            if number == 2500:
                raise KeyboardInterrupt
            yield "one two"

    with pytest.warns(TokviewWarning, match="Stopped after 2,000 texts"):
        corpus = bench.read_corpus(endless())
    assert (corpus.words, corpus.is_complete) == (4000, False)
    assert "Stopped after" in bench.measure(corpus).notes[0]


def test_the_texts_are_not_kept(bench):
    some = texts.invented(texts.LATIN, 3000)

    def peak(repeats):
        tracemalloc.start()
        bench.read_corpus(text + " ." for _ in range(repeats) for text in some)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(10) < 1.5 * peak(1)
