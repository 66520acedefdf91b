"""A colleague who loads a saved folder learns which rows were only started."""

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support import kinds, models, texts
from tokview import Workbench

GERMAN = texts.invented(texts.LATIN, 300)


def learn(bench, folder):
    ids = bench.extend(GERMAN, 40)
    bench.sync_model()
    bench.save(folder, with_model=True)
    return set(ids)


def merge(bench, folder):
    ids = bench.merge_vocabulary(kinds.unigram(), 40)
    bench.sync_model()
    bench.save(folder, with_model=True)
    return set(ids)


def transplant(bench, folder):
    other = kinds.unigram()
    moved = bench.transplant(other)
    moved.save(folder)
    return set(range(len(other))).difference(moved.id_map.values())


def reopen(folder, dtype="auto"):
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
    return Workbench(AutoTokenizer.from_pretrained(folder), model)


def rows_to_train(bench):
    indexes = bench.peft_options(whole=False).get("trainable_token_indices", {})
    return {id_ for ids in indexes.values() for id_ in ids}


@pytest.mark.parametrize("surgery", [learn, merge, transplant])
def test_started_rows_are_known_until_they_are_trained(tok, tmp_path, surgery):
    torch = models.need_torch()
    from peft import LoraConfig, get_peft_model

    started = surgery(Workbench(tok, models.llama(len(tok))), tmp_path)
    assert len(started) >= 40
    bench = reopen(tmp_path)
    assert rows_to_train(bench) == started
    assert started <= set(Workbench(tmp_path).untrained().id)

    lora = get_peft_model(reopen(tmp_path).model, LoraConfig(target_modules=["q_proj"]))
    codes = [
        found.code for found in Workbench(AutoTokenizer.from_pretrained(tmp_path), lora).check()
    ]
    assert "rows-frozen" in codes

    unseen = min(started)
    batch = torch.tensor([sorted(started - {unseen})])
    bench.model(batch).logits.sum().backward()
    torch.optim.Adam(bench.model.parameters(), 1e-3).step()
    # The row of the pad token gets no gradient.
    assert rows_to_train(bench) == {unseen, bench.model.config.pad_token_id} & started


@pytest.mark.parametrize(
    ("saved", "loaded"), [("float32", "bfloat16"), ("bfloat16", "float32"), ("bfloat16", "float16")]
)
def test_they_are_known_in_another_precision(tok, tmp_path, saved, loaded):
    model = models.llama(len(tok)).to(getattr(models.need_torch(), saved))
    started = learn(Workbench(tok, model), tmp_path)
    assert rows_to_train(reopen(tmp_path, loaded)) == started
