"""`train_rows` improves the new rows, as one step, and changes nothing else."""

import copy
import json
import re

import pytest
from transformers import AutoModelForCausalLM

from tests.model.test_architectures import build
from tests.running.test_evaluate import FEW, GERMAN, SIZE, own_bits
from tests.support import kinds, models, texts
from tokview import EditError, InputError, TokviewWarning, Workbench, example_tokenizer
from tokview.model.live import row_training

BUDGET = 1500


def grow(model, tok=None):
    bench = Workbench(tok or example_tokenizer(), model)
    bench.extend(GERMAN, 60)
    bench.sync_model()
    return bench


def find_changed_rows(model, old):
    """Gives the changed rows by the name of each tensor that has any."""
    changed = {}
    for name, tensor in model.state_dict().items():
        differs = (tensor != old.state_dict()[name]).reshape(len(tensor), -1).any(1)
        if differs.any():
            changed[name] = set(differs.nonzero().flatten().tolist())
    return changed


@pytest.mark.parametrize(("is_tied", "dtype"), [(True, "float32"), (False, "bfloat16")])
def test_only_the_new_rows_change_and_undo_takes_that_back(is_tied, dtype, tmp_path):
    torch = models.need_torch()
    model = models.llama(SIZE, tie_word_embeddings=is_tied).to(getattr(torch, dtype)).train()
    bench = grow(model)
    old, seed, curves = copy.deepcopy(model), torch.get_rng_state(), []
    unseen = texts.invented(texts.LATIN, 30, seed=5)
    started = bench.evaluate(unseen)
    training = bench.train_rows(GERMAN, tokens=BUDGET, on_curve=curves.append)

    assert (training.tokens, training.rows, training.is_complete) == (BUDGET, 60, True)
    assert training.after == min(bits for _, bits in training.curve) < training.before
    assert [len(curve) for curve in curves] == [1, 2, 3, 4, 5]
    trained = bench.evaluate(unseen)
    assert trained.after < started.after
    assert trained.before == started.before
    new = set(range(SIZE, SIZE + 60))
    changed = find_changed_rows(model, old)
    assert changed.keys() == {"model.embed_tokens.weight", "lm_head.weight"}
    assert changed["model.embed_tokens.weight"] <= changed["lm_head.weight"] == new
    assert model.training
    assert all(weight.grad is None for weight in model.parameters())
    assert torch.get_rng_state().equal(seed)
    used = {id_ for ids in kinds.ids_of(bench.tokenizer, GERMAN) for id_ in ids}
    still_untrained = new.intersection(bench.untrained().id)
    assert set() != new - used <= still_untrained  # The held-out texts may have a few more.
    assert len(still_untrained) < 15

    bench.save(tmp_path, with_model=True)
    models.assert_same_model(AutoModelForCausalLM.from_pretrained(tmp_path), model)
    bench.undo()
    assert find_changed_rows(model, old) == {}


@pytest.mark.parametrize("name", ["Gemma2ForCausalLM", "GPTJForCausalLM"])
def test_the_figure_of_training_is_that_of_the_rows_that_it_writes(name):
    bench = grow(build(name, SIZE))
    two = GERMAN[:2]
    after = bench.train_rows(two, tokens=300).after
    assert any(after == own_bits(bench.tokenizer, bench.model, [text]) for text in two)


def test_the_script_repeats_the_call_by_the_datas_name(tmp_path):
    path = tmp_path / "it's german.jsonl"
    path.write_text("".join(json.dumps({"de": text, "by": "me"}) + "\n" for text in GERMAN))
    bench = grow(models.llama(SIZE))
    bench.train_rows(bench.read_corpus(path, columns="de"), tokens=400)
    bench.train_rows(FEW, tokens=300)
    bench.train_rows(GERMAN[20:50], tokens=200)
    assert bench.history[-3].code == f"bench.train_rows({str(path)!r}, columns='de', tokens=400)"
    again = {
        "tok": example_tokenizer(),
        "model": models.llama(SIZE),
        "data": FEW,
        "data_2": GERMAN[20:50],
    }
    exec(bench.to_code(), again)
    models.assert_same_model(again["model"], bench.model)


