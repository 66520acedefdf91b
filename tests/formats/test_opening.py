import json

import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tests.support import configs, real
from tests.support.needs import CUSTOM_ROLES, needs_v5
from tests.support.oracle import CHAT, chat_ids, round_trip
from tokview import EditError, InputError, LimitError, SaveError, TokenizerView, Workbench
from tokview.vocab.special_groups import group_special_tokens


@pytest.mark.parametrize("value", [42, None, ["gpt2"], dict])
def test_anything_else_says_what_is_accepted(value):
    with pytest.raises(
        InputError, match=r"Expected a transformers tokenizer.*a hub name, a folder"
    ):
        TokenizerView(value)


def test_a_hub_name_a_folder_and_a_file(stock):
    folder, expected = real.folder("gpt2"), stock("gpt2")("hi there").input_ids
    for source in (real.HUB["gpt2"], folder, str(folder / "tokenizer.json")):
        assert Workbench(source).encode("hi there").ids == expected


def test_a_real_processor():
    from transformers import WhisperProcessor

    processor = WhisperProcessor.from_pretrained(real.folder("whisper"))
    assert Workbench(processor) is Workbench(processor.tokenizer)


def test_a_raw_tokenizer_is_edited_in_place(tok):
    raw = Tokenizer.from_str(tok.backend_tokenizer.to_str())
    before, bench = raw.to_str(), Workbench(raw)
    assert bench.tokenizer is raw
    bench.rename("<|bos|>", "<s>")
    bench.set_role("bos_token", "<s>")
    assert raw.encode("a").tokens == ["<s>", "a"]
    assert round_trip(bench).bos_token_id == 990
    bench.undo()
    bench.undo()
    assert raw.to_str() == before


@needs_v5
@pytest.mark.parametrize("file", ["tekken_240911.json", "tokenizer.model.v1"])
def test_mistral_common_opens_read_only(file, tmp_path):
    from transformers import MistralCommonBackend

    tok = MistralCommonBackend(real.package_file("mistral-common", f"mistral_common/data/{file}"))
    bench = TokenizerView(tok).workbench
    assert len(bench.vocab()) == tok.vocab_size
    assert " Hello" in set(bench.vocab("hello").text)
    trace = bench.encode("Hello 🙂")
    assert list(trace.to_pandas().id) == tok("Hello 🙂").input_ids
    assert list(bench.encode_chat(CHAT[:1]).to_pandas().id) == chat_ids(tok, CHAT[:1])
    assert {found.code for found in bench.check()} <= {"pad-missing", "markers-stripped"}
    with pytest.raises(EditError, match="MistralCommonBackend cannot"):
        bench.add("<a>")
    with pytest.raises(SaveError, match="MistralCommonBackend cannot"):
        bench.save(tmp_path)


@pytest.mark.parametrize(
    ("config", "name", "run", "roles"),
    [
        (configs.vision_roles(), "special_tokens_map.json", ">>UNUSED_119…399<<", 45),
        (configs.speech_v5(), "tokenizer_config.json", "<|reserved_1…80|>", 2),
        (configs.numbered_v4(), "tokenizer_config.json", "<SPECIAL_3…999>", 1),
    ],
)
def test_a_lone_config_opens_read_only_with_its_runs_folded(tmp_path, config, name, run, roles):
    for source in (configs.write(tmp_path, config, name), tmp_path):
        view = TokenizerView(source)
        assert run in [
            group.label for group in group_special_tokens(view.workbench._session.read())
        ]
        assert len(view._summary["roles"]) == roles
        listed = [entry.text for g in view.workbench.special_tokens() for entry in g.entries]
        assert sorted(view.workbench.vocab().token) == sorted(listed)
        assert list(view.workbench.vocab(listed[-1], exact=True).token) == listed[-1:]
        with pytest.raises(EditError, match="opened alone"):
            view.workbench.add("<a>")
        with pytest.raises(InputError, match="no vocabulary"):
            view.workbench.encode("a")


