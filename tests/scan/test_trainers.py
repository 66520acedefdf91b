"""Rows are read as TRL reads them, and a trainer's batches are shown as they are."""

import json
import random

import numpy as np
import pytest
import transformers

from tests.support import models, real
from tests.support.trainers import dpo, sequences, sft, shown
from tokview import InputError, Workbench, example_tokenizer

TEMPLATE = (
    "{{ bos_token }}{% if tools %}{{ tools | tojson }}{% endif %}{{ mood }}"
    "{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content }}<|eos|>{% endgeneration %}{% else %}{{ m.content }}<|eos|>{% endif %}"
    "{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def turns(*texts, start=0):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts, start)]


TOOLS = json.dumps([{"type": "function", "function": {"name": "add"}}])
TEXTS = [{"text": text} for text in ("Hello world", "It ends<|eos|>", "é 🦩\n")]
MESSAGES = [{"messages": turns("Hi", "Hello")}, {"messages": turns("Hi", "Yes?", "How", "So")}]
STRINGS = [
    {"prompt": "How many", "completion": " apples"},
    {"prompt": "It merges: hel", "completion": "lo world"},
    {"prompt": "Trailing ", "completion": "space<|eos|>"},
]
TURNS = [
    {"prompt": turns("Hi"), "completion": turns("Hello", start=1)},
    {"prompt": turns("Hi", "Yes?", "How"), "completion": turns("So", "Why", "Since", start=1)},
]
WITH_OPTIONS = [
    {**MESSAGES[0], "tools": TOOLS, "chat_template_kwargs": {"mood": "glad"}},
    {**MESSAGES[1], "tools": "[]", "chat_template_kwargs": {"mood": "sad"}},
]
IDS = {"input_ids": [990, 20, 21, 22, 991]}
MASKS = {"assistant_masks": [0, 1, 1, 1, 1], "completion_mask": [0, 0, 0, 1, 1]}
SFT_CASES = {
    "text": (TEXTS, {}),
    "messages": (MESSAGES, {}),
    "replies": (MESSAGES, {"assistant_only_loss": True}),
    "strings": (STRINGS, {}),
    "turns": (TURNS, {}),
    "both masks": (TURNS, {"assistant_only_loss": True}),
    "options": (WITH_OPTIONS, {}),
    "cut": (STRINGS, {"max_length": 8}),
    "a text beside": ([{**STRINGS[0], "text": "Unused"}], {}),
    "ids": ([IDS], {}),
    "labels": ([{**IDS, **MASKS, "labels": [-100, 20, -100, 22, 991]}], {}),
    "masks": ([{**IDS, **MASKS}], {"completion_only_loss": True}),
}
DPO_CASES = {
    "strings": [{"prompt": "It is hel", "chosen": "lo", "rejected": " not"}] * 2,
    "turns": [
        {"prompt": turns("Hi"), "chosen": turns("A", start=1), "rejected": turns("No", start=1)}
    ],
    "implicit strings": [
        {"chosen": "The sky is blue", "rejected": "The sky is green"},
        {"chosen": "The sky is", "rejected": "The sky is not"},
    ],
    "implicit turns": [{"chosen": turns("Hi", "Hello"), "rejected": turns("Hi", "Go away")}],
}


def chatty(adds_bos=True):
    tok = example_tokenizer()
    Workbench(tok).configure(chat_template=TEMPLATE, add_bos=adds_bos)
    Workbench(tok).set_role("pad", "<|pad|>")
    return tok


def faults(report):
    return {fault: rows for fault, rows in report.rows.items() if rows}


@pytest.mark.parametrize("adds_bos", [True, False])
@pytest.mark.parametrize("case", SFT_CASES)
def test_rows_are_read_as_sft_trainer_reads_them(case, adds_bos, tmp_path):
    (rows, options), tok = SFT_CASES[case], chatty(adds_bos)
    trainer, bench = sft(tok, rows, tmp_path, **options), Workbench(tok)
    ours = {name: value for name, value in options.items() if name != "completion_only_loss"}
    expected = sequences(trainer)
    assert shown(bench.scan(rows, **ours)) == shown(bench.scan(trainer)) == expected
    if case != "cut":
        assert sorted(bench.scan(rows, **ours).lengths.elements()) == sorted(
            len(i) for i, _ in expected
        )
        assert (
            faults(bench.scan(rows, **ours))
            == faults(bench.scan(trainer))
            == ({"no_eos": [0]} if case == "a text beside" else {})
        )


@pytest.mark.parametrize("adds_bos", [True, False])
@pytest.mark.parametrize("case", DPO_CASES)
def test_preferences_are_read_as_dpo_trainer_reads_them(case, adds_bos, tmp_path):
    rows, tok = DPO_CASES[case], chatty(adds_bos)
    trainer, bench = dpo(tok, rows, tmp_path), Workbench(tok)
    ours, theirs = bench.scan(rows), bench.scan(trainer)
    assert shown(ours) == shown(theirs) == sequences(trainer)
    assert ours.row(0, "rejected").ids == theirs.row(0, "rejected").ids != ours.row(0).ids


@pytest.mark.parametrize("name", ["mistral-short", "smollm2-short"])
def test_real_tokenizers(name, tmp_path):
    tok = real.load(name)
    for rows in (TEXTS, STRINGS, *([MESSAGES, TURNS] if tok.chat_template else [])):
        expected = sequences(sft(tok, rows, tmp_path))
        assert shown(Workbench(tok).scan(rows)) == expected


@pytest.mark.parametrize("strategy", ["bfd", "wrapped"])
def test_packed_rows(strategy, tmp_path):
    tok, rows = chatty(), [{"text": "Hello world " * (n % 4 + 1)} for n in range(12)]
    rows[5] = {"text": "<|bos|><|bos|>Twice, and some more"}
    trainer = sft(tok, rows, tmp_path, packing=True, max_length=32, packing_strategy=strategy)
    report = Workbench(tok).scan(trainer)
    for at, example in enumerate(trainer.train_dataset):
        batch, row = trainer.data_collator([example]), report.row(at)
        assert (row.ids, row.trained) == (
            batch["input_ids"][0].tolist(),
            (batch["labels"][0] != -100).tolist(),
        )
    [twice] = report.rows["double_bos"]
    assert faults(report) == {"double_bos": [twice]}
    assert "Twice" in report.row(twice).text
    assert ("packed into this row" in str(report.row(0).notes)) == (strategy == "bfd")


def test_a_padding_free_batch(tmp_path):
    tok = chatty()
    trainer = sft(tok, STRINGS, tmp_path, padding_free=True, max_length=None)
    report = Workbench(tok).scan(trainer)
    assert [report.row(at).ids for at in range(3)] == list(trainer.train_dataset["input_ids"])
    one_batch = Workbench(tok).scan(trainer.data_collator(list(trainer.train_dataset)))
    assert (one_batch.total, faults(one_batch)) == (1, {})
    assert "3 sequences are packed into this row." in one_batch.row(0).notes


def test_a_collator_that_masks_eos_as_padding(tmp_path):
    tok = chatty()
    tok.pad_token = tok.eos_token
    collator = transformers.DataCollatorForLanguageModeling(tok, mlm=False)
    models.need_torch()
    rows = [dict(tok(row["text"].removesuffix("<|eos|>") + "<|eos|>")) for row in TEXTS]
    arguments = transformers.TrainingArguments(tmp_path, report_to=[], use_cpu=True)
    trainer = transformers.Trainer(models.llama(len(tok)), arguments, collator, rows)
    report = Workbench(tok).scan(trainer)
    assert faults(report) == {"eos_not_trained": [0, 1, 2]}
    assert "Every row has 'EOS not trained'" in report.notes[0]


def test_an_answer_that_the_trainer_cuts_off_and_its_other_splits(tmp_path):
    tok, rows = chatty(), [STRINGS[0], {"prompt": "Hi", "completion": " apples" * 40}]
    trainer = sft(tok, rows, tmp_path, eval_rows=STRINGS, max_length=20)
    bench = Workbench(tok)
    assert (
        faults(bench.scan(trainer))
        == faults(bench.scan(rows, max_length=20))
        == {"answer_cut": [1]}
    )
    report = bench.scan(trainer, split="eval")
    assert (report.splits, report.scanned) == ({"train": 2, "eval": 3}, 3)


def test_a_streaming_trainer(tmp_path):
    models.need_torch()
    import datasets

    tok, stream = chatty(), datasets.Dataset.from_list(STRINGS).to_iterable_dataset()
    trainer = sft(tok, stream, tmp_path, max_steps=1)
    assert shown(Workbench(tok).scan(trainer)) == shown(Workbench(tok).scan(STRINGS))


def test_a_scan_leaves_training_as_it_would_have_been(tmp_path):
    torch = models.need_torch()

    def trained(scans):
        tok = chatty()
        trainer = sft(tok, STRINGS * 2, tmp_path, max_steps=2, save_strategy="no")
        before = dict(vars(trainer))
        if scans:
            Workbench(tok).scan(trainer).row(1)
            assert vars(trainer) == before
            assert trainer.accelerator._dataloaders == []
        trainer.train()
        return trainer.model.lm_head.weight

    assert torch.equal(trained(scans=True), trained(scans=False))


def test_a_random_collator_keeps_every_seed_and_shows_one_row_alike(stock):
    torch, tok = models.need_torch(), stock("bert")
    masking = transformers.DataCollatorForLanguageModeling(tok, mlm_probability=0.5)

    class Collator:
        def __init__(self):
            self.calls, self.generator = 0, torch.Generator().manual_seed(1)

        def __call__(self, rows):
            self.calls += 1
            random.random(), np.random.rand(), torch.rand(1, generator=self.generator)
            return masking(rows)

    def seeds():
        own = torch.get_rng_state().tolist(), collator.generator.get_state().tolist()
        return random.getstate(), str(np.random.get_state()), own, collator.calls

    rows, collator = [dict(tok("one two three four five six seven eight nine ten"))] * 6, Collator()
    loader = torch.utils.data.DataLoader(rows, 4, shuffle=True, collate_fn=collator)
    before, report = seeds(), Workbench(tok).scan(loader)
    assert report.row(5).ids == report.row(5).ids != rows[0]["input_ids"]
    assert (seeds(), faults(report)) == (before, {})


def test_a_loader_in_order_shows_its_padding_and_leaves_the_tokenizer_alone():
    torch, tok = models.need_torch(), chatty()

    class Collator:
        def __init__(self):
            self.tok = tok

        def __call__(self, texts):
            batch = self.tok(
                texts, padding=True, truncation=True, max_length=64, return_tensors="pt"
            )
            return {**batch, "labels": batch.input_ids}

    texts = ["Hi<|eos|>", "Hello there, world<|eos|>"]
    loader = torch.utils.data.DataLoader(texts, 2, collate_fn=Collator())
    report = Workbench(tok).scan(loader)
    assert tok.backend_tokenizer.truncation is None
    assert report.row(0).ids == next(iter(loader))["input_ids"][0].tolist()
    assert faults(report) == {"padding_trained": [0]}


def test_a_seq2seq_batch_has_an_input_and_a_target(stock):
    torch, tok = models.need_torch(), stock("t5")
    rows = [
        dict(tok(a, text_target=b)) for a, b in (("Good day", "Guten Tag"), ("No", "Nein, danke"))
    ]
    loader = torch.utils.data.DataLoader(
        rows, 2, collate_fn=transformers.DataCollatorForSeq2Seq(tok)
    )
    for data in (rows, loader, next(iter(loader))):
        report = Workbench(tok).scan(data)
        assert (report.row(0, "target").text, faults(report)) == ("Guten Tag</s>", {})


def test_loaders_that_cannot_be_read(bench):
    loader = models.need_torch().utils.data.DataLoader
    ragged = bench.scan(loader([{"input_ids": [1]}, {"input_ids": [1, 2]}], 2))
    assert ragged.counts["unreadable"] == 2
    assert "The collator failed" in ragged.first_error
    with pytest.raises(InputError, match="input_ids or labels; this one has 'text'"):
        bench.scan(loader(TEXTS, 2))
    with pytest.raises(InputError, match="do not apply"):
        bench.scan(loader([IDS]), layout="text")


def test_another_tokenizer_than_the_trainers(stock, tmp_path):
    report = Workbench(stock("gpt2")).scan(sft(chatty(), TEXTS, tmp_path))
    assert "another tokenizer" in report.notes[0]


def test_seq2seq_rows_that_are_padded_to_one_length(stock):
    tok = stock("t5")
    row = dict(tok("Good day", text_target="Guten Tag", padding="max_length", max_length=12))
    assert faults(Workbench(tok).scan([row])) == {"padding_trained": [0]}
    report = Workbench(tok).scan([{**row, "labels": [id_ or -100 for id_ in row["labels"]]}])
    assert (report.row(0, "target").text, faults(report)) == ("Guten Tag</s>", {})


def test_what_else_a_trainers_max_length_takes(tmp_path):
    tok, long = chatty(), {"prompt": "Hi", "completion": " apples" * 40}
    bench = Workbench(tok)
    from_the_left = sft(tok, [long], tmp_path, max_length=16, truncation_mode="keep_end")
    assert faults(bench.scan(from_the_left)) == {"answer_cut": [0]}
    rows = [{"prompt": "apples " * 40, "completion": "Hi"}] * 2 + STRINGS[:1]
    assert "dropped 2 rows" in bench.scan(sft(tok, rows, tmp_path, max_length=16)).notes[0]
    first_turns = len(bench.encode_chat(MESSAGES[1]["messages"][:2]))
    report = bench.scan(sft(tok, MESSAGES[1:], tmp_path, max_length=first_turns))
    assert "Perhaps cut just after a turn: 1 row" in report.notes[0]
