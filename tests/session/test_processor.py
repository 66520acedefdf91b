import shutil

import pytest
from transformers import (
    CLIPImageProcessor,
    Idefics2ImageProcessor,
    LlavaProcessor,
)
from transformers.models.idefics2.processing_idefics2 import Idefics2Processor

from tests.support.oracle import refused
from tokview import Workbench, example_tokenizer
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER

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
    bench.save(tmp_path)
    loaded = LlavaProcessor.from_pretrained(tmp_path)
    assert (loaded.image_token, chat_ids(loaded)) == ("<picture>", ids)

    assert "tok must be the processor" in bench.to_code()

    bench.undo()
    assert (processor.image_token, processor.chat_template) == ("<image>", template)
    bench.redo()
    assert (processor.image_token, chat_ids(processor)) == ("<picture>", ids)


def test_undo_follows_into_a_template_that_the_user_set_since(processor):
    bench = Workbench(processor)
    bench.rename("<image>", "<picture>")
    processor.chat_template = "mine <picture>"
    bench.undo()
    assert (processor.image_token, processor.chat_template) == ("<image>", "mine <image>")


def test_a_processor_template_that_cannot_follow_refuses_the_rename(processor):
    processor.chat_template = "{{ '<' + 'image>' }}"
    bench = Workbench(processor)
    with refused(processor.tokenizer, "would not follow the rename"):
        bench.rename("<image>", "<picture>")
    assert processor.image_token == "<image>"


def test_a_name_that_the_processor_spells_out_needs_force(tok):
    processor = Idefics2Processor(Idefics2ImageProcessor(), tok)
    bench = Workbench(processor)
    with refused(tok, "Idefics2Processor spells out '<fake_token_around_image>'"):
        bench.rename("<fake_token_around_image>", "<a>")


def test_a_token_that_the_processor_uses_is_not_removed_or_claimed(tok, processor):
    bench = Workbench(processor)
    with refused(tok, "processor's image_token and chat_template.*force=True"):
        bench.remove("<image>")
    processor.image_token = "<|reserved_0|>"
    with refused(tok, "next free slot.*processor's image_token"):
        bench.claim("<tool>")


def test_a_shared_template_is_edited_for_both(tok, processor, tmp_path):
    before = processor.chat_template = tok.chat_template
    bench = Workbench(processor)
    bench.configure(chat_template="new")
    processor.save_pretrained(tmp_path)
    assert LlavaProcessor.from_pretrained(tmp_path).chat_template == "new"
    bench.undo()
    assert processor.chat_template == before


def test_a_role_that_the_processor_has_copied_warns(processor):
    bench = Workbench(processor)
    bench.set_role("image_token", "<image>")
    with pytest.warns(UserWarning, match="processor keeps its own image_token"):
        bench.set_role("image_token", "<|reserved_0|>")


@pytest.mark.skipif(
    not READS_TEMPLATE_FOLDER, reason="before 4.52 a processor has a file of its own"
)
@pytest.mark.parametrize("own", [None, "text only"])
def test_a_save_does_not_replace_the_processors_template(tok, processor, own, tmp_path):
    tok.chat_template = own
    processor.save_pretrained(tmp_path)
    notes = Workbench(example_tokenizer()).save(shutil.copytree(tmp_path, tmp_path / "copy")).notes
    assert any("processor in this folder also reads" in note for note in notes)
    bench = Workbench(processor)
    bench.save(tmp_path)
    loaded = LlavaProcessor.from_pretrained(tmp_path)
    assert (loaded.chat_template, loaded.tokenizer.chat_template) == (processor.chat_template, own)
    bench.configure(chat_template=processor.chat_template)
    bench.save(tmp_path)
    assert chat_ids(LlavaProcessor.from_pretrained(tmp_path)) == chat_ids(processor)
