"""One map of rows gives the same tensors in place and in a copy."""

import pytest

from tests.support import models
from tokview import EditError, Workbench, example_tokenizer
from tokview.core.plan import ModelPlan
from tokview.core.row_map import INPUT_EMBEDDINGS, Mix, RowMap
from tokview.core.writes import commit_all
from tokview.model.live.copying import copy_model
from tokview.model.live.patching import plan_target

ONES, TWOS = [1.0] * 16, [2.0] * 16


def tables(model):
    layers = (model.get_input_embeddings(), model.get_output_embeddings())
    return [layer.weight.detach().clone() for layer in layers]


def apply(target):
    writes, way_back = target.prepare()
    commit_all(iter(writes))
    return way_back


@pytest.mark.parametrize("size", [50, 53])
def test_rows_are_copied_mixed_and_given_in_each_tensor_of_an_untied_model(size):
    torch = models.need_torch()
    model = models.llama(50, tie_word_embeddings=False)
    before = tables(model)
    row_map = RowMap(
        size,
        mixed={7: Mix([1, 2]), 8: Mix([3, 4])},
        copied={5: 6, 6: 5},
        given={INPUT_EMBEDDINGS: {8: ONES}, "lm_head.weight": {9: TWOS}},
    )
    wanted = [torch.cat([old, old.mean(0).expand(size - 50, -1)]) for old in before]
    for new, old in zip(wanted, before, strict=True):
        new[[5, 6]] = old[[6, 5]]
        new[7], new[8] = old[[1, 2]].mean(0), old[[3, 4]].mean(0)
    wanted[0][8], wanted[1][9] = torch.tensor(ONES), torch.tensor(TWOS)

    copy = copy_model(model, row_map, {})
    torch.testing.assert_close(tables(copy), wanted)
    torch.testing.assert_close(tables(model), before, rtol=0, atol=0)

    way_back = apply(plan_target(model, ModelPlan({}, row_map)))
    torch.testing.assert_close(tables(model), tables(copy), rtol=0, atol=0)
    assert model.config.vocab_size == copy.config.vocab_size == size
    apply(way_back)
    torch.testing.assert_close(tables(model), before, rtol=0, atol=0)


def test_rows_for_a_tensor_that_the_model_lacks_are_refused():
    with pytest.raises(EditError, match="no tensor head"):
        copy_model(models.llama(50), RowMap(50, given={"head.weight": {1: ONES}}), {})


def test_a_step_that_also_syncs_says_what_it_does_to_the_model(tok):
    base = Workbench(tok, models.llama(len(tok)))
    source = Workbench(example_tokenizer())
    source.add("<new>")
    source.configure(chat_template="{% for m in messages %}<new>{{ m.content }}<|eos|>{% endfor %}")
    base.adopt_template(source)
    assert str(base.history[-1]) == "Adopt the chat template of 'example': set pad_token_id"
