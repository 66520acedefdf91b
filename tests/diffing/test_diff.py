import json
import re

import pytest
from tokenizers import Tokenizer, normalizers

from tests.support import real, small
from tokview import Workbench, diff, example_tokenizer
from tokview.diffing.diff import Change


@pytest.mark.parametrize("name", ["t5", "smollm2", "wav2vec2"])
def test_two_loads_of_one_tokenizer_do_not_differ(stock, name):
    assert not diff(stock(name), real.folder(name))


def test_what_a_fine_tune_changed(tok, bench, tmp_path):
    bench.add("<audio>")
    bench.rename("<|reserved_0|>", "<tool>")
    bench.set_flags("<|turn|>", lstrip=True)
    bench.set_role("pad_token", "<|pad|>")
    bench.configure(padding_side="left", add_eos=True, chat_template="x")
    tok.backend_tokenizer.normalizer = normalizers.Lowercase()
    bench.save(tmp_path)
    found = diff(example_tokenizer(), tmp_path)
    assert [tuple(change) for change in found if change.area not in ("probes", "templates")] == [
        ("added", "<audio>", None, 1014),
        ("renamed", 994, "<|reserved_0|>", "<tool>"),
        ("flags", "<|turn|>", "special", "special, lstrip"),
        ("roles", "pad_token", None, "<|pad|>"),
        ("settings", "padding_side", "right", "left"),
        (
            "pipeline",
            "post_processor",
            "<|bos|> $A",
            "<|bos|> $A <|eos|>",
        ),
        ("pipeline", "normalizer", None, "Lowercase"),
    ]
    assert found["templates"][0].after == "x"
    assert all(change.after == tok(change.subject).input_ids for change in found["probes"][:5])
    assert len(found.to_pandas()) == len(found)


def test_moved_and_removed_tokens():
    found = diff(small.word_level({"a": 0, "b": 1, "c": 2}), small.word_level({"a": 0, "c": 1}))
    assert found.sentences()[:2] == ["'b' removed at id 1", "'c' moved from id 2 to 1"]


def test_other_merges_are_a_difference_even_when_no_probe_shows_it(tok):
    content = json.loads(tok.backend_tokenizer.to_str())
    before = Tokenizer.from_str(json.dumps(content))
    content["model"]["merges"].pop()
    found = diff(before, Tokenizer.from_str(json.dumps(content)))
    assert [change.subject for change in found["pipeline"]] == ["model merges"]
    assert Workbench(before).history == []


def test_long_lists_of_ids_are_cut_between_ids():
    shown = str(Change("probes", "x", list(range(17_000, 17_040)), [1]))
    assert set(re.findall("[0-9]+", shown)) <= {"1", *map(str, range(17_000, 17_040))}
    assert "…" in shown
