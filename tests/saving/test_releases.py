"""What differs between releases of transformers. `make releases` loads across all of them."""

import json
import logging

import pytest
from transformers import AutoTokenizer

from tests.releases.switches import wrong_switches
from tests.support import classes, small
from tests.support.needs import CUSTOM_ROLES, needs_v4
from tests.support.oracle import round_trip
from tokview import Workbench


def test_the_version_switches_match_the_installed_release():
    assert wrong_switches() == []


@pytest.mark.parametrize("role", [None, "audio_token"])
def test_listed_tokens_and_custom_roles_load_together(bench, role):
    bench.add(["<audio>", "<tool>"])
    if role:
        bench.set_role(role, "<audio>")
    loaded = round_trip(bench)
    assert {"<audio>", "<tool>"} <= set(loaded.all_special_tokens)
    if role and CUSTOM_ROLES:
        assert loaded.audio_token_id == 1014


@pytest.mark.parametrize("load", [AutoTokenizer.from_pretrained, str])
def test_a_folder_of_the_first_release_keeps_its_listed_tokens(tok, tmp_path, load):
    """That one wrote a table of roles, even an empty one, beside the list."""
    tok.add_tokens(["<tool>"], special_tokens=True)
    tok.backend_tokenizer.save(str(tmp_path / "tokenizer.json"))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "added_tokens_decoder": {"1014": {"content": "<tool>", "special": True}},
        "additional_special_tokens": ["<tool>"],
        "extra_special_tokens": {},
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert "<tool>" in round_trip(Workbench(load(tmp_path))).all_special_tokens


@pytest.mark.parametrize("load", [AutoTokenizer.from_pretrained, str])
def test_template_files_outlive_a_release_that_does_not_read_them(tmp_path, load):
    small.wordpiece().save_pretrained(tmp_path)
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates/tool_use.jinja").write_text("{{ '[unused0]' }}")
    (tmp_path / "chat_template.jinja").write_text("plain")
    bench = Workbench(load(tmp_path))
    bench.add("<a>")
    bench.save(tmp_path)
    templates = AutoTokenizer.from_pretrained(tmp_path).chat_template
    assert templates == {"default": "plain", "tool_use": "{{ '[unused0]' }}"}


def test_a_later_save_pretrained_into_the_folder_changes_the_template(tok, bench, tmp_path):
    bench.save(tmp_path)
    bench.configure(chat_template="new")
    tok.save_pretrained(tmp_path)
    for loaded in (AutoTokenizer.from_pretrained(tmp_path), Workbench(tmp_path).tokenizer):
        assert loaded.chat_template == "new"


@pytest.mark.parametrize("has_template_file", [False, True])
def test_named_templates_save_beside_a_processor(bench, tmp_path, has_template_file):
    (tmp_path / "preprocessor_config.json").write_text("{}")
    if has_template_file:
        (tmp_path / "chat_template.jinja").write_text("a")
    bench.configure(chat_template={"default": "a", "rag": "b"})
    bench.save(tmp_path)
    assert Workbench(tmp_path).tokenizer.chat_template == {"default": "a", "rag": "b"}
    assert (tmp_path / "chat_template.jinja").exists() == has_template_file


def test_no_template_is_taken_from_a_sibling_subfolder(tmp_path):
    for name in ("a", "b"):
        small.wordpiece().save_pretrained(tmp_path / name)
    (tmp_path / "a/chat_template.jinja").write_text("only a's")
    tok = AutoTokenizer.from_pretrained(str(tmp_path), subfolder="b")
    assert round_trip(Workbench(tok)).chat_template is None


def test_a_save_notes_only_what_concerns_this_tokenizer(tmp_path):
    bench = Workbench(tok := small.wordpiece())
    bench.set_role("audio_token", "[PAD]")
    tok("a b c d e f", truncation=True, max_length=4)
    [note] = bench.save(tmp_path).notes
    assert "truncation" in note


def test_a_listed_token_that_was_added_again_by_hand_saves(tok, bench):
    bench.add("<a>")
    tok.add_tokens(["<a>"])
    assert round_trip(bench).convert_tokens_to_ids("<a>") == 1014


def test_the_trial_load_logs_nothing(tmp_path, caplog, monkeypatch):
    """4.57 warns of Mistral's regex for any large vocabulary beside a config.json."""
    bench = Workbench(small.huge(100_010))
    config = {"model_type": "llama", "transformers_version": "4.57.3"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    bench.save(tmp_path)
    assert caplog.text == ""


@needs_v4
def test_the_report_says_when_the_fast_class_would_move_ids(tmp_path):
    tok, _ = classes.build("GemmaTokenizer", tmp_path / "source")
    bench = Workbench(tok)
    [pad] = bench.add("<filler>")
    bench.set_role("pad_token", "<filler>")
    notes = bench.save(tmp_path / "out").notes
    assert AutoTokenizer.from_pretrained(tmp_path / "out").pad_token_id != pad
    assert any("use_fast=False" in note for note in notes)
