import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import configs, real
from tests.support.needs import CUSTOM_ROLES
from tests.support.oracle import observed, refused, round_trip
from tests.support.sweeps import short_and_whole
from tokview import (
    InputError,
    TokviewError,
    VocabTable,
    Workbench,
    example_tokenizer,
)
from tokview.importing.token_files import read_listing

TOKENS = ["<audio>", "<début>", "<a,b;c>"]
ROLES = {"audio_token": "<audio>"}
TABLE = 'token,role\n<audio>,audio_token\n<début>,\n"<a,b;c>",\n'
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text", "roles"),
    [
        ("a.txt", "<audio>\n\n<début>  \n<a,b;c>", {}),
        ("a.txt", "My tokens\nToken\n<audio>\n<début>\n<a,b;c>\n", {}),
        ("a.csv", TABLE, ROLES),
        ("a.txt", TABLE, ROLES),
        (
            "a.csv",
            'Tokens;;\n;;\n Role ;TOKEN;Note\nAudio;<audio>;x\n;;\n;<début>\n;"<a,b;c>";\n',
            ROLES,
        ),
        ("a.csv", "sep=,\n" + TABLE, ROLES),
        ("a.csv", ',token,role\n0,<audio>,audio token\n1,<début>,\n2,"<a,b;c>",\n', ROLES),
        ("a.tsv", "<audio>\taudio_token\n<début>\n<a,b;c>\n", ROLES),
        ("a.csv", '<audio>\n<début>\n"<a,b;c>"\n', {}),
        ("a.json", json.dumps(TOKENS, indent=1, ensure_ascii=False), {}),
        ("added_tokens.json", '{"<a,b;c>": 9,\n"<audio>": 7, "<début>": 8}', {}),
    ],
    ids=range(11),
)
def test_files_as_people_save_them(name, text, roles, newline, encoding):
    named = None if encoding in ENCODINGS[:3] else encoding
    listing = read_listing(name, text.replace("\n", newline).encode(encoding), named)
    assert (list(listing.tokens), listing.roles) == (TOKENS, roles)


MARKERS = st.lists(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6).map(
        "<{}>".format
    ),
    min_size=1,
    max_size=8,
    unique=True,
)


@given(tokens=MARKERS, delimiter=st.sampled_from(",;\t"), encoding=st.sampled_from(ENCODINGS[:3]))
def test_whatever_a_csv_or_json_writer_wrote_reads_back(tokens, delimiter, encoding):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("token", "role"), *((t, "") for t in tokens)])
    assert list(read_listing("a.csv", out.getvalue().encode(encoding)).tokens) == tokens
    assert list(read_listing("a.json", json.dumps(tokens).encode(encoding)).tokens) == tokens


@given(
    data=st.binary(max_size=30)
    | st.text('token,role;"\t\n{}[]:<a>0.', max_size=40).map(str.encode),
    name=st.sampled_from(["a.txt", "a.csv", "a.json"]),
)
def test_any_bytes_give_tokens_or_one_of_our_errors(data, name):
    try:
        tokens = read_listing(name, data).tokens
    except TokviewError:
        return
    assert tokens
    assert all(tokens)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.json", b'[\n"<a>",\n"<b', r"a\.json, line 3.*cut short"),
        ("a.json", b"[" * 101 + b"]" * 101, "limit is 100 levels"),
        ("a.json", b"[" * 100_000, "limit is 100 levels"),
        ("a.json", b'["<a>", 3]', "item 2"),
        ("a.json", b'{"a": "b"}', "not a list of tokens"),
        ("a.csv", b"token\n<a,b>\n", "line 2.*double quotes"),
        ("a.csv", b'token,role\n"<a>,\n<b>,\n', "line 3"),
        ("a.csv", b"<a>,first\n<b>,second\n", "no header row"),
        ("a.csv", b"token,role\n<a>,pad\n<b>,pad\n", "pad_token to both"),
        ("a.csv", b"token,role\n,pad\n", "line 2: the token is empty"),
        ("a.txt", b"Audio tokens for v2\n<a>\n<b>\n", "looks like a title"),
        ("a.txt", "<é>\n".encode() + b"<\x81>", "line 2 has the byte 0x81"),
        ("a.txt", b"\n\n", "lists no tokens"),
        ("a.csv", b"role\naudio\n", "role column without its token column"),
        ("a.xlsx", b"PK\x03\x04", "Save the sheet as CSV"),
    ],
    ids=range(15),
)
def test_what_is_ambiguous_or_broken_names_the_cause(name, data, cause):
    with pytest.raises(InputError, match=cause):
        read_listing(name, data)


