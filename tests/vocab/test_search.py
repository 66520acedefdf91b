import base64
import csv
import io
import re
from functools import cache

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import real, small
from tests.support.needs import needs_v5
from tokview import InputError, LimitError, TokenizerView, VocabTable, Workbench
from tokview.vocab import arrow_columns
from tokview.vocab.token_info import describe_token


@cache
def decoded_alone(tok):
    ids = [[id_] for id_ in range(len(tok))]
    return tok.batch_decode(ids, clean_up_tokenization_spaces=False)


@pytest.fixture(scope="module")
def llama(stock):
    return Workbench(stock("llama3"))


def test_hello_on_llama3(llama):
    found = llama.vocab("hello")
    assert list(found.id) == [9906, 15339, 22691, 24748, 80597, 91171, 97824]
    assert found.iloc[3][["token", "text", "kind"]].tolist() == ["Ġhello", " hello", "normal"]
    ranks = real.package_file("llama-models", "llama_models/llama3/tokenizer.model").read_text()
    pieces = [base64.b64decode(line.split()[0]) for line in ranks.splitlines()]
    partial = [
        id_ for id_, data in enumerate(pieces) if data.decode(errors="replace").encode() != data
    ]
    assert list(llama.vocab(kind="byte").id) == partial
    assert len(llama.vocab(kind="special")) == 256
    assert llama.vocab("#128000").roles[0] == ("bos_token",)


@pytest.mark.parametrize("name", real.STOCK)
def test_every_token_is_listed_and_reads_as_it_decodes(name, stock):
    tok = stock(name)
    view = TokenizerView(tok)
    frame = view.workbench.vocab()
    assert dict(zip(frame.token, frame.id, strict=True)) == tok.get_vocab()
    assert list(frame.id) == list(range(len(tok)))
    assert len(view.workbench.vocab("E")) > 0
    assert f"{len(tok):,} tokens" in repr(view)

    state = view.workbench._session.read().state
    for token in frame[:: 1 + len(frame) // 3000].itertuples():
        single = describe_token(state, token.id)
        assert (single.text, single.kind, len(single.data)) == (
            token.text,
            token.kind,
            token.length,
        )
        if token.kind == "normal" and tok.is_fast and "'" not in token.text and name != "bert":
            anchor = tok("a", add_special_tokens=False).input_ids
            decode = tok.backend_tokenizer.decode
            assert decode([*anchor, token.id]) == decode(anchor) + token.text


def test_word_pieces_and_bytes_read_as_text(stock):
    def text(name, token):
        return Workbench(stock(name)).vocab(token, exact=True).iloc[0][["text", "kind"]].tolist()

    assert text("bert", "##ing") == ["ing", "normal"]
    assert text("bert", "hello") == [" hello", "normal"]
    assert text("mistral", "<0x0A>") == ["\n", "byte"]
    assert text("mistral", "<0xE2>") == ["\\xe2", "byte"]
    assert text("gpt2", "Ā") == ["\0", "normal"]


@needs_v5
def test_a_tokenizer_whose_special_ids_recurse_still_displays():
    tok = real.load("spec-tokens")
    with pytest.raises(RecursionError):
        tok.all_special_ids  # noqa: B018
    view = TokenizerView(tok)
    assert "[SPEC_TOKEN_27…1023]" in view._repr_mimebundle_()[0]["text/html"]
    assert list(view.workbench.vocab("tool_call").token) == ["[TOOL_CALL_START]"]
    assert view.workbench.encode("hi").ids == tok("hi").input_ids


@settings(max_examples=40)
@given(query=st.text(" aeHLÉéПр世xñ<|_.\\\n", min_size=1, max_size=3))
def test_substring_search_agrees_with_python(stock, query):
    bench = Workbench(stock("smollm2"))
    texts = decoded_alone(stock("smollm2"))
    expected = [id_ for id_, text in enumerate(texts) if query.lower() in text.lower()]
    assert list(bench.vocab(query, field="text").id) == expected


@pytest.mark.parametrize(
    ("query", "is_regex", "rows"),
    [("ñ", False, 28), ("x", False, 3022), ("č", False, None), (r"^\p{Lu}", True, 10_259)],
)
def test_a_search_is_about_what_tokens_decode_to(stock, llama, query, is_regex, rows):
    pattern = regex.compile(query, 0 if is_regex else regex.IGNORECASE)
    texts = decoded_alone(stock("llama3"))
    expected = [id_ for id_, text in enumerate(texts) if pattern.search(text)]
    assert list(llama.vocab(query, regex=is_regex).id) == expected
    assert len(expected) == (rows or len(expected)) > 0


@pytest.mark.parametrize(
    ("name", "query", "is_regex"),
    [
        ("llama3", "Ġhello", False),
        ("llama3", "^Ġ", True),
        ("llama3", "Ã©", False),
        ("bert", "##ing", False),
        ("mistral", "▁hello", False),
        ("mistral", "<0x0A>", False),
    ],
)
def test_a_query_in_the_stored_form_finds_its_tokens(stock, name, query, is_regex):
    pattern = re.compile(query if is_regex else re.escape(query), re.IGNORECASE | re.ASCII)
    expected = [id_ for token, id_ in stock(name).get_vocab().items() if pattern.search(token)]
    assert list(Workbench(stock(name)).vocab(query, regex=is_regex).id) == sorted(expected) != []


def test_the_field_overrides_the_guess(stock, llama):
    stored = [id_ for token, id_ in stock("llama3").get_vocab().items() if "ñ" in token.lower()]
    assert list(llama.vocab("ñ", field="token").id) == sorted(stored)
    assert llama.vocab("Ġhello", field="text").empty
    assert len(llama.vocab(kind=("added", "special"))) == 256


def test_numbers_and_ranges_find_ids(llama):
    assert 24748 in set(llama.vocab("24748").id) == set(llama.vocab(24748).id)
    assert {"123"} <= set(llama.vocab("123").text)
    assert list(llama.vocab("#128254-128300").id) == [128254, 128255]
    assert list(llama.vocab("70..72").id) == [70, 71, 72]


def test_regex_exact_and_filters(llama):
    texts = llama.vocab().text
    expected = [t for t in texts if re.fullmatch(r" hel+o", t, re.IGNORECASE)]
    assert list(llama.vocab(r"(?i)^ hel+o$", regex=True).text) == expected
    assert len(llama.vocab(r"(\s+)+x$", regex=True)) > 0
    assert list(llama.vocab("hello", exact=True).id) == [15339]
    assert all(re.search("[\u0400-\u04ff]", text) for text in llama.vocab(script="Cyrillic").text)
    assert set(llama.vocab(length=(100, None)).length) >= {128}


@pytest.mark.parametrize("descending", [False, True])
def test_sorting(stock, descending):
    bench = Workbench(stock("t5"))
    for column in ("id", "text", "length", "score"):
        values = list(bench.vocab("ing", sort=column, descending=descending)[column])
        assert values == sorted(values, reverse=descending)
        assert len(set(values)) > 5


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"query": "(", "regex": True}, InputError, "missing"),
        ({"query": "(?=a)", "regex": True}, InputError, "lookaround"),
        ({"query": "a" * 1001}, LimitError, "limit is 1,000"),
        ({"query": "\ud800"}, InputError, "surrogate"),
        ({"query": None}, InputError, "must be a str"),
        ({"kind": "bytes"}, InputError, "Did you mean 'byte'"),
        ({"field": "tokens"}, InputError, "Did you mean 'token'"),
        ({"script": "latin"}, InputError, "Did you mean 'Latin'"),
        ({"sort": "score"}, InputError, "Unigram"),
    ],
)
def test_bad_queries(bench, options, error, cause):
    with pytest.raises(error, match=cause):
        bench.vocab(**options)


