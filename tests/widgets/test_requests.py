import base64
import json

import pytest

from tests.support.needs import VERSION
from tests.support.oracle import saved_bytes
from tokview import Workbench
from tokview.widgets.rpc.dispatch import dispatch
from tokview.widgets.rpc.request import Peer

FILTER = {"text": "", "mode": "substring", "sort": "id", "descending": False}
FILTER |= dict.fromkeys(("kind", "script", "length"))
TEXT = {
    "pair": None,
    "add_special_tokens": True,
    "max_length": None,
    "truncation": False,
    "padding": False,
}


def ask(peer, method, revision=None, **params):
    revision = peer.session.history.revision if revision is None else revision
    reply = dispatch(peer, {"id": "7", "method": method, "params": params, "revision": revision})
    assert reply["id"] == "7"
    return json.loads(json.dumps(reply, ensure_ascii=False, allow_nan=False).encode())


@pytest.fixture
def peer(bench):
    return Peer(bench)


@pytest.mark.parametrize("outside", [False, True])
def test_a_click_on_a_stale_revision_changes_nothing(tok, bench, peer, outside):
    seen = peer.session.history.revision
    tok.add_tokens(["<a>"]) if outside else bench.add("<a>")
    before = saved_bytes(tok)
    for method, params in (
        ("undo", {}),
        ("add", {"lines": "<b>", "claim": False, "special": True}),
    ):
        assert (
            "changed since this was shown" in ask(peer, method, seen, **params)["error"]["message"]
        )
    assert saved_bytes(tok) == before


@pytest.mark.parametrize(
    "request_", [None, {}, {"method": "nope"}, {"method": "decode", "params": {"x": "\ud800"}}]
)
def test_every_request_gets_an_answer(peer, request_):
    assert dispatch(peer, request_)["error"]["message"].encode()


def test_a_refusal_carries_its_way_out(peer):
    params = {"lines": "Hello", "claim": False, "special": True}
    error = ask(peer, "add", **params)["error"]
    assert error["remedy"] == "promote"
    assert error["message"].endswith("is split.")  # A button takes the keyword's place.
    assert "result" in ask(peer, "add", **params, promote=True)


@pytest.mark.parametrize(
    ("text", "mode", "marks"),
    [("ELL", "substring", [[2, 5]]), ("l+o$", "regex", [[3, 6]]), (" hello", "exact", [[0, 6]])],
)
def test_matches_are_marked(peer, text, mode, marks):
    page = ask(peer, "vocab_page", filter=FILTER | {"text": text, "mode": mode}, start=0)["result"]
    assert next(r for r in page["rows"] if r["text"] == [" hello"])["text_marks"] == marks


def test_token_details(stock):
    peer = Peer(Workbench(stock("mistral")))
    id_ = stock("mistral").convert_tokens_to_ids("▁Hello")
    detail = ask(peer, "token_detail", id=id_)["result"]
    assert (detail["hex"], detail["encodes_to"]) == ("20 48 65 6c 6c 6f", [id_])
    partial = ask(peer, "token_detail", id=3 + 0xE2)["result"]
    assert (partial["text"], partial["encodes_to"]) == ([0xE2], None)


def test_byte_tokens_are_grouped_and_the_source_is_whole(stock):
    peer, text = Peer(Workbench(stock("mistral"))), "a 🦩 b"
    trace = ask(peer, "encode", input=TEXT | {"text": text}, start=0)["result"]["trace"]
    assert trace["groups"] == [{"first": 3, "last": 6, "text": ["🦩"]}]
    assert "".join(part["text"] for part in trace["sources"][0]) == text
    assert {"text": "🦩", "tokens": [3, 4, 5, 6], "dropped": False, "word": " 🦩"} in trace[
        "sources"
    ][0]


def test_a_long_text_comes_in_windows_that_add_up(tok, peer):
    text, ids, source = "Hello, world. " * 400, [], ""
    while len(ids) < len(tok(text).input_ids):
        trace = ask(peer, "encode", input=TEXT | {"text": text}, start=len(ids))["result"]["trace"]
        ids += [token["id"] for token in trace["tokens"]]
        source += "".join(part["text"] for part in trace["sources"][0])
    assert (ids, source) == (tok(text).input_ids, text)


def test_a_file_arrives_in_chunks(tok, peer):
    for offset, chunk in ((0, b"<a>\n<"), (5, b"b>")):
        ask(peer, "upload", offset=offset, base64_chunk=base64.b64encode(chunk).decode())
    assert "went missing" in ask(peer, "upload", offset=99, base64_chunk="")["error"]["message"]
    assert (
        ask(peer, "import_tokens", name="a.txt", claim=False, special=True, skip_ordinary=False)[
            "result"
        ]
        == 1014
    )
    assert tok.convert_ids_to_tokens([1014, 1015]) == ["<a>", "<b>"]


@pytest.mark.skipif(VERSION.release < (4, 56), reason="its tokenizers adds in quadratic time")
def test_200_000_added_tokens(bench, peer):
    ids = bench.add("<|code_{0..199999}|>")
    page = ask(peer, "special_page", filter="", unfolded=[], start=0)["result"]
    assert page["rows"][-1]["text"] == "<|code_0…199999|>"
    opened = ask(peer, "special_page", filter="", unfolded=[page["rows"][-1]["key"]], start=200_000)
    assert opened["result"]["rows"][-1]["id"] == ids[-1]
    bench.rename(ids[5], "<x>")
    assert list(bench.vocab("<x>").id) == [ids[5]]
    assert [found.code for found in bench.check()] == ["pad-missing", "double-bos"]
