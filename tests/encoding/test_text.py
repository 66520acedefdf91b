import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import real, small
from tests.support.oracle import chat_ids
from tokview import InputError, LimitError, Workbench

PIECES = [
    "🙂",
    "👩‍👩‍👧",
    "世界",
    "한국어",
    "e\u0301",
    "שלום",
    "مرحبا",
    "\u202e",
    "\0",
    "\x1b",
    "\u200b",
]
PIECES += [" ", "  ", "\n", "\r\n", "\t", "Hello", "<s>", "<|endoftext|>", "[SEP]", "123"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}\n{% endfor %}"


@pytest.mark.parametrize("name", real.STOCK)
@settings(max_examples=25)
@given(text=TEXTS, pair=TEXTS, special=st.booleans())
def test_ids_are_those_of_transformers(stock, name, text, pair, special):
    tok = stock(name)
    bench = Workbench(tok)
    for texts in ((text,), (text, pair)):
        trace = bench.encode(*texts, add_special_tokens=special)
        assert trace.ids == tok(*texts, add_special_tokens=special).input_ids
        assert list(trace.to_pandas().id) == trace.ids
        assert trace.counts["tokens"] == len(trace.ids)
        assert "\ufffd" not in trace._repr_html_()
    chat = [{"role": "user", "content": text}, {"role": "assistant", "content": pair}]
    template = tok.chat_template or TEMPLATE
    trace = bench.encode_chat(chat, chat_template=template)
    assert list(trace.to_pandas().id) == chat_ids(tok, chat, chat_template=template)


def test_the_gsm8k_pair_on_llama3(stock):
    example = real.LLAMA3["example"]
    trace = Workbench(stock("llama3")).encode(example["question"], example["answer"])
    assert trace.ids == example["pair_ids"]
    assert len(trace) == 88
    assert trace.notes == [
        "A second BOS, '<|begin_of_text|>', is at position 39.",
        "No EOS: it does not end with '<|end_of_text|>'.",
    ]
    assert list(trace.to_pandas().type_id) == [0] * 39 + [1] * 49


@pytest.mark.parametrize("name", ["bert-short", "wav2vec2"])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [6, 7, 40])
def test_truncation_and_padding_match_and_cut_tokens_stay_visible(name, side, length):
    tok = real.load(name, padding_side=side, truncation_side=side)
    texts, sizing = ("A B C D E", "F G H"), {"max_length": length, "truncation": True}
    trace = Workbench(tok).encode(*texts, **sizing, padding="max_length")
    expected = tok(*texts, **sizing, padding="max_length", return_attention_mask=True)
    frame = trace.to_pandas()
    assert trace.ids == list(frame.id) == expected.input_ids
    assert list(frame.attention_mask) == expected.attention_mask
    assert [t.row.id for t in trace.tokens() if t.attention] == tok(*texts).input_ids


def test_unknown_dropped_and_inserted_tokens_are_counted(stock):
    trace = Workbench(stock("bert")).encode("Hé\u200bllo 🙂 x\x07")
    counts = {name: trace.counts[name] for name in ("unknown", "dropped", "inserted", "bytes")}
    assert counts == {"unknown": 1, "dropped": 1, "inserted": 2, "bytes": 17}
    assert trace.round_trips == [("Hé\u200bllo 🙂 x\x07", "hello [UNK] x")]


def test_composed_accents_and_lossless_text_are_not_reported(stock):
    assert Workbench(stock("xlmr")).encode("cafe\u0301 x").counts["dropped"] == 0
    trace = Workbench(stock("gpt2")).encode("a  🙂\n<|endoftext|>")
    assert (trace.round_trips, trace.counts["unknown"]) == ([], 0)


def test_wav2vec2_has_tokens_and_ids_without_offsets(stock):
    frame = Workbench(stock("wav2vec2")).encode("HI YOU").to_pandas()
    assert "".join(frame.token) == "HI|YOU"
    assert frame.start.isna().all()


@pytest.mark.parametrize(
    ("text", "options", "error", "cause"),
    [
        ("é" * 1_000_001, {}, LimitError, "limit is 2 MB"),
        ("a\ud83d", {}, InputError, "lone surrogate, U.D83D, at position 1"),
        (["a"], {}, InputError, "must be a str"),
        ("a", {"max_length": 0}, InputError, "positive"),
        ("a", {"padding": "max_length"}, InputError, "needs a pad_token"),
    ],
    ids=range(5),
)
def test_bad_input(bench, text, options, error, cause):
    with pytest.raises(error, match=cause):
        bench.encode(text, **options)


@pytest.mark.parametrize("name", ["gpt2", "llama3", "mistral", "bert", "t5"])
def test_an_explanation_ends_in_the_real_tokens(stock, name):
    tok = stock(name)
    for word in (" Tokenizers'", "Unbelievably", f"a{tok.eos_token or tok.sep_token}bcd"):
        pieces = Workbench(tok).explain(word).pieces
        assert [i for p in pieces for i in p.ids] == tok(word, add_special_tokens=False).input_ids
        assert all(p.merges[-1].symbols == p.tokens for p in pieces if p.merges)


def test_merges_come_in_order_with_their_ranks(stock):
    [piece] = Workbench(stock("gpt2")).explain(" the").pieces
    assert [merge[:3] for merge in piece.merges] == [(0, "Ġ", "t"), (2, "h", "e"), (6, "Ġt", "he")]
    assert Workbench(stock("bert")).explain("Héllo").normalized == "hello"


def test_compare(stock):
    toks = [stock("gpt2"), stock("bert"), stock("gpt2")]
    comparison = Workbench(toks[0]).compare("Hello, 世界", *toks[1:])
    assert list(comparison.traces) == ["gpt2", "bert", "gpt2 (3)"]
    assert list(comparison.to_pandas().tokens) == [len(t("Hello, 世界").input_ids) for t in toks]


@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 3},
        {"max_length": 3, "truncation": False},
        {"padding": True},
        {"padding": "max_length"},
    ],
)
def test_options_mean_what_they_do_in_transformers(options):
    tok = real.load("bert")
    assert Workbench(tok).encode("a b c", **options).ids == tok("a b c", **options).input_ids


def test_a_space_that_an_added_token_swallows_is_not_explained_as_a_token(stock):
    tok, text = stock("roberta"), "Paris is <mask>."
    assert [t for p in Workbench(tok).explain(text).pieces for t in p.ids] == tok(text).input_ids[
        1:-1
    ]


@given(
    lengths=st.tuples(st.integers(0, 12), st.integers(0, 12)),
    max_length=st.integers(1, 24),
    truncation=st.sampled_from([True, "longest_first", "only_first", "only_second"]),
    side=st.sampled_from(["left", "right"]),
    padding=st.sampled_from([False, "max_length"]),
    special=st.booleans(),
)
@settings(max_examples=300)
def test_a_pair_is_cut_as_the_library_cuts_it(
    lengths, max_length, truncation, side, padding, special
):
    tok = small.wordpiece()
    tok.truncation_side = side
    texts = " ".join(small.LETTERS[: lengths[0]]), " ".join(small.LETTERS[13:][: lengths[1]])
    options = {"max_length": max_length, "truncation": truncation, "padding": padding}
    options["add_special_tokens"] = special
    bench = Workbench(tok)
    try:
        expected = tok(*texts, **options).input_ids
    except Exception:
        with pytest.raises(InputError):
            bench.encode(*texts, **options)
    else:
        assert bench.encode(*texts, **options).ids == expected