def test_an_interrupt_keeps_what_it_has():
    def stop(_stage, done, _total):
        if done > 600:
            raise KeyboardInterrupt

    bench = grow(models.llama(SIZE))
    with pytest.warns(TokviewWarning, match="Stopped after"):
        training = bench.train_rows(bench.read_corpus(GERMAN), progress=stop)
    assert (training.is_complete, training.curve[-1].tokens) == (False, training.tokens)
    assert training.after < training.before
    assert "stopped after" in bench.history[-1].code


def test_rows_that_training_only_harms_stay_as_they_were(monkeypatch):
    monkeypatch.setattr(row_training, "_OFFSET_RATE", 10_000)
    bench = grow(models.llama(SIZE))
    old, steps = copy.deepcopy(bench.model), len(bench.history)
    with pytest.warns(TokviewWarning, match="did not improve"):
        training = bench.train_rows(GERMAN, tokens=400)
    assert (training.rows, training.after, len(bench.history)) == (0, training.before, steps)
    assert find_changed_rows(bench.model, old) == {}


def test_a_templates_marker_is_trained_on_chats_and_an_absent_token_stays(tok):
    bench = Workbench(tok, models.llama(SIZE))
    turn, absent = bench.add(["<turn>", "<absent>"])
    bench.configure(chat_template="{% for m in messages %}<turn>{{ m.content }}{% endfor %}")
    bench.sync_model()
    old = copy.deepcopy(bench.model)
    chats = [
        [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": text}] for text in FEW
    ]
    with pytest.warns(TokviewWarning, match="'<absent>' stayed untrained"):
        bench.train_rows(chats, tokens=400)
    assert find_changed_rows(bench.model, old)["lm_head.weight"] == {turn}
    assert absent in bench.untrained().id.tolist()


def add_words(*words):
    bench = Workbench(example_tokenizer(), models.llama(SIZE))
    bench.add(words)
    bench.sync_model()
    return bench


def chat_of(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def test_texts_beside_chats_and_words_that_occur_once_are_trained():
    rare = [f"Drug{letter}" for letter in "ABCDEFGH"]
    data = [f"Take Zorblax {n} times" for n in range(40)] + [f"Use {word}" for word in rare]
    data += [chat_of(f"Hi {n}", "<tool>") for n in range(5)]
    assert add_words("Zorblax", "<tool>", *rare).train_rows(data, tokens=800).rows == 10


@pytest.mark.parametrize("is_chat", [False, True])
def test_evaluate_reads_no_text_that_was_trained_on(is_chat):
    torch, bench = models.need_torch(), add_words("Zorblax")
    data = [f"Zorblax is number #{n}# {'of the list ' * 9}" for n in range(800)]
    if is_chat:
        data = [chat_of(text, text.upper()) for text in data]
    read = {True: set(), False: set()}

    def record(_layer, given):
        for text in bench.tokenizer.batch_decode(given[0]):
            read[torch.is_grad_enabled()].update(re.findall(r"#\d+#", text))

    bench.model.get_input_embeddings().register_forward_pre_hook(record)
    bench.train_rows(data, tokens=4000)
    read[False].clear()
    bench.evaluate(data)
    assert min(map(len, read.values())) > 20
    assert read[True].isdisjoint(read[False])


def test_a_transplant_is_trained_and_its_original_is_not(tok):
    model = models.llama(SIZE)
    old, other = copy.deepcopy(model), kinds.unigram()
    Workbench(other).extend(GERMAN, 60)
    moved = Workbench(tok, model).transplant(other)
    started = moved.evaluate(FEW).after
    assert moved.train_rows(GERMAN, tokens=BUDGET).rows >= 50
    assert moved.evaluate(FEW).after < started
    models.assert_same_model(model, old)


def test_what_cannot_be_trained_is_refused(tok):
    bench = Workbench(tok, models.llama(SIZE))
    with pytest.raises(EditError, match="no new rows"):
        bench.train_rows(GERMAN)
    bench.extend(GERMAN, 5)
    with pytest.raises(EditError, match="Sync it first"):
        bench.train_rows(GERMAN)
    bench.sync_model()
    with pytest.raises(InputError, match="two different texts with a new token"):
        bench.train_rows(["1", "2"])
    with pytest.raises(InputError, match="tokens must be"):
        bench.train_rows(GERMAN, tokens=0)
    with models.need_torch().inference_mode(), pytest.raises(EditError, match="inference_mode"):
        bench.train_rows(GERMAN)
    with pytest.raises(EditError, match="Only a causal language model"):
        grow(build("BartForConditionalGeneration", SIZE)).train_rows(GERMAN)