def test_the_checks_that_apply_to_a_lone_config():
    found = Workbench(real.folder("spec-tokens") / "tokenizer_config.json").check()
    assert [one.code for one in found] == ["empty-token", "ordinary-text-special", "pad-missing"]
    assert not any(one.fix for one in found)


def test_a_folder_written_by_transformers_5_opens_on_every_version(tok, tmp_path):
    tok.backend_tokenizer.save(str(tmp_path / "tokenizer.json"))
    config = {"extra_special_tokens": ["<|turn|>"], "audio_token": "<|reserved_0|>"}
    configs.write(tmp_path, configs.speech_v5() | config)
    opened = Workbench(tmp_path).tokenizer
    assert opened("hi<|turn|>").input_ids == tok("hi<|turn|>").input_ids
    assert "<|turn|>" in opened.all_special_tokens
    assert not CUSTOM_ROLES or opened.audio_token_id == 994


@pytest.mark.parametrize("name", ["tokenizer_config.json", "tokenizer.json"])
def test_truncated_json_names_the_file_and_the_line(bench, tmp_path, name):
    bench.save(tmp_path)
    lines = (tmp_path / name).read_text(encoding="utf-8").splitlines()
    (tmp_path / name).write_text("\n".join(lines[:7]), encoding="utf-8")
    for source in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=f"{name}, line 7.*cut short"):
            Workbench(source)


def test_missing_paths_and_other_files(tmp_path):
    (tmp_path / "notes.json").write_text("[1]")
    for source, cause in [
        (tmp_path / "nope", "no file or folder"),
        (tmp_path, "holds no tokenizer files"),
        (tmp_path / "notes.json", "is not a tokenizer.json"),
    ]:
        with pytest.raises(InputError, match=cause):
            Workbench(source)


def test_a_huge_id_is_refused_before_the_library_sees_it(tmp_path):
    model = {"type": "WordLevel", "vocab": {"a": 0, "b": 4_000_000_000}, "unk_token": "a"}
    with pytest.raises(LimitError, match="limit is 10,000,000"):
        Workbench(configs.write(tmp_path, {"model": model}, "tokenizer.json"))


def test_remote_code_runs_only_when_asked(bench, tmp_path):
    bench.save(tmp_path)
    (tmp_path / "mine.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "from transformers import PreTrainedTokenizerFast\n"
        "class Mine(PreTrainedTokenizerFast): pass\n"
    )
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    remote = {"tokenizer_class": "Mine", "auto_map": {"AutoTokenizer": [None, "mine.Mine"]}}
    configs.write(tmp_path, config | remote)
    with pytest.raises(InputError, match="trust_remote_code"):
        Workbench(tmp_path)
    assert not (tmp_path / "ran").exists()
    trusted = Workbench(tmp_path, trust_remote_code=True)
    trusted.add("<a>")
    assert "mine.py" in trusted.save(tmp_path / "out").written


def test_a_template_in_a_file_of_its_own_is_never_lost(tok, tmp_path):
    tok.backend_tokenizer.save(str(tmp_path / "tokenizer.json"))
    configs.write(tmp_path, {"tokenizer_class": "PreTrainedTokenizerFast"})
    (tmp_path / "chat_template.jinja").write_text("mine")
    Workbench(AutoTokenizer.from_pretrained(tmp_path)).save(tmp_path)
    bench = Workbench(tmp_path)
    assert bench.tokenizer.chat_template == "mine"
    bench.configure(chat_template=None)
    bench.save(tmp_path)
    assert Workbench(tmp_path).tokenizer.chat_template is None


def test_a_folder_with_empty_roles_opens_on_every_version():
    bench = Workbench(real.folder("spec-tokens"))
    assert bench.check()[0].code == "empty-token"
    assert bench.encode("hi").ids == [1, 12014]
