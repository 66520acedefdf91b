"""A row is what the template would write, and what the model will get."""

import json

import numpy as np
import pytest
import transformers

from tests.support import models, real
from tests.support.trainers import sequences, sft
from tokview import Workbench, example_tokenizer
from tokview.templates.markers import UNMISTAKABLE

CHAT = [{"role": "user", "content": "Ping"}, {"role": "assistant", "content": "Pong"}]
SYSTEM = {"role": "system", "content": "Be brief"}


@pytest.fixture
def chatml():
    return real.load("smollm2-short")


def faults(tok, data, model=None, **options):
    report = Workbench(tok, model).scan(data, **options)
    return {fault: rows for fault, rows in report.rows.items() if rows}


def render(tok, chat=CHAT):
    return tok.apply_chat_template(chat, tokenize=False).strip()


def test_the_second_eos_that_sft_trainer_appends(chatml, tmp_path):
    rows = [{"text": render(chatml) + "\n"}, {"text": render(chatml)}]
    trainer = sft(chatml, rows, tmp_path)
    longest = max((ids for ids, _ in sequences(trainer)), key=len)
    assert chatml.decode(longest).endswith("<|im_end|>\n<|im_end|>")
    assert faults(chatml, trainer) == faults(chatml, rows) == {"double_eos": [0]}


SPOILED = {
    "foreign": (lambda text: text.replace("<|im_start|>", "<start_of_turn>"), "wrong_markers"),
    "llama 2": (lambda text: "[INST] Ping [/INST] Pong<|im_end|>", "wrong_markers"),
    "no end": (lambda text: text.replace("Ping<|im_end|>", "Ping"), "wrong_markers"),
    "two ends": (lambda text: text.replace("Ping", "Ping<|im_end|>"), "wrong_markers"),
    "no start": (lambda text: text.replace("<|im_start|>assistant", "assistant"), "wrong_markers"),
    "role": (lambda text: text.replace(">assistant", ">asistant"), "odd_turns"),
    "empty": (lambda text: text.replace("Pong", ""), "odd_turns"),
}


@pytest.mark.parametrize("case", SPOILED)
def test_rendered_rows_are_held_against_the_template(chatml, case):
    spoil, fault = SPOILED[case]
    texts = [render(chatml, CHAT * 2), spoil(render(chatml))]
    assert faults(chatml, [{"text": text} for text in texts]) == {fault: [1]}
    assert faults(chatml, [{"input_ids": chatml(text).input_ids} for text in texts]) == {fault: [1]}


@pytest.mark.parametrize(
    ("messages", "fault"),
    [
        ([CHAT[0], {"role": "gpt", "content": "Pong"}], "odd_turns"),
        ([*CHAT, CHAT[0], {"role": "assistant", "content": " "}], "odd_turns"),
        ([CHAT[0], {"role": "assistant", "content": "Pong<|im_end|>."}], "wrong_markers"),
        ([CHAT[0], {"role": "assistant", "content": "Pong<|eot_id|>"}], "wrong_markers"),
    ],
)
def test_odd_chats(chatml, messages, fault):
    assert faults(chatml, [{"messages": [SYSTEM, *CHAT]}, {"messages": messages}]) == {fault: [1]}


def test_mathematics_and_html_are_no_markers(chatml):
    texts = ["The state <|psi|> has <|x|>", "<s>old price</s> new", "a [b] <c>"]
    assert faults(chatml, [{"text": text} for text in texts]) == {}


def test_a_scan_is_the_same_after_a_check():
    tok = real.load("gpt2-short")
    tok.add_tokens(["<new>"])
    Workbench(tok).check()
    assert faults(tok, [{"text": "a <new>"}]) == {}


def test_a_system_turn_inside_an_answer(chatml):
    templated_alone = {"prompt": render(chatml, CHAT[:1]), "completion": render(chatml, CHAT[1:])}
    assert faults(chatml, [templated_alone]) == {"odd_turns": [0]}
    as_messages = {"prompt": CHAT[:1], "completion": [SYSTEM, CHAT[1]]}
    assert faults(chatml, [as_messages]) == {"odd_turns": [0]}


def test_what_trls_templates_write_has_no_odd_marker():
    models.need_torch()
    for path in sorted(real.package_file("trl", "trl/chat_templates").glob("*.jinja")):
        tok = example_tokenizer()
        tok.chat_template = path.read_text("utf-8")
        tok.add_tokens(UNMISTAKABLE.findall(tok.chat_template), special_tokens=True)
        chats = [CHAT, CHAT * 3, [SYSTEM, *CHAT]]
        report = Workbench(tok).scan([{"messages": chat} for chat in chats])
        readable = [index for index in range(3) if index not in report.rows["unreadable"]]
        rows = [{"input_ids": report.row(index).ids} for index in readable]
        found = faults(tok, rows) if rows else {}
        assert not {"wrong_markers", "odd_turns"} & {*found, *report.first_notes}, path.name


