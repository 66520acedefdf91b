"""The same rows give the same scan and the same measure, whatever holds them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
from collections import Counter
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from tqdm import tqdm

from tests.support import texts
from tests.support.kinds import total
from tests.support.oracle import chat_ids
from tokview import DatasetView, InputError

HARD = [
    '"Hello," he said.',
    '"open',
    'close"',
    "a\tb",
    "one\n2\ttwo,\n",
    "NA",
    "12",
    " ß; é\f",
    "你好",
]


def seeded_texts(seed):
    chance = random.Random(seed)
    return chance.sample([*texts.invented(texts.LATIN, 40, seed), *HARD], 40 + len(HARD))


def as_text(some):
    return [{"id": at, "text": text} for at, text in enumerate(some)]


def as_alpaca(some):
    return [{"instruction": "Say it.", "input": "", "output": text} for text in some]


def as_chats(some):
    asked = {"role": "user", "content": "Say it."}
    return [{"messages": [asked, {"role": "assistant", "content": text}]} for text in some]


def written(name, content):
    def write(rows, folder):
        data = content(rows)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return folder / name

    return write


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(**options):
    return lambda rows: pd.DataFrame(rows).to_csv(**options)


def arrow_file(rows):
    held, out = pa.Table.from_pylist(rows), io.BytesIO()
    with pa.ipc.new_file(out, held.schema) as writer:
        writer.write_table(held)
    return out.getvalue()


def spark_folder(rows, folder):
    (folder / "_SUCCESS").touch()
    (folder / ".part-00000.crc").write_bytes(b"crc\0\xff")
    for number, part in enumerate([rows[:7], [], rows[7:]]):
        (folder / f"part-0000{number}").write_text(json_lines(part))
    return str(folder)


def open_file(rows, folder):
    return io.BytesIO(json_lines(rows).encode())


def of_datasets(convert):
    def hold(rows, folder):
        return convert(pytest.importorskip("datasets").Dataset.from_list(rows), folder)

    return hold


FORMS = {
    "list": lambda rows, _: rows,
    "generator": lambda rows, _: (row for row in rows),
    "progress bar": lambda rows, _: tqdm(iter(rows), disable=True),
    "columns": lambda rows, _: pd.DataFrame(rows).to_dict("list"),
    "splits": lambda rows, _: {"test": rows[:1], "train": rows},
    "pandas": lambda rows, _: pd.DataFrame(rows),
    "polars": lambda rows, _: pl.DataFrame(rows),
    "lazy polars": lambda rows, _: pl.DataFrame(rows).lazy(),
    "arrow table": lambda rows, _: pa.Table.from_pylist(rows),
    "arrow stream": lambda rows, _: pa.Table.from_pylist(rows).to_reader(5),
    "dataset": of_datasets(lambda data, _: data),
    "dataset stream": of_datasets(lambda data, _: data.to_iterable_dataset()),
    "saved dataset": of_datasets(lambda data, folder: data.save_to_disk(folder) or folder),
    "folder": spark_folder,
    "list of paths": lambda rows, folder: sorted(Path(spark_folder(rows, folder)).glob("part*")),
    "open file": open_file,
    "jsonl": written("a.jsonl", json_lines),
    "jsonl as txt": written("a.txt", json_lines),
    "jsonl as csv": written("a.csv", json_lines),
    "utf-16": written("a.jsonl", lambda rows: json_lines(rows).encode("utf-16")),
    "gzip": written("a", lambda rows: gzip.compress(json_lines(rows).encode())),
    "bz2": written("a.bz2", lambda rows: bz2.compress(json_lines(rows).encode())),
    "xz": written("a.xz", lambda rows: lzma.compress(json_lines(rows).encode())),
    "json": written("a.json", json.dumps),
    "indented json": written("a.txt", lambda rows: json.dumps(rows, indent=2)),
    "pandas json": written("a.json", lambda rows: pd.DataFrame(rows).to_json()),
    "csv": written("a.csv", table(index=False)),
    "csv with index": written("a.csv", table()),
    "csv as txt": written("a.txt", table(sep=";")),
    "tsv": written("a.tsv", table(sep="\t")),
    "tsv as txt": written("a.txt", table(sep="\t")),
    "quoted tsv": written("a.tsv", table(sep="\t", index=False, quoting=csv.QUOTE_ALL)),
    "parquet": written("a.bin", lambda rows: pd.DataFrame(rows).to_parquet()),
    "feather": written("a.feather", arrow_file),
}


@pytest.mark.parametrize("layout", [as_text, as_alpaca, as_chats])
@pytest.mark.parametrize("form", FORMS)
def test_scan_and_measure_read_the_same_rows(tok, bench, tmp_path, form, layout):
    some = seeded_texts(list(FORMS).index(form))
    rows, prompt = layout(some), "" if layout is as_text else "Say it."
    if layout is as_chats:
        lengths = [len(chat_ids(tok, row["messages"])) for row in rows]
    else:
        lengths = [len(tok(prompt + text + tok.eos_token).input_ids) for text in some]
    report = bench.scan(FORMS[form](rows, tmp_path))
    assert (report.lengths, report.is_complete) == (Counter(lengths), True)
    assert [len(report.row(at).ids) for at in (30, 2)] == [lengths[30], lengths[2]]
    measured = bench.measure(FORMS[form](rows, tmp_path)).measurements[0]
    assert measured.tokens == total(tok, [*some, *[prompt] * len(some)])


@pytest.mark.parametrize(
    "hold", [pd.Series, pl.Series, pa.array, lambda own: pa.chunked_array([own])]
)
def test_one_column_by_itself(tok, bench, hold):
    some = seeded_texts(0)
    assert bench.scan(hold(some)).lengths == Counter(map(len, tok(some).input_ids))
    assert bench.measure(hold(some)).measurements[0].tokens == total(tok, some)


def test_columns_split_and_encoding_work_in_every_call(tok, bench, tmp_path):
    russian = texts.invented(texts.CYRILLIC, 50)
    for split, own in (("train", ["no"] * 9), ("test", russian)):
        frame = pd.DataFrame({"ru": own, "en": "hello"})
        frame.to_csv(tmp_path / f"{split}-0.csv", index=False, encoding="cp1251")
    (tmp_path / "README.md").write_text("A dataset card.")
    options = {"columns": "ru", "split": "test", "encoding": "cp1251"}
    assert bench.scan(tmp_path, **options).lengths == bench.scan(russian).lengths
    assert bench.read_corpus(tmp_path, **options).first_texts == russian[:3]
    for call, more in [
        (bench.measure, ()),
        (bench.size_curve, ("grow",)),
        (bench.preview_size, (1020,)),
    ]:
        own, same = call(tmp_path, *more, **options).to_dict(), call(russian, *more).to_dict()
        assert {**own, "corpus": 0, "notes": 0} == {**same, "corpus": 0, "notes": 0}
    assert bench.pruned(tmp_path, **options).id_map == bench.pruned(russian).id_map
    with pytest.warns(UserWarning, match="Only the split 'test'"):
        assert len(bench.extend(tmp_path, 5, **options)) == 5
    with pytest.raises(InputError, match="no split 'dev'; there are"):
        bench.measure(tmp_path, split="dev")
    with pytest.raises(InputError, match="has been read already"):
        bench.measure(bench.read_corpus(russian), columns="ru")


@pytest.mark.parametrize(
    ("names", "splits", "read"),
    [
        (["test.txt", "year=2020/news.txt"], [""], 2),
        (["train_crash.txt", "blood_test.txt"], [""], 2),
        (["train.py", "test.py", "model.py"], [""], 3),
        (["imdb_train.txt", "imdb_test.txt", "README_zh.md"], ["test", "train"], 1),
        (["train/a.txt", "train/b.txt", "test/a.txt", "loader.py"], ["test", "train"], 2),
        (["train_sft-00000-of-00001.txt", "extra-00000-of-00001.txt"], ["extra", "train_sft"], 1),
    ],
)
def test_the_splits_of_a_folder(bench, tmp_path, names, splits, read):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("two words\n")
    for data in (tmp_path, [tmp_path]):
        corpus, report = bench.read_corpus(data), bench.scan(data)
        assert (corpus.splits, corpus.texts) == (list(report.splits), report.scanned)
        assert (corpus.splits, corpus.texts) == (splits, read)
        assert corpus.split in ("", "train", "train_sft")
        assert set(corpus.notes) <= set(report.notes)


def test_a_saved_dataset_is_what_its_own_files_list(bench, tmp_path):
    datasets = pytest.importorskip("datasets")
    sizes = {"train": 6, "test": 3, "unsupervised": 4}
    splits = {name: datasets.Dataset.from_dict({"text": ["a"] * n}) for name, n in sizes.items()}
    for shards in (3, 2):
        datasets.DatasetDict(splits).save_to_disk(tmp_path, num_shards=dict.fromkeys(sizes, shards))
    for data in (tmp_path, splits):
        assert {name: bench.read_corpus(data, split=name).texts for name in sizes} == sizes


def test_a_linked_folder_is_read_once(bench, tmp_path):
    for name in ("data", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text("two words\n")
    (tmp_path / "data" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "data")
    assert bench.read_corpus(tmp_path / "data").texts == 2


def test_both_texts_of_a_pair_are_read(tok, bench):
    pairs = [("hello there", "a longer second text")] * 3
    assert bench.measure(pairs).measurements[0].tokens == 3 * total(tok, pairs[0])
    assert bench.read_corpus(pairs, columns=pd.Index(["text_pair"])).words == 12


def test_what_would_be_read_as_other_than_meant_is_refused(bench, tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"text": "a"}\n')
    for call in (bench.scan, bench.measure):
        with path.open() as file, pytest.raises(InputError, match="Pass its path"):
            call(file)
        with pytest.raises(InputError, match="pass a list of paths"):
            call(tmp_path.glob("*"))
        with pytest.raises(InputError, match="is not a file"):
            call([str(tmp_path / "missing")])


def test_a_generator_that_failed_is_not_taken_for_finished(bench):
    report = bench.scan((str(1 / (30 - n)) for n in range(50)), seconds=0)
    for cause in ("division by zero", "failed after 30 rows"):
        with pytest.raises(InputError, match=cause):
            report.advance()
    assert (report.scanned, report.is_complete) == (30, False)


def test_a_view_can_scan_a_generator_again(bench):
    state = DatasetView(bench, (f"text {n}" for n in range(50)))._require_state()
    assert [state.scan().scanned, state.scan().scanned] == [50, 50]
