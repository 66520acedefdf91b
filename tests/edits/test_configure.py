import pytest

from tests.support import real
from tests.support.oracle import observed, own_round_trip, refused, round_trip
from tokview import Workbench


@pytest.mark.parametrize(
    ("name", "bos", "word", "eos"),
    [("llama3-short", 8000, 275, 8001), ("mistral-short", 1, 378, 2)],
)
def test_add_eos_keeps_bos(name, bos, word, eos):
    tok = real.load(name)
    bench = Workbench(tok)
    bench.configure(add_eos=True)
    for one in (tok, own_round_trip(tok), round_trip(bench)):
        assert one("it").input_ids == [bos, word, eos]
        assert one("it", "it").input_ids == [bos, word, eos] * 2
    bench.configure(add_bos=False)
    assert own_round_trip(tok)("it").input_ids == [word, eos]


@pytest.mark.parametrize("name", ["gpt2-short", "wav2vec2"])
def test_settings_survive_the_users_own_save(name):
    tok = real.load(name)
    settings = {
        "padding_side": "left",
        "truncation_side": "left",
        "model_max_length": 77,
        "split_special_tokens": True,
        "clean_up_tokenization_spaces": not tok.clean_up_tokenization_spaces,
    }
    Workbench(tok).configure(**settings)
    loaded = own_round_trip(tok)
    assert {name: getattr(loaded, name) for name in settings} == settings
    assert observed(loaded) == observed(tok)


def test_no_max_length(tok, bench):
    bench.configure(model_max_length=None)
    assert round_trip(bench).model_max_length == int(1e30)


def test_named_templates_and_windows_line_endings(tok, bench):
    bench.configure(chat_template={"default": "a\r\nb", "tool_use": "c"})
    assert (
        round_trip(bench).chat_template == tok.chat_template == {"default": "a\nb", "tool_use": "c"}
    )
    bench.configure(chat_template=None)
    assert own_round_trip(tok).chat_template is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"padding_sid": "left"}, "not a setting. Did you mean 'padding_side'"),
        ({"padding_side": "left", "truncation_side": "up"}, "'left' or 'right'"),
        ({"model_max_length": 0}, "positive whole number"),
        ({"model_max_length": True}, "positive whole number"),
        ({"add_eos": "yes"}, "True or False"),
        ({"chat_template": "ok\n{% if %}"}, "line 2"),
        ({"chat_template": {"../up": "x"}}, "cannot name a template"),
        ({"chat_template": 3}, "must be a str"),
    ],
)
def test_refusals(tok, bench, settings, cause):
    with refused(tok, cause):
        bench.configure(**settings)


def test_what_a_kind_cannot_do_has_a_reason():
    for name, cause in (("wav2vec2", "pure-Python"), ("bert-short", "needs the bos_token")):
        tok = real.load(name)
        with refused(tok, cause):
            Workbench(tok).configure(add_bos=True)