def test_nulls_that_arrow_puts_into_tool_calls(tok):
    import pyarrow

    tok.chat_template = "{{ bos_token }}{{ messages | tojson }}{{ eos_token }}"

    def row(**arguments):
        call = {"type": "function", "function": {"name": "look_up", "arguments": arguments}}
        return {"messages": [CHAT[0], {"role": "assistant", "content": "", "tool_calls": [call]}]}

    rows = [row(colour="red"), row(size=3)]
    table = pyarrow.Table.from_pylist(rows)
    assert faults(tok, [*rows, row(size=None)]) == {}
    exported = json.loads(json.dumps(table.to_pylist()))
    assert faults(tok, table) == faults(tok, exported) == {"filled_nulls": [0, 1]}


def test_answers_that_are_the_same_once_they_are_cut(tok):
    rows = [
        {"prompt": "It is", "chosen": " so, yes", "rejected": end}
        for end in (" so, yes", " so, no")
    ]
    assert faults(tok, rows) == {"same_answers": [0]}
    assert faults(tok, rows, max_length=4)["same_answers"] == [0, 1]


def test_only_runs_at_the_ends_are_padding(chatml):
    ids = np.array([chatml(render(chatml, CHAT * 2)).input_ids])
    batch = {"input_ids": ids, "attention_mask": (ids != chatml.pad_token_id) * 1, "labels": ids}
    assert faults(chatml, batch) == {"hidden_tokens": [0]}


def test_nothing_predicts_the_first_token(tok):
    row = {"input_ids": [990, 20, 991], "labels": [990, -100, -100]}
    assert faults(tok, [row]) == {"nothing_to_train": [0]}


def test_length_and_ids_against_the_model(tok):
    model = models.llama(1000, max_position_embeddings=8)
    rows = [{"text": "Hi"}, {"text": "Hello " * 9}, {"text": "<|reserved_19|>"}]
    assert faults(tok, rows, model) == {"too_long": [1], "unknown": [2]}
    assert "too_long" not in faults(tok, rows, model, max_length=8)


def test_labels_that_start_as_the_decoder_does():
    tok = real.load("whisper-short")
    labels = np.array([tok("Hello").input_ids])
    assert tok.convert_ids_to_tokens(int(labels[0, 0])) == "<|startoftranscript|>"
    features = {"input_features": np.zeros((1, 2, 2))}
    assert faults(tok, features | {"labels": labels}) == {"double_bos": [0]}
    assert faults(tok, features | {"labels": labels[:, 1:]}) == {}
    assert faults(tok, [{"input_features": [[0.0]], "labels": labels[0].tolist()}]) == {}


def test_ctc_labels_and_an_embedders_texts_need_no_eos(tok):
    ctc = real.load("wav2vec2")
    assert faults(ctc, [{"input_values": [0.0], "labels": ctc("A CAT").input_ids}]) == {}
    embedder = transformers.LlamaModel(models.llama(1014).config)
    assert faults(tok, ["Hello"], embedder) == {}
    assert Workbench(tok, embedder).scan([{"text": "Hello"}]).layout == "plain"


def test_placeholders_against_images_and_the_loss(tok):
    processor, model = models.llava(tok)
    image = np.zeros((8, 8, 3), np.uint8)
    batch = dict(processor(text=["<image>Hi<|eos|>"] * 2, images=[image] * 2, return_tensors="pt"))
    ids = batch["input_ids"]
    placeholder = model.config.image_token_index
    assert faults(processor, batch | {"labels": ids}) == {"placeholder_trained": [0, 1]}
    batch["labels"] = ids.masked_fill(ids == placeholder, -100)
    assert faults(processor, batch, model) == {}
    ids[1, 2] = 20
    with pytest.raises(ValueError, match="tokens"):
        model(**batch)
    assert faults(processor, batch, model) == {"images_mismatch": [1]}


def test_split_packing_shows_a_missing_eos_and_blames_no_split(chatml, tmp_path):
    options = {"packing": True, "packing_strategy": "bfd_split", "max_length": 48}
    rows = [{"messages": [CHAT[0], {"role": "assistant", "content": "Pong " * 40}]}] * 2
    assert faults(chatml, sft(chatml, rows, tmp_path, **options)) == {}
    chatml.chat_template = "{% for m in messages %}{{ m.content }}{% endfor %}"
    assert "no_eos" in faults(chatml, sft(chatml, [{"messages": CHAT}] * 4, tmp_path, **options))


def test_a_users_own_split_drops_no_row(tok, tmp_path):
    models.need_torch()
    import datasets

    whole = datasets.Dataset.from_list([{"input_ids": [990, 5, 991], "labels": [990, 5, 991]}] * 8)
    trainer = sft(tok, whole.select([0, 5, 2]), tmp_path, max_length=None)
    assert "dropped" not in repr(Workbench(tok).scan(trainer))


def test_a_prompt_beside_messages(chatml):
    assert "KeyError" in repr(Workbench(chatml).scan([{"prompt": "Ping", "messages": CHAT}]))
