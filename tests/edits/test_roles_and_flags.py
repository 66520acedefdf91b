import pytest

from tests.support import real
from tests.support.needs import CUSTOM_ROLES, V5, needs_custom_roles
from tests.support.oracle import observed, own_round_trip, refused, round_trip
from tokview import EditError, TokviewWarning, Workbench


def test_a_changed_bos_reaches_the_post_processor(tok, bench):
    [id_] = bench.add("<start>")
    bench.set_role("bos_token", "<start>")
    for one in (tok, own_round_trip(tok)):
        assert one("", "x").input_ids[0] == one("x").input_ids[0] == id_
    bench.set_role("bos_token", None)
    assert own_round_trip(tok)("x").input_ids == tok("x", add_special_tokens=False).input_ids


@pytest.mark.parametrize(
    ("name", "role", "at"),
    [
        ("bert-short", "cls_token", 0),
        ("bert-short", "sep_token", -1),
        ("mistral-short", "bos_token", 0),
    ],
)
def test_framing_roles_on_model_specific_classes(name, role, at):
    tok = real.load(name)
    bench = Workbench(tok)
    [id_] = bench.add("<new>")
    bench.set_role(role, id_)
    for one in (tok, own_round_trip(tok), round_trip(bench)):
        assert one("hi").input_ids[at] == one("hi", "there").input_ids[at] == id_


def test_one_token_as_both_bos_and_eos_moves_one_side_at_a_time():
    tok = real.load("gpt2-short")
    bench = Workbench(tok)
    bench.configure(add_bos=True, add_eos=True)
    [id_] = bench.add("<end>")
    bench.set_role("eos_token", "<end>")
    assert tok("it", "it").input_ids == [4000, 270, id_, 4000, 270, id_]
    assert observed(round_trip(bench)) == observed(tok)


def test_an_edit_that_the_class_would_discard_needs_force():
    tok = real.load("bert-short" if V5 else "mistral-short")
    bench = Workbench(tok)
    if V5:
        bench.set_role("bos_token", "[MASK]")
        with refused(tok, "BertTokenizer would discard this edit"):
            bench.configure(add_bos=True)
        bench.configure(add_bos=True, force=True)
    else:
        bench.set_role("sep_token", "</s>")
        bench.set_role("cls_token", "<s>")
        with refused(tok, "LlamaTokenizerFast would discard this edit"):
            bench.set_role("cls_token", "<unk>")
        bench.set_role("cls_token", "<unk>", force=True)
    with pytest.raises(Exception, match="generic_class=True"):
        round_trip(bench)
    assert observed(round_trip(bench, generic_class=True)) == observed(tok)


@needs_custom_roles
def test_a_plain_attribute_gives_way_to_the_role(tok, bench):
    tok.audio_token, tok.audio_token_id = "<|reserved_0|>", 5
    bench.set_role("audio_token", "<|reserved_1|>")
    assert (tok.audio_token, tok.audio_token_id) == ("<|reserved_1|>", 995)


def test_a_reloaded_custom_role_can_be_moved_and_cleared(bench):
    bench.set_role("audio_token", "<|reserved_0|>")
    bench.set_role("image_token", "<|reserved_1|>")
    tok = round_trip(bench)
    Workbench(tok).set_role("audio_token", "<|reserved_2|>")
    Workbench(tok).set_role("image_token", None)
    loaded = own_round_trip(tok)
    assert not hasattr(loaded, "image_token")
    assert "audio '<|reserved_2|>' (996)" in repr(Workbench(loaded))
    if CUSTOM_ROLES:
        assert loaded.audio_token_id == 996


def test_a_cleared_role_does_not_fall_back_to_the_class_default():
    tok = real.load("bert-short")
    Workbench(tok).set_role("mask_token", None)
    assert own_round_trip(tok).mask_token is None