@pytest.mark.parametrize(
    ("token", "encoding"),
    [("é", "cp1252"), ("мир", "cp1251"), ("音频", "gbk"), ("안녕", "euc-kr"), ("b", "utf-16-le")],
)
def test_another_encoding_is_asked_for_and_then_read(bench, tmp_path, token, encoding):
    (path := tmp_path / "a.txt").write_bytes(f"<a>\r\n<{token}>\r\n".encode(encoding))
    with pytest.raises(InputError, match=r"line \d has the byte 0x.*encoding="):
        bench.import_tokens(path)
    assert f"Read as {encoding}" in bench.preview_import(path, encoding=encoding).lines()
    ids = bench.import_tokens(path, encoding=encoding)
    assert bench.tokenizer.convert_ids_to_tokens(ids) == ["<a>", f"<{token}>"]


def test_a_byte_order_mark_outranks_the_named_encoding():
    listing = read_listing("a.txt", "<é>".encode("utf-8-sig"), "cp1251")
    assert (list(listing.tokens), listing.encoding) == (["<é>"], "UTF-8")


@pytest.mark.parametrize("encoding", ["utf-9", "hex", "", 8])
def test_what_is_no_encoding(encoding):
    with pytest.raises(InputError, match="is no encoding"):
        read_listing("a.txt", b"<a>", encoding)


def test_ordinary_words_are_not_taken_for_a_header():
    assert list(read_listing("a.txt", b"token\nNew York\nword\n").tokens) == [
        "token",
        "New York",
        "word",
    ]


def test_an_import_is_previewed_then_applied_as_one_edit(tok, bench, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE + "<|pad|>,pad\n", encoding="utf-8")
    plan = bench.preview_import(tmp_path / "a.csv")
    assert (plan.new, len(tok)) == (TOKENS, 1014)
    assert bench.import_tokens(tmp_path / "a.csv") == [1014, 1015, 1016, 992]
    assert (tok.audio_token_id, tok.pad_token_id, len(bench.history)) == (1014, 992, 1)


def test_one_bad_role_imports_nothing(tok, bench, tmp_path):
    (tmp_path / "a.csv").write_text("token,role\n<a>,audio\n<b>,add_bos\n")
    with refused(tok, "add_bos_token"):
        bench.import_tokens(tmp_path / "a.csv")
    with refused(tok, "Cannot read"):
        bench.import_tokens(tmp_path / "missing.csv")


def test_ids_that_do_not_carry_over_are_reported(bench, tmp_path):
    with pytest.warns(UserWarning, match="'<a>' is 5 there and 1014 here"):
        bench.import_tokens(configs.write(tmp_path, {"<a>": 5}, "added_tokens.json"))


