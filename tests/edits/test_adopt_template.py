import json

import pytest
import transformers

from tests.support import models, real
from tests.support.oracle import CHAT, chat_ids
from tests.support.templates import turns
from tokview import EditError, TokviewWarning, Workbench, diff, example_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:Plain text starts with")


def config(tmp_path, template, *tokens, **roles):
    entries = (
        {"content": token, "special": True} if isinstance(token, str) else token for token in tokens
    )
    listed = {str(id_): entry for id_, entry in enumerate(entries)}
    path = tmp_path / "tokenizer_config.json"
    path.write_text(
        json.dumps({"chat_template": template, "added_tokens_decoder": listed, **roles})
    )
    return path


@pytest.mark.parametrize(
    ("name", "grown"), [("gpt2-short", 3), ("llama3-short", 0), ("mistral-short", 3)]
)
def test_a_base_model_becomes_a_chat_model(stock, name, grown, tmp_path):
    tok, source = real.load(name), stock("smollm2-short")
    bench, size, before = Workbench(tok), len(tok), tok("Hello, world").input_ids
    bench.adopt_template(source)
    bench.save(tmp_path)
    saved = transformers.AutoTokenizer.from_pretrained(str(tmp_path))
    assert (saved.eos_token, len(saved), len(bench.history)) == ("<|im_end|>", size + grown, 1)
    assert saved.pad_token_id not in (None, saved.eos_token_id)
    assert saved.apply_chat_template(CHAT, tokenize=False) == source.apply_chat_template(
        CHAT, tokenize=False
    )
    assert chat_ids(saved) == bench.encode_chat(CHAT).ids
    assert chat_ids(saved).count(saved.eos_token_id) == 3
    assert (saved("Hello, world").input_ids, saved.bos_token) == (before, stock(name).bos_token)
    assert "<repo_name>" not in saved.get_added_vocab()


def test_undo_and_the_code(tok, bench, stock):
    with pytest.warns(TokviewWarning, match="this template does not write it"):
        bench.adopt_template(stock("smollm2-short"))
    again = example_tokenizer()
    exec(bench.to_code(), {"tok": again})
    assert not diff(tok, again)
    bench.undo()
    assert not diff(tok, example_tokenizer())


def test_only_the_markers_that_it_writes_and_with_their_flags(tok, bench, tmp_path):
    body = "{# <|old|> #}{{ '<call>' if m.tool_calls }}{{ '<|rare|>' if m.rare }}{{ m.content }}"
    plain = [{"content": text, "special": False} for text in ("<call>", "assistant", "\n")]
    source = config(tmp_path, turns(body, end="<|end|>"), "<|end|>", "<|old|>", "<|rare|>", *plain)
    with pytest.warns(TokviewWarning, match=r"also names '<\|rare\|>', which"):
        bench.adopt_template(source)
    new = {t.content: t.special for t in tok.added_tokens_decoder.values()}
    old = example_tokenizer().get_added_vocab()
    assert {text: new[text] for text in new if text not in old} == {
        "<|end|>": True,
        "<call>": False,
    }
    assert (tok.eos_token, tok.pad_token, len(tok)) == ("<|end|>", "<|pad|>", 1014)


def test_role_variables_mean_the_adopters_own_tokens(tmp_path):
    tok = example_tokenizer()
    bench, template = Workbench(tok), turns("{{ sep_token + m.content }}", end="{{ eos_token }}")
    roles = {"bos_token": "<s>", "eos_token": "</s>", "sep_token": "<sep>", "mask_token": "<mask>"}
    bench.adopt_template(config(tmp_path, template, *roles.values(), **roles))
    assert (tok.bos_token, tok.eos_token, tok.sep_token, tok.mask_token) == (
        "<|bos|>",
        "<|eos|>",
        "<sep>",
        None,
    )
    assert not {"<s>", "</s>", "<mask>"} & tok.get_vocab().keys()


def test_slots_are_used_up_before_the_vocabulary_grows(tok, bench, stock):
    bench.claim([f"<{n}>" for n in range(len(bench.free_slots()) - 1)])
    bench.adopt_template(stock("smollm2-short"))
    assert tok.convert_tokens_to_ids(["<|im_start|>", "<|im_end|>"]) == [1013, 1014]


def test_the_model_follows(stock):
    tok = real.load("gpt2-short")
    model = models.llama(len(tok), bos_token_id=4000, eos_token_id=4000)
    bench = Workbench(tok, model)
    bench.adopt_template(stock("smollm2-short"))
    assert model.get_input_embeddings().num_embeddings == len(tok) == 4004
    assert model.generation_config.pad_token_id == tok.pad_token_id
    assert tok.eos_token_id in models.need_torch().tensor(model.generation_config.eos_token_id)
    assert [finding for finding in bench.check() if finding.severity == "error"] == []


def test_a_folders_stop_id_follows(stock, tmp_path):
    bench = Workbench(models.checkpoint(tmp_path))
    bench.adopt_template(stock("smollm2-short"))
    bench.save(tmp_path)
    assert [f for f in Workbench(tmp_path).check() if f.severity == "error"] == []
    assert str(bench.tokenizer.eos_token_id) in (tmp_path / "generation_config.json").read_text()


def test_a_source_without_a_working_template(bench, stock, tmp_path):
    with pytest.raises(EditError, match="has no chat template"):
        bench.adopt_template(stock("gpt2-short"))
    with pytest.raises(EditError, match=r"renders no chat.*broken"):
        bench.adopt_template(config(tmp_path, "{{ raise_exception('broken') }}"))
    assert not bench.history


def test_of_two_closers_the_one_that_ends_every_turn_is_eos(tok, bench, tmp_path):
    body = "{{ m.content }}{{ '<|said|>' if m.role == 'assistant' }}"
    bench.adopt_template(config(tmp_path, turns(body, end="<|end|>")))
    assert tok.eos_token == "<|end|>"


@pytest.mark.parametrize(
    ("template", "note"),
    [
        (turns(end="<|end|>") + "{{ eos_token }}", "twice"),
        (turns(end="{{ '<|call|>' if m.tool_calls else '<|end|>' }}"), "A tool call ends with"),
    ],
)
def test_endings_that_need_a_note(bench, tmp_path, template, note):
    with pytest.warns(TokviewWarning, match=note):
        bench.adopt_template(config(tmp_path, template))