@pytest.mark.parametrize(
    ("role", "token", "cause"),
    [
        ("pad_token", "<missing>", "not in the vocabulary"),
        ("pad_token", "!", "promote=True"),
        ("padding", "<|pad|>", "Did you mean 'pad_token'"),
        ("pad_token_id", "<|pad|>", "Did you mean 'pad_token'"),
        ("my audio", "<|pad|>", "Did you mean 'my_audio_token'"),
        ("add_bos_token", "<|pad|>", "The setting is add_bos"),
        ("_convert_id_to_token", "<|pad|>", "not a role"),
        (None, "<|pad|>", "not a role"),
    ],
)
def test_role_refusals(tok, bench, role, token, cause):
    with refused(tok, cause, EditError):
        bench.set_role(role, token)


def test_a_role_has_a_short_name(tok, bench):
    bench.set_role("pad", "<|pad|>")
    assert own_round_trip(tok).pad_token == "<|pad|>"
    assert "set_role('pad_token', '<|pad|>')" in bench.to_code()
    bench.set_role("pad", None)
    assert tok.pad_token is None


def test_a_promoted_pad_acts_live_as_it_will_after_reload(tok, bench):
    bench.set_role("pad_token", "!", promote=True)
    assert tok.decode(tok("a!b").input_ids, skip_special_tokens=True) == "ab"
    assert observed(own_round_trip(tok)) == observed(tok)


def test_unflagging_takes_effect_live_and_after_reload(tok, bench):
    [id_] = bench.add("<a>")
    bench.set_flags("<a>", special=False, lstrip=True)
    for one in (tok, own_round_trip(tok)):
        assert one.decode([id_], skip_special_tokens=True) == "<a>"
        assert one("  <a>", add_special_tokens=False).input_ids == [id_]


def test_flag_refusals(tok, bench):
    with refused(tok, "loading makes every role's token special"):
        bench.set_flags("<|eos|>", special=False)
    with refused(tok, "only added tokens have flags"):
        bench.set_flags("Hello", lstrip=True)
    with refused(tok, "must be True or False"):
        bench.set_flags("<|pad|>", lstrip="yes")


def test_flags_of_a_role_survive():
    tok = real.load("roberta-short")
    Workbench(tok).set_flags("<mask>", lstrip=False)
    assert observed(own_round_trip(tok)) == observed(tok)


def test_a_processor_that_holds_the_tokenizer_sees_the_edit(tok):
    class Processor:
        tokenizer = tok

    [id_] = Workbench(Processor()).add("<a>")
    assert Processor.tokenizer("<a>").input_ids[-1] == id_


def test_clearing_a_role_that_borrowed_sep_keeps_sep_in_the_post_processor():
    tok = real.load("bert")
    Workbench(tok).set_role("eos_token", "[SEP]")
    Workbench(tok).set_role("eos_token", None)
    assert tok("hi").input_ids == [101, 7632, 102]


def test_a_reassigned_custom_role_is_either_saved_or_reported(tok, bench):
    bench.set_role("audio_token", "<|reserved_0|>")
    tok.audio_token = "<|reserved_1|>"
    is_saved = "audio '<|reserved_1|>'" in repr(Workbench(own_round_trip(tok)))
    assert ("role-not-saved" in [found.code for found in bench.check()]) != is_saved


def test_a_flag_cannot_make_a_token_take_over_an_ordinary_one_unasked():
    tok = real.load("bert-short")
    bench = Workbench(tok)
    bench.claim("Hospital")
    with refused(tok, "normalizes to 'hospital'.*promote=True"):
        bench.set_flags("Hospital", normalized=True)
    bench.set_flags("Hospital", normalized=True, promote=True)
    assert tok("hospital", add_special_tokens=False).input_ids == [1]


def test_clearing_bos_and_assigning_it_again_both_say_that_it_is_not_added(tok, bench):
    with pytest.warns(TokviewWarning, match="no longer start with"):
        bench.set_role("bos", None, force=True)
    with pytest.warns(TokviewWarning, match="add_bos turns it back on"):
        bench.set_role("bos", "<|bos|>")
    assert tok("").input_ids == []
    bench.configure(add_bos=True)
    assert tok("").input_ids == [990]


@needs_custom_roles
@pytest.mark.parametrize(("role", "meant"), [("padding_token", "pad"), ("Image_token", "image")])
def test_a_role_that_may_be_a_slip_is_pointed_out(bench, role, meant):
    with pytest.warns(TokviewWarning, match=f"looks for {meant}_token"):
        bench.set_role(role, "<|pad|>")