@pytest.mark.parametrize(
    ("name", "slot", "ids"),
    [
        ("llama3-short", "<|reserved_special_token_0|>", [8003, 8002, 8005]),
        ("bert-short", "[unused0]", [2, 1, 3]),
    ],
)
def test_importing_into_free_slots_spares_a_slot_that_the_file_names(name, slot, ids, tmp_path):
    tok, file = real.load(name), tmp_path / "a.csv"
    file.write_text(f"token,role,special\n<a>,pad,\n{slot},,\n<b>,,false\n")
    bench, size = Workbench(tok), len(tok)
    plan = bench.preview_import(file, claim=True)
    assert [plan.ids[text] for text in plan.tokens] == ids
    assert bench.import_tokens(file, claim=True, promote=True) == ids
    loaded = round_trip(bench)
    assert (len(loaded), loaded.pad_token_id, len(bench.history)) == (size, ids[0], 1)
    assert loaded.decode(ids, skip_special_tokens=True) == "<b>"
    replayed = real.load(name)
    exec(bench.to_code(), {"tok": replayed})
    assert observed(replayed) == observed(tok)


@pytest.mark.parametrize("claim", [False, True])
def test_a_word_list_never_takes_over_a_trained_word_unasked(claim, tmp_path):
    tok, file = real.load("bert-short"), tmp_path / "a.txt"
    file.write_text("Hospital\nthe\nzolmitriptan")
    bench, before = Workbench(tok), tok("the hospital and hospitality").input_ids
    assert bench.preview_import(file, claim=claim, special=False).ordinary == ["Hospital", "the"]
    file.write_text("Hospital\nzolmitriptan")
    with refused(tok, "normalizes to 'hospital'.*promote=True"):
        bench.import_tokens(file, claim=claim, special=False)
    ids = bench.import_tokens(file, claim=claim, special=False, skip_ordinary=True)
    assert ids == tok("Hospital zolmitriptan", add_special_tokens=False).input_ids
    assert ids == [2902, 1 if claim else 4185]
    assert round_trip(bench)("the hospital and hospitality").input_ids == before


def test_the_preview_refuses_what_the_import_would(tmp_path):
    (tmp_path / "a.txt").write_text("Covid\nCOVID")
    with pytest.raises(TokviewError, match="left to chance"):
        Workbench(real.load("bert-short")).preview_import(tmp_path / "a.txt", special=False)


def test_the_preview_names_replaced_roles_and_flags_that_stay(bench, tmp_path):
    (tmp_path / "a.csv").write_text("token,role,lstrip\n<end>,eos,\n<|turn|>,,true")
    preview = repr(bench.preview_import(tmp_path / "a.csv"))
    assert "Replaces the eos_token: '<|eos|>' → '<end>'" in preview
    with pytest.warns(UserWarning, match="flags stay: '<.turn.>'"):
        bench.import_tokens(tmp_path / "a.csv")


def test_the_csv_export_reads_back(tok, bench, tmp_path):
    bench.add(["=<a>", "'<b>"])
    bench.add("-z\r\nq\r", special=False)
    bench.set_role("audio_token", "=<a>")
    VocabTable(tok, query="#1014-1016").to_csv(tmp_path / "a.csv")
    other = Workbench(example_tokenizer())
    other.import_tokens(tmp_path / "a.csv")
    assert observed(other.tokenizer) == observed(tok)


@pytest.mark.parametrize("name", short_and_whole(["mistral", "gpt2"]))
def test_a_whole_exported_vocabulary_adds_nothing_to_itself(name, tmp_path):
    tok = real.load(name)
    VocabTable(tok).to_csv(tmp_path / "a.csv")
    plan = Workbench(tok).preview_import(tmp_path / "a.csv")
    assert (plan.new, plan.ids) == ([], tok.get_vocab())


def test_decomposed_accents_are_kept_and_reported():
    listing = read_listing("a.txt", "<de\u0301but>".encode())
    assert list(listing.tokens) == ["<de\u0301but>"]
    assert "NFC" in listing.notes[0]


def test_too_few_slots_import_nothing(tok, bench, tmp_path):
    (tmp_path / "a.txt").write_text("<a{0..99}>")
    with refused(tok, "free slots, and the tokens need 100"):
        bench.import_tokens(tmp_path / "a.txt", claim=True)


