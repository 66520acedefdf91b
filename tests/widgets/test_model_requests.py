import threading

import pytest

from tests.model.test_architectures import build
from tests.support import models
from tests.support.requests import TEXT, follow, result, start
from tokview import DatasetView, Workbench

HELLO = {**TEXT, "text": "Hello there"}


@pytest.fixture
def bench(tok):
    return Workbench(tok, models.llama(len(tok)))


def list_losses(scored):
    return [token["loss"] and token["loss"]["nats"] for token in scored["trace"]["tokens"]]


@pytest.mark.parametrize("fused", [False, True])
def test_a_score_is_not_reused_after_training(widget, bench, fused):
    torch = models.need_torch()
    first = result(widget, "score", text=HELLO, start=0)
    assert not widget.note_weights()
    bench.model(torch.tensor([[5, 6]])).logits.sum().backward()
    torch.optim.Adam(bench.model.parameters(), 0.1, fused=fused).step()
    assert widget.note_weights()
    second = result(widget, "score", text=HELLO, start=0)
    assert list_losses(first) != list_losses(second) == bench.score(HELLO["text"]).loss


def test_a_row_set_by_hand_and_an_adapters_switch_outdate_results(tok):
    models.need_torch()
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(models.llama(len(tok)), LoraConfig(target_modules=["v_proj"]))
    bench = Workbench(tok, model)
    stamps = [bench.weights_stamp]
    model.lm_head.weight.data[5] = 1
    stamps.append(bench.weights_stamp)
    model.base_model.disable_adapter_layers()
    assert len({*stamps, bench.weights_stamp}) == 3


def test_a_loss_that_is_not_finite_reaches_the_browser(widget, bench):
    bench.model.lm_head.weight.data[0] = float("nan")
    scored = result(widget, "score", text=HELLO, start=0)
    assert (scored["mean_loss"], set(list_losses(scored))) == (None, {None})


def test_a_cell_stops_a_run_and_gets_the_model_back(widget, bench):
    pause = threading.Event()
    bench.model.train().register_forward_hook(lambda *_: pause.wait(0.1) or None)
    running = start(widget, "reply", text=HELLO)
    widget.make_way_for_cell()
    assert all(module.training for module in bench.model.modules())
    assert follow(widget, running)["error"]["message"] == "Stopped."


def test_an_encoder_decoders_target_is_scored_behind_its_input(tok):
    model = build("BartForConditionalGeneration", len(tok))
    row = {"input_ids": tok.encode("Hello there"), "labels": [*tok.encode("Hi"), 991]}
    view = DatasetView(tok, [row], model, layout="seq2seq")
    options = result(view._state, "dataset_info", options=None)["options"]
    scored = result(
        view._state, "score", row={"options": options, "index": 0, "part": "target"}, start=0
    )
    batch = {name: models.need_torch().tensor([ids]) for name, ids in row.items()}
    assert scored["mean_loss"] == pytest.approx(model(**batch).loss.item())
    view.close()
