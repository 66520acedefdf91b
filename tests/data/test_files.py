"""What kind a file is, and where its rows and cells are."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokview import InputError, LayoutError
from tokview.data.open_data import ReadOptions
from tokview.fitting.corpus_reader import CorpusReader


def read(name, content, **options):
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    file.name = name
    batches = list(CorpusReader(file, ReadOptions(**options)).batches())
    return [text for batch in batches for text in batch.texts]


PROSE = [
    ["page one\f", *["the cat"] * 200_000, "Straßenbahn"],
    ["price +AKM-5"] * 5,
    ["Well, text, again", "Yes, no, maybe", "One, two, three"],
    ["\tAn indented paragraph.", "\tAnd another.", "\tA third."],
    ['"Hello."', '"Goodbye."'],
    ["[1] A footnote.", "{curly} words", 'He typed {"a": 1}'],
    ["text", "more text"],
    ["The population of Leeds is 812,000", "That of York is 202,800", "That of Hull is 267,100"],
    ["3,50 Euro kostet es", "4,20 Euro auch", "1,99 Euro nicht"],
    ["# FAQ", "Question | Answer", "--- | ---", "Why? | Because", "How? | So"],
    ["int a;", "int b;", "return a;"],
    ["Roses,", "violets,", "sugar,", "you,"],
]


@pytest.mark.parametrize("lines", PROSE, ids=range(len(PROSE)))
@pytest.mark.parametrize("name", ["a.txt", "a"])
def test_prose_stays_prose(name, lines):
    assert read(name, "\n".join(lines)) == lines


def test_a_file_named_prose_is_never_taken_for_rows():
    lines = ['{"text": "a"}', '{"text": "b"}']
    assert read("a.prose", "\n".join(lines)) == lines


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Hello there\ngood bye\n"),
        ("a.csv", "0,Hello there\n1,good bye\n"),
        ("a.csv", "Hello there,1\ngood bye,0\n"),
        ("a.csv", ",0\n0,Hello there\n1,good bye\n"),
        ("a.csv", "0\nHello there\ngood bye\n"),
        ("a.csv", ",satz\n0,Hello there\n1,good bye\n"),
        ("a.csv", "nr;satz\n7;Hello there\n8;good bye\n"),
        ("a.csv", "My export,\n,\nID,Text\n7,Hello there\nID,Text\n8,good bye\n"),
        ("a.csv.1", "Review\nHello there\ngood bye\n"),
        ("a.txt", "7\tHello there\n8\tgood bye\n"),
        ("a.tab", "label\tsentence\npos\tHello there\nneg\tgood bye\n"),
        ("part-00000", "id,text\n7,Hello there\n8,good bye\n"),
        ("a.log", '{"text": "Hello there"}\n\n{"text": "good bye"}'),
        ("a.json", '"Hello there"\n"good bye"\n'),
        ("a.txt", '["Hello there", "good bye"]'),
    ],
)
def test_no_row_is_lost_and_no_header_is_read(name, content):
    assert read(name, content) == ["Hello there", "good bye"]


@pytest.mark.parametrize(
    "cells",
    [
        ['"Hello," he said.', "goodbye"],
        ['"An open quote', "a row", 'that closes it"', "the last"],
        ['"Never closed', "a row"],
        ['"Open', "42", 'closed at 5"', "the last"],
        ['"Yes, sir."', '"No."', 'He said "hi"'],
        ['"Wholly quoted"', 'a 5" disk', '"Yes, this too"'],
    ],
)
def test_a_quote_in_a_plain_tsv_is_a_letter(cells):
    rows = "".join(f"{at}\t{cell}\n" for at, cell in enumerate(cells))
    assert read("a.tsv", "id\ttext\n" + rows) == cells
    assert read("a.tsv", "text\tid\n" + "".join(f"{cell}\t7\n" for cell in cells)) == cells


@given(
    cells=st.lists(st.text('ab ,;"\t\n', min_size=1).filter(str.strip), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_wrote_reads_back(cells, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("id", "text"), *enumerate(cells)])
    assert read("a.tsv" if delimiter == "\t" else "a.csv", out.getvalue()) == cells


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "Hallo Welt!\tHello world!\nTschüss.\tBye.\n", "which of the columns 0 and 1"),
        ("a.csv", "the,500\ncat,20\n", "may hold words and their counts"),
        ("a.tsv", 'text\n"One\nor two"\n', "may be one text or several"),
        ("a.txt", '{"text": "a"}\n{"text": "b"}\nprose\n', "line 3: not valid JSON.*prose"),
        ("a.txt", '{"text": "a\n{"text": "b"}\n{"text": "c"}\n', "line 1: not valid JSON"),
        ("a.csv", 'id,text\n1,"open\n2,row\n', "line 2: unexpected end"),
        ("a.csv", "```csv\nid,text\n1,a\n```\n", "code fence"),
        ("a.csv", "word,count\na,2\nb,3\nTotal,5\n", "sum of the counts above"),
        ("part-0.csv", 'id,text\n1,"a \\"b\\""\n', "Spark does that with"),
        ("a.csv", "text,text\na,b\n", "more than one column named 'text'"),
        ("a.txt", "ß\n".encode() * 50 + b"caf\xe9\n", "line 51 has the byte 0xe9"),
    ],
)
def test_what_is_ambiguous_is_refused(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("names", [["text"], ["id", "lyrics"], ["label", "text"]])
def test_an_export_with_long_cells_is_a_table_under_any_name(names, delimiter):
    cells = [f'Song "{n}"' + "\nla la" * 700 for n in range(4)]
    out = io.StringIO()
    rows = [[at, cell][-len(names) :] for at, cell in enumerate(cells)]
    csv.writer(out, delimiter=delimiter).writerows([names, *rows])
    assert read("a.txt", out.getvalue()) == cells


def test_a_label_that_is_a_usual_name_makes_no_header():
    rows = "Nice one,\nGreat,review\nI loved it so much.,review\n"
    assert read("a.csv", rows, columns=0) == ["Nice one", "Great", "I loved it so much."]
    for content in (rows, rows.partition("\n")[2], "Where is my order?,question\nBad.,other\n"):
        with pytest.raises(LayoutError, match="columns 0 and 1"):
            read("a.csv", content)


def test_columns_without_names_go_by_their_place(bench, tmp_path):
    (path := tmp_path / "a.csv").write_text("Hallo,Hello\nWelt,world\n")
    with pytest.raises(LayoutError):
        bench.read_corpus(path)
    assert bench.read_corpus(path, columns=1).first_texts == ["Hello", "world"]
    assert bench.read_corpus(path, columns="Hello").first_texts == ["world"]
    path.write_text("the,500\ncat,20\n")
    assert bench.read_corpus(path, columns=[0, 1]).words == 520


def test_a_large_cell_is_read_and_the_csv_module_keeps_its_limit():
    limit = csv.field_size_limit()
    assert read("a.csv", f"id,text\n1,{'a' * (limit + 1)}\n") == ["a" * (limit + 1)]
    assert csv.field_size_limit() == limit