def test_plain_imports_keep_only_the_roles_special(bench, tmp_path):
    (tmp_path / "a.csv").write_text("token,role\nmyocardium,\n<a>,pad\n")
    assert "1 plain, not special" in repr(bench.preview_import(tmp_path / "a.csv", special=False))
    ids = bench.import_tokens(tmp_path / "a.csv", special=False)
    assert round_trip(bench).decode(ids, skip_special_tokens=True) == "myocardium"


def test_45_roles_go_into_gpt2_and_come_back(tmp_path):
    config, bench = configs.vision_roles(), Workbench(real.load("gpt2-short"))
    bench.import_tokens(configs.write(tmp_path, config, "special_tokens_map.json"))
    loaded = round_trip(bench)
    assert (loaded.eos_token, loaded.pad_token) == ("<|end_of_text|>", "<|pad|>")
    if CUSTOM_ROLES:
        assert all(getattr(loaded, role) == config[role] for role in configs.VISION_ROLES)


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("a.txt", "<|start|>\n<|content|>\n<|end|>", ["<|start|>", "<|content|>", "<|end|>"]),
        ("a.csv", "token,role\n<a>,\n<|token|>,", ["<a>", "<|token|>"]),
        ("a.csv", "foo\nbar\ntoken\nbaz", ["foo", "bar", "token", "baz"]),
        ("a.csv", 'token,role\n" hi",\n" ",', [" hi", " "]),
    ],
)
def test_tokens_that_look_like_structure_stay_tokens(name, text, tokens):
    assert list(read_listing(name, text.encode()).tokens) == tokens


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("added_tokens.json", '{"<b>": "10", "<a>": "9"}'),
        ("added_tokens.json", '{"<b>": 10.0, "<a>": 9.0}'),
        ("a.json", '[{"token": "<a>", "id": 9.0}, {"token": "<b>", "id": "10"}]'),
        ("a.csv", "id,token\n9.0,<a>\n10.0,<b>"),
    ],
)
def test_ids_as_pandas_writes_them(name, text):
    listing = read_listing(name, text.encode())
    assert (list(listing.tokens), listing.ids) == (["<a>", "<b>"], {"<a>": 9, "<b>": 10})


def test_role_flag_and_id_columns():
    text = b"id,token,role,special\n7,<a>,start of audio,\n8,<b>,bos_token eos_token,\n9,<c>,,FALSE"
    listing = read_listing("a.csv", text)
    assert list(listing.roles) == ["start_of_audio_token", "bos_token", "eos_token"]
    assert [token.special for token in listing.tokens.values()] == [True, True, False]
    assert listing.ids == {"<a>": 7, "<b>": 8, "<c>": 9}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "name\n<a>\n<b>"),
        ("a.csv", "```csv\ntoken,role\n<a>,\n```"),
        ("a.txt", "<a>\n# audio ones\n<b>"),
        ("a.txt", "<a>, <b>, <c>"),
        ("a.txt", "<a> <b> <c>"),
        ("a.txt", "['<a>', '<b>']"),
        ("a.txt", "<a>,audio_token"),
        ("a.csv", "Role\naudio_token\n\neos_token"),
    ],
)
def test_a_line_that_is_probably_not_a_token_is_not_added_silently(name, text):
    with pytest.raises(InputError, match="looks like"):
        read_listing(name, text.encode())


def test_a_list_with_mixed_flags_keeps_its_order_and_each_flag(tok, bench, tmp_path):
    listed = [
        {"content": f"<t{n}>", "special": n % 2 == 0, "lstrip": n % 3 == 0} for n in range(60)
    ]
    (tmp_path / "a.json").write_text(json.dumps(listed))
    assert bench.import_tokens(tmp_path / "a.json") == list(range(1014, 1074))
    added = [tok.added_tokens_decoder[id_] for id_ in range(1014, 1074)]
    assert [
        {"content": t.content, "special": t.special, "lstrip": t.lstrip} for t in added
    ] == listed
    assert bench.to_code().count("bench.add(") == 1
