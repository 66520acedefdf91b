import pytest
from transformers import CLIPImageProcessor, LlavaProcessor

from tests.support.oracle import refused
from tokview import Workbench

CHAT = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def processor(tok):
    tok.add_tokens(["<image>"], special_tokens=True)
    template = "{% for m in messages %}<image>{{ m.role }}<|eos|>{% endfor %}"
    return LlavaProcessor(CLIPImageProcessor(), tok, chat_template=template, image_token="<image>")


def chat_ids(processor):
    return processor.tokenizer(processor.apply_chat_template(CHAT, tokenize=False)).input_ids


def test_a_rename_reaches_the_processor_and_its_saved_files(processor, tmp_path):
    bench, ids, template = Workbench(processor), chat_ids(processor), processor.chat_template
    bench.rename("<image>", "<picture>")
    assert (processor.image_token, chat_ids(processor)) == ("<picture>", ids)
    assert "also in the processor's" in bench.history[-1].description
    assert any("processor.save_pretrained" in note for note in bench.save(tmp_path).notes)
    processor.save_pretrained(tmp_path)
    loaded = LlavaProcessor.from_pretrained(tmp_path)
    assert (loaded.image_token, chat_ids(loaded)) == ("<picture>", ids)

    bench.undo()
    assert (processor.image_token, processor.chat_template) == ("<image>", template)
    bench.redo()
    assert (processor.image_token, chat_ids(processor)) == ("<picture>", ids)


def test_undo_keeps_a_template_that_the_user_set_since(processor):
    bench = Workbench(processor)
    bench.rename("<image>", "<picture>")
    processor.chat_template = "mine"
    bench.undo()
    assert (processor.image_token, processor.chat_template) == ("<image>", "mine")


def test_a_processor_template_that_cannot_follow_refuses_the_rename(processor):
    processor.chat_template = "{{ '<' + 'image>' }}"
    bench = Workbench(processor)
    with refused(processor.tokenizer, "would not follow the rename"):
        bench.rename("<image>", "<picture>")
    assert processor.image_token == "<image>"
