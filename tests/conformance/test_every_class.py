"""The whole job on every tokenizer class, with transformers as the oracle."""

import re
from pathlib import Path

import pytest
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from tests.support import classes
from tests.support.needs import CUSTOM_ROLES
from tokview import TokviewError, Workbench

pytestmark = pytest.mark.exhaustive

LIMITS = Path(__file__).parents[2] / "docs" / "limits.md"
CANINE = "transformers.models.canine.tokenization_canine"
TEXTS = [classes.SAMPLE, "quick dogs jump", "thecatsat"]
EDITS = {
    "add": lambda bench: bench.add(["<first>", "<second>", "<filler>"]),
    "rename": lambda bench: bench.rename("<first>", "<renamed>"),
    "pad": lambda bench: bench.set_role("pad_token", "<filler>"),
    "role": lambda bench: bench.set_role("voice_token", "<second>"),
}


def documented_refusals(name):
    """The steps that docs/limits.md says this class may refuse."""
    rows = re.findall(r"^\| (`.+?`) \| (.+?) \|", LIMITS.read_text(encoding="utf-8"), re.MULTILINE)
    steps = (steps for names, steps in rows if f"`{name}`" in names)
    return {step for listed in steps for step in re.findall(r"`(\w+)`", listed)}


def reading(tok):
    encoded = [classes.encode(tok, text) for text in TEXTS]
    return encoded, [tok.decode(ids) for ids in encoded]


def whole(tok):
    roles = {role: text for role, text in tok.special_tokens_map.items() if isinstance(text, str)}
    roles = {role: text for role, text in roles.items() if CUSTOM_ROLES or role != "voice_token"}
    return tok.get_vocab(), roles, set(tok.all_special_tokens), reading(tok)


def finds_second(tok):
    """VITS drops every letter outside its alphabet first, whoever added the token."""
    return tok.get_vocab()["<second>"] in classes.encode(tok, "the <second> cat")


def load(folder, like):
    return AutoTokenizer.from_pretrained(str(folder), use_fast=like.is_fast)


def survives_its_own_save(tok, folder):
    try:
        tok.save_pretrained(str(folder))
        return whole(load(folder, tok)) == whole(tok)
    except Exception:
        return False


@pytest.mark.parametrize("name", classes.class_names())
def test_no_class_is_damaged_or_raises_a_foreign_error(name, tmp_path, monkeypatch):
    if name == "CanineTokenizer":  # Its vocabulary is all of Unicode; two planes hold our texts.
        monkeypatch.setattr(f"{CANINE}.UNICODE_VOCAB_SIZE", 0x20000)
    tok, reason = classes.build(name, tmp_path / "source")
    if tok is None:
        pytest.skip(f"transformers cannot build it here: {reason}")
    stock = classes.build(name, tmp_path / "stock")[0]
    stock_survives = survives_its_own_save(stock, tmp_path / "stock-saved")
    stock.add_tokens(["<second>"])
    start, bench, refused, notes = whole(tok), Workbench(tok), {}, []

    def attempt(step, call):
        before = whole(tok)
        try:
            call(bench)
        except TokviewError as error:
            refused[step] = str(error)
            assert whole(tok) == before
        assert reading(tok) == start[-1]
        assert start[0].items() <= tok.get_vocab().items()
        return step not in refused

    bench.check()
    assert set(start[0].values()) <= set(bench.vocab().id)
    if attempt("save", lambda bench: bench.save(tmp_path / "unedited")):
        assert whole(load(tmp_path / "unedited", tok)) == start
    if attempt("add", EDITS["add"]):
        for step in ("rename", "pad", "role"):
            attempt(step, EDITS[step])
        assert finds_second(tok) or not finds_second(stock)
        assert "pad" in refused or tok.pad_token_id == tok.get_vocab()["<filler>"]

    if attempt("save_edited", lambda bench: notes.extend(bench.save(tmp_path / "edited").notes)):
        assert whole(load(tmp_path / "edited", tok)) == whole(tok)
        assert bench.preview_save(tmp_path / "unedited").set_aside == {}
        if not any("use_fast=False" in note for note in notes):
            assert Workbench(tmp_path / "edited").tokenizer.get_vocab() == tok.get_vocab()
    if tok.is_fast and attempt("generic", lambda b: b.save(tmp_path / "g", generic_class=True)):
        generic = load(tmp_path / "g", tok)
        assert type(generic) is PreTrainedTokenizerFast
        assert generic.get_vocab() == tok.get_vocab()

    edited, steps = whole(tok), len(bench.history)
    for _ in range(steps):
        bench.undo()
    assert whole(tok) == start
    for _ in range(steps):
        bench.redo()
    assert whole(tok) == edited
    if stock_survives:
        tok.save_pretrained(str(tmp_path / "own"))
        assert whole(load(tmp_path / "own", tok)) == edited
    unlisted = [f"{s}: {why}" for s, why in refused.items() if s not in documented_refusals(name)]
    assert not unlisted, "\n".join(unlisted)
