import pytest

from tests.support import real
from tests.support.oracle import observed, own_round_trip, refused, round_trip
from tokview import Workbench


def test_claiming_on_llama3_takes_the_lowest_slots():
    tok = real.load("llama3-short")
    bench = Workbench(tok)
    assert bench.claim(["<a>", "<b>", "<c>"]) == [8002, 8003, 8005]
    assert bench.claim(["<b>", "<d>"]) == [8003, 8011]
    loaded = round_trip(bench)
    assert len(loaded) == len(tok) == 8256
    assert loaded("<a><c>").input_ids == [8000, 8002, 8005]


def test_bert_slots_are_in_the_model_and_come_back_on_undo():
    tok = real.load("bert-short")
    bench = Workbench(tok)
    assert bench.claim(["[A]", "[B]"]) == [1, 2]
    assert own_round_trip(tok)("[A] [B]").input_ids == [101, 1, 2, 102]
    assert bench.vocab("[unused0]").empty
    bench.undo()
    assert bench.free_slots()[:2] == [1, 2]
    assert list(bench.vocab("[unused0]").id) == [1]


@pytest.mark.parametrize(
    "name",
    ["<|reserved_special_token_5|>", "[SPEC_TOKEN_26]", ">>UNUSED_119<<", "[unused0]", "<unused3>"],
)
def test_placeholders_are_slots(bench, name):
    assert bench.add(name)[0] in bench.free_slots()


@pytest.mark.parametrize("name", ["<|image_reg_1|>", "<|0.02|>", "<extra_id_3>", "<|audio_7|>"])
def test_meaningful_numbered_tokens_are_not(bench, name):
    assert bench.add(name)[0] not in bench.free_slots()


def test_a_slot_in_use_is_not_free(tok, bench):
    bench.set_role("audio_token", "<|reserved_0|>")
    bench.configure(chat_template="<|reserved_1|>")
    bench.set_role("bos_token", "<|reserved_2|>")
    tok.bos_token = "<|bos|>"  # Now only the post-processor has it.
    assert bench.claim("<a>") == [tok.convert_tokens_to_ids("<|reserved_4|>") - 1]


def test_too_few_slots():
    tok = real.load("t5-short")
    with refused(tok, "has 0 free slots, and the tokens need 1"):
        Workbench(tok).claim("<a>")


def test_removed_tokens_stay_removed(tok, bench):
    before = observed(tok)
    ids = bench.add(["<a>", "<b>", "<c>"])
    bench.remove([ids[2], "<b>", "<a>"])
    assert observed(tok) == observed(own_round_trip(tok)) == before


def test_removals_that_would_move_or_break_something(tok, bench):
    bench.add(["<a>", "<b>"])
    with refused(tok, "would move the ids of 1 later token: '<b>'"):
        bench.remove("<a>")
    with refused(tok, "part of the model's own vocabulary"):
        bench.remove("Hello")
    bench.configure(chat_template="<b>")
    with refused(tok, "chat template uses '<b>'"):
        bench.remove("<b>")
    bench.set_role("audio_token", "<b>")
    with refused(tok, "is the audio_token"):
        bench.remove("<b>", force=True)


def test_a_renamed_slot_is_listed_as_a_claimed_one_is(tok, bench):
    bench.claim("<claimed>")
    bench.rename("<|reserved_5|>", "<renamed>")
    assert {"<claimed>", "<renamed>"} <= set(tok.all_special_tokens)
    assert {"<claimed>", "<renamed>"} <= set(round_trip(bench).all_special_tokens)
