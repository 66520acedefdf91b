import json

import pytest
import transformers
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tests.support import models, real, texts
from tests.support.kinds import decoded, pieces, total
from tests.support.oracle import CHAT, chat_ids, files_in
from tests.support.sweeps import sweep
from tokview import EditError, InputError, SaveError, Workbench

CORPUS = [*texts.english()[:150], *texts.invented(texts.LATIN, 150)]
FOREIGN = [*texts.invented(texts.CYRILLIC, 5), *texts.AWKWARD]


@pytest.mark.parametrize(
    "name",
    sweep(["smollm2", "mistral", "bert", "t5", "roberta", "whisper"], quick=["smollm2", "t5"]),
)
def test_a_real_tokenizer_is_pruned_over_its_own_folder(name, copy_of):
    folder = copy_of(name)
    tok = AutoTokenizer.from_pretrained(str(folder))
    pruned = Workbench(tok).pruned(CORPUS)
    assert type(pruned.tokenizer) is type(tok)
    assert pruned.size < len(tok) / 4
    pruned.save(folder)
    for new in (pruned.tokenizer, AutoTokenizer.from_pretrained(str(folder))):
        assert pieces(new, CORPUS) == pieces(tok, CORPUS)
        assert decoded(new, FOREIGN) == decoded(tok, FOREIGN)
        assert new.all_special_ids == [pruned.id_map[id_] for id_ in tok.all_special_ids]
    assert not list(folder.glob("*.model"))
    for path in folder.glob("vocab.json"):
        assert json.loads(path.read_text("utf-8")).items() <= new.get_vocab().items()


def test_what_the_template_writes_stays(stock):
    tok = stock("smollm2")
    pruned = Workbench(tok).pruned([message["content"] for message in CHAT])
    assert chat_ids(pruned.tokenizer) == [pruned.id_map[id_] for id_ in chat_ids(tok)]


def test_chats_stay_as_their_template_writes_them(tok, bench):
    bench.configure(
        chat_template="{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    )
    chats = [[{"role": "user", "content": word}] for word in ("the", "and", "token")]
    pruned = bench.pruned([{"messages": chat} for chat in chats])
    for chat in chats:
        assert chat_ids(pruned.tokenizer, chat) == [pruned.id_map[i] for i in chat_ids(tok, chat)]
    bench.configure(chat_template=None)
    assert "only their messages were read" in bench.pruned(chats).notes[0]


def test_a_smaller_size_costs_more_tokens_and_the_rare_ones_go_first(tok, bench):
    corpus = [" the"] * 50 + [" and"]
    whole = bench.pruned(corpus)
    smaller = bench.pruned(corpus, whole.size - 1).tokenizer
    assert [len(smaller.tokenize(word)) for word in (" the", " and")] == [1, 2]
    assert bench.pruned(corpus, 10**6).size == len(tok)
    with pytest.raises(InputError, match=r"at least \d+, not 256. That many must stay"):
        bench.pruned(corpus, 256)


def test_a_list_of_words_keeps_each_with_and_without_its_space(tok, bench):
    samples = ["the thing", "thing the"]
    assert pieces(bench.pruned({"the": 9, "thing": 2}).tokenizer, samples) == pieces(tok, samples)


def test_a_bare_tokenizer_gives_a_bare_one_with_its_padding(tok):
    bare = Tokenizer.from_str(tok.backend_tokenizer.to_str())
    bare.enable_padding(pad_id=992, pad_token="<|pad|>", length=9)
    new = Workbench(bare).pruned(["a"]).tokenizer
    assert new.encode("a").ids[-1] == new.token_to_id("<|pad|>") < 992


def test_a_tokenizer_alone_is_not_saved_over_a_model(bench, tmp_path):
    models.checkpoint(tmp_path)
    before = files_in(tmp_path)
    with pytest.raises(SaveError, match="holds a model whose rows have the old ids"):
        bench.pruned(CORPUS).save(tmp_path)
    assert files_in(tmp_path) == before
    (tmp_path / "model.safetensors").unlink()
    assert "still have the old ids" in bench.pruned(CORPUS).save(tmp_path).notes[-1]


@pytest.mark.parametrize("tied", [False, True])
def test_the_model_is_gathered_and_shares_its_other_weights(tok, tied, tmp_path):
    torch = models.need_torch()
    model = models.llama(1024, tie_word_embeddings=tied, pad_token_id=992)
    settings = {"eos_token_id": [991, 700], "suppress_tokens": [701], "bad_words_ids": [[702, 703]]}
    vars(model.generation_config).update(settings)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    pruned = Workbench(tok, model).pruned(CORPUS[:5])
    new, ids = pruned.model, pruned.id_map

    assert pruned.parameters_saved == (1024 - pruned.size) * 16 * (1 if tied else 2)
    theirs, ours = (one.model.layers[0].mlp.up_proj.weight for one in (model, new))
    assert theirs.data_ptr() == ours.data_ptr()
    assert new.get_input_embeddings().padding_idx == new.config.pad_token_id == ids[992]
    pruned.save(tmp_path)
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    generation = loaded.generation_config
    assert generation.eos_token_id == [ids[991], ids[700]]
    assert (generation.suppress_tokens, generation.bad_words_ids) == (
        [ids[701]],
        [[ids[702], ids[703]]],
    )
    logits = loaded(**pruned.tokenizer(CORPUS[0], return_tensors="pt")).logits
    torch.testing.assert_close(
        logits, model(**tok(CORPUS[0], return_tensors="pt")).logits[..., list(ids)]
    )

    new.half()
    assert all(torch.equal(before[name], value) for name, value in model.state_dict().items())
    assert (model.config.vocab_size, model.generation_config.eos_token_id) == (1024, [991, 700])


def test_a_model_that_is_out_of_step_or_an_adapter_is_refused(tok):
    model = models.llama(1014)
    import peft

    bench = Workbench(tok, model)
    bench.add("<audio>")
    with pytest.raises(EditError, match=r"no row for 1 token.*Sync it first"):
        bench.pruned(CORPUS)
    bench.undo()
    with pytest.raises(EditError, match="merge_and_unload"):
        Workbench(tok, peft.get_peft_model(model, peft.LoraConfig())).pruned(CORPUS)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "kind"), [("xlmr", "AutoModelForMaskedLM"), ("gpt2", "AutoModelForCausalLM")]
)
def test_a_real_model_gives_the_same_hidden_states_after_a_reload(name, kind, tmp_path):
    torch = models.need_torch()
    loader, tok = getattr(transformers, kind), real.load(name)
    model = loader.from_pretrained(real.with_weights(name))
    pruned = Workbench(tok, model).pruned(CORPUS)
    pruned.save(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path), loader.from_pretrained(tmp_path)
    assert total(loaded[0], CORPUS) == total(tok, CORPUS)
    for text in CORPUS[145:155]:
        with torch.no_grad():
            was, now = (
                m(**t(text, return_tensors="pt"), output_hidden_states=True)
                for t, m in ((tok, model), loaded)
            )
        torch.testing.assert_close(now.hidden_states[-1], was.hidden_states[-1])
        torch.testing.assert_close(
            now.logits, was.logits[..., list(pruned.id_map)], atol=1e-3, rtol=0
        )