def test_an_edit_does_not_rebuild_the_base_index(monkeypatch):
    bench = Workbench(small.wordpiece())
    bench.vocab("a")
    monkeypatch.setattr(arrow_columns, "build_base_columns", None)
    bench.add("<new>")
    bench.rename("[unused0]", "<newer>")
    assert list(bench.vocab("<new").id) == [1, 60]
    bench.undo()
    assert list(bench.vocab("unused").id) == [1, 2, 3]


def test_holes_show_as_holes():
    view = VocabTable(small.word_level({"a": 0, "b": 1, "c": 4}))
    assert [r["kind"] for r in view._first_page["rows"]] == ["normal"] * 2 + ["hole"] * 2 + [
        "normal"
    ]
    assert list(view.workbench.vocab().id) == [0, 1, 4]
    assert list(view.workbench.vocab(kind="hole").id) == [2, 3]


def test_csv_keeps_formulas_as_text(bench, tmp_path):
    tokens = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=x", "'=x", 'a,"b"\nc']
    ids = bench.add(tokens)
    VocabTable(bench, query=f"#{ids[0]}-{ids[-1]}").to_csv(tmp_path / "v.csv")
    text = (tmp_path / "v.csv").read_bytes().decode("utf-8-sig")
    cells = [record["token"] for record in csv.DictReader(io.StringIO(text, newline=""))]
    assert cells == [f"'{token}" for token in tokens[:-1]] + tokens[-1:]
