"""Runs a loaded model, and leaves it as it was.

Other rows stand in for the model's own through hooks, so no weight is written or copied.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import InputError
from tokview.model.facts import ModelFacts, as_id_list
from tokview.model.live.inspection import (
    explain_unreadable,
    get_core,
    read_configs,
    read_model_facts,
)

#: The logits of a long text are computed in slices of so many values.
_SLICE_VALUES = 1 << 25
_POSITION_SETTINGS = ("max_position_embeddings", "n_positions", "max_seq_len")
_ADAPTER_SWITCHES = ("_active_adapter", "_disable_adapters")
#: Two runs at once would take each other's mode for the model's own.
_TURN = threading.RLock()


class StandIn(NamedTuple):
    """Values that a run takes for some rows of one of the model's tensors."""

    tensor: Any
    ids: Sequence[int]
    values: Any


class Prediction(NamedTuple):
    """What the model made of each token that it predicts."""

    losses: list[float]
    #: For each, the likeliest ids with their probabilities.
    likeliest: list[list[tuple[int, float]]]


@dataclass(frozen=True)
class Runner:
    """A model as it is, or as it would be with other rows."""

    model: Any
    stand_ins: Sequence[StandIn] = ()
    #: Only so many rows count, as before the model grew. None for all.
    size: int | None = None

    @cached_property
    def facts(self) -> ModelFacts:
        return read_model_facts(self.model)

    @property
    def rows(self) -> int:
        """How many ids it can read and predict."""
        return self.size or self.facts.rows or 0

    @property
    def is_encoder_decoder(self) -> bool:
        return bool(getattr(self.model.config, "is_encoder_decoder", False))

    @property
    def reads_text(self) -> bool:
        """Whether a text's ids are all that it needs."""
        core = get_core(self.model)
        reads_ids = getattr(core, "main_input_name", None) == "input_ids"
        return reads_ids and not type(core).__name__.endswith("ForMultipleChoice")

    @cached_property
    def positions(self) -> int | None:
        """The most tokens that it reads at once, if its config says."""
        configs = read_configs(self.model)
        for name in _POSITION_SETTINGS:
            most = configs.get_setting(name)
            if type(most) is int and most > 0:
                return most - 2 if configs.habits.counts_from_pad else most
        return None

    @property
    def stop_ids(self) -> list[Any]:
        return as_id_list(self.model.generation_config.eos_token_id)

    @property
    def forces_an_ending(self) -> bool:
        """Whether generation writes eos as its last allowed token, whatever the model says."""
        return self.model.generation_config.forced_eos_token_id is not None

    def predict(self, ids: list[int], source: list[int] | None, most: int) -> Prediction:
        """Predicts each token but the first, or with a `source` for the encoder, each token."""
        import torch

        prediction = Prediction([], [])
        with torch.no_grad():
            for logits, labels in self._compute_logits([ids], source):
                chances = logits.log_softmax(-1)
                prediction.losses.extend((-chances.gather(1, labels[:, None])[:, 0]).tolist())
                top = chances.topk(min(most, chances.shape[1]))
                for top_ids, shares in zip(
                    top.indices.tolist(), top.values.exp().tolist(), strict=True
                ):
                    prediction.likeliest.append(list(zip(top_ids, shares, strict=True)))
        return prediction

    def compute_losses(self, sequences: Sequence[list[int]]) -> Any:
        """Gives the nats of all tokens but each sequence's first, in order, as a tensor."""
        import torch

        cross_entropy = partial(torch.nn.functional.cross_entropy, reduction="none")
        return torch.cat([cross_entropy(*part) for part in self._compute_logits(sequences, None)])

    def measure_loss(self, sequences: Sequence[list[int]]) -> float:
        """Gives the sum of `compute_losses`."""
        import torch

        with torch.no_grad():
            return float(self.compute_losses(sequences).sum())

    def embed(self, sequences: Sequence[list[int]]) -> list[list[float]]:
        """Gives the mean of the encoder's last states for each sequence."""
        import torch

        core = get_core(self.model)
        encoder = core.get_encoder() if self.is_encoder_decoder else core.base_model
        inputs = self._pad(sequences)
        with torch.no_grad(), self._borrow():
            states = encoder(**inputs, return_dict=True).last_hidden_state.float()
        mask = inputs["attention_mask"].to(states.device)[..., None]
        return list(((states * mask).sum(1) / mask.sum(1)).tolist())

    def are_outputs_finite(self, batch: Mapping[str, list[list[int]]]) -> bool:
        """Runs the model on a tokenizer's output with all its keys, and looks at the result."""
        import torch

        inputs = {name: torch.tensor(rows, device=self._device) for name, rows in batch.items()}
        with torch.no_grad():
            if self.is_encoder_decoder and self.facts.task != "classify":
                inputs["decoder_input_ids"] = inputs["input_ids"]
            with self._borrow():
                output = self.model(**inputs, return_dict=True)[0]
        # A model may rule some tokens out with minus infinity.
        return bool(output.amax(-1).isfinite().all())

    def generate(
        self,
        batch: Mapping[str, list[list[int]]],
        most: int,
        tokenizer: Any,
        report: Callable[[int], object],
    ) -> list[int]:
        """Gives the ids that greedy generation writes after one sequence. `report` gets a count."""
        import torch

        inputs = {name: torch.tensor(rows, device=self._device) for name, rows in batch.items()}
        start = 1 if self.is_encoder_decoder else inputs["input_ids"].shape[1]

        def report_and_go_on(ids: Any, *_: Any, **__: Any) -> Any:
            report(ids.shape[1] - start)
            return ids.new_zeros(len(ids), dtype=torch.bool)

        with self._borrow():
            written = self.model.generate(
                **inputs,
                max_new_tokens=most,
                do_sample=False,
                num_beams=1,
                num_return_sequences=1,
                return_dict_in_generate=False,
                cache_implementation=None,  # The model would keep a static one.
                tokenizer=tokenizer,  # For the config's stop strings.
                stopping_criteria=[report_and_go_on],
            )
        return list(written[0, start:].tolist())

    def _compute_logits(
        self, sequences: Sequence[list[int]], source: list[int] | None
    ) -> Iterator[tuple[Any, Any]]:
        """Yields float32 logits with the ids that they predict, a slice at a time.

        The model runs once, and its head gets only the first slice of the states. Each further
        slice is given to the head in a run on one token. So whatever the model does after its head,
        such as capping the logits, is done to all of them.
        """
        inputs, labels, is_wanted = self._prepare(sequences, source)
        step = max(1, _SLICE_VALUES // self.rows)
        states = []

        def take_first_slice(given: Any) -> Any:
            states.append(given[:, -is_wanted.shape[1] :][is_wanted.to(given.device)])
            return states[0][None, :step]

        logits = self._run_head_on(inputs, take_first_slice)
        if not states:  # It does not call its head as a module.
            logits = logits[is_wanted.to(logits.device)][None]
        labels = labels[is_wanted].to(logits.device)
        done = logits.shape[1]
        yield logits[0, :, : self.size].float(), labels[:done]
        one_token = {name: values[:1, :1] for name, values in inputs.items()}
        for start in range(done, len(labels), step):
            part = states[0][None, start : start + step]
            logits = self._run_head_on(one_token, lambda _, part=part: part)
            yield logits[0, :, : self.size].float(), labels[start : start + step]

    def _prepare(
        self, sequences: Sequence[list[int]], source: list[int] | None
    ) -> tuple[dict[str, Any], Any, Any]:
        """Gives the model's inputs, the id that each position predicts, and which ones count."""
        if source is None:
            inputs = self._pad([ids[:-1] for ids in sequences])
            labels = self._pad([ids[1:] for ids in sequences])["input_ids"]
            return inputs, labels, inputs["attention_mask"].bool()
        targets = self._pad(sequences)
        labels = targets["input_ids"]
        with failing_as(InputError, f"{self.facts.name} could not start its decoder"):
            shifted = _shift_for_decoder(get_core(self.model), labels)
        inputs = {**self._pad([source]), "decoder_input_ids": shifted}
        return inputs, labels, targets["attention_mask"].bool()

    def _run_head_on(self, inputs: Mapping[str, Any], choose_states: Callable[..., Any]) -> Any:
        """Runs the model with other states for its head, and gives the logits."""
        head = self.model.get_output_embeddings()
        with ExitStack() as hooks:
            if head is not None:
                hook = _in_this_thread(lambda _, given: (choose_states(given[0]), *given[1:]))
                hooks.enter_context(_TURN)
                hooks.enter_context(head.register_forward_pre_hook(hook))
            with self._borrow():
                return self.model(**inputs, use_cache=False, return_dict=True).logits

    def _pad(self, sequences: Sequence[list[int]]) -> dict[str, Any]:
        import torch

        length = max(map(len, sequences))
        ids = [ids + ids[-1:] * (length - len(ids)) for ids in sequences]
        mask = [[1] * len(ids) + [0] * (length - len(ids)) for ids in sequences]
        return {
            "input_ids": torch.tensor(ids, device=self._device),
            "attention_mask": torch.tensor(mask, device=self._device),
        }

    @property
    def _device(self) -> Any:
        """Where its inputs go. A model with offloaded weights fetches them from the CPU."""
        weight = next(self.model.get_input_embeddings().parameters())
        return "cpu" if weight.is_meta else weight.device

    @contextmanager
    def _borrow(self) -> Iterator[None]:
        """Sets the model up for one call of it, and puts back its mode and the random seed."""
        import torch

        with _TURN, torch.random.fork_rng(devices=[]), ExitStack() as undo:
            for module in self.model.modules():
                if module.training:
                    undo.callback(setattr, module, "training", True)
                    module.training = False
                for stand_in in self.stand_ins:
                    if hook := _choose_hook(module, stand_in):
                        undo.enter_context(module.register_forward_hook(_in_this_thread(hook)))
            with failing_as(InputError, f"{self.facts.name} failed"), silence_library():
                yield


def _shift_for_decoder(core: Any, labels: Any) -> Any:
    """Gives what the decoder reads while it predicts these labels, as in training."""
    if hasattr(core, "prepare_decoder_input_ids_from_labels"):
        return core.prepare_decoder_input_ids_from_labels(labels)
    shifted = labels.roll(1, 1)
    start = getattr(core.config, "decoder_start_token_id", None)
    shifted[:, 0] = core.generation_config.bos_token_id if start is None else start
    return shifted


def _in_this_thread(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps a hook from acting on a call that the user makes in another thread."""
    thread = threading.get_ident()
    return lambda *given: hook(*given) if threading.get_ident() == thread else None


def _choose_hook(module: Any, stand_in: StandIn) -> Callable[..., Any] | None:
    """Gives the hook by which a module uses a stand-in, if it is for that module's weight."""
    if module._parameters.get("weight") is not stand_in.tensor:
        return None
    return partial(_look_up_in if hasattr(module, "num_embeddings") else _predict_with, stand_in)


def _look_up_in(stand_in: StandIn, layer: Any, given: tuple[Any, ...], output: Any) -> Any:
    import torch

    places = torch.full((len(stand_in.tensor),), -1, device=output.device)
    places[list(stand_in.ids)] = torch.arange(len(stand_in.ids), device=output.device)
    place = places[given[0]]
    rows = stand_in.values.to(output.device)[place].to(output.dtype)
    scale = getattr(layer, "embed_scale", 1)
    return torch.where((place >= 0)[..., None], (rows * scale).to(output.dtype), output)


def _predict_with(stand_in: StandIn, head: Any, given: tuple[Any, ...], output: Any) -> Any:
    ids = list(stand_in.ids)
    rows = stand_in.values.to(output.device, stand_in.tensor.dtype)
    logits = given[0].to(output.device) @ rows.T
    if getattr(head, "bias", None) is not None:
        logits = logits + head.bias[ids]
    output[..., ids] = logits
    return output


def take_weights_stamp(model: Any) -> int:
    """Gives a number that differs once the model has been trained, or given other weights."""
    marks: list[object] = []
    for weight in model.parameters():
        marks += [id(weight), 0 if weight.is_inference() else weight._version]
        # A write through `.data` is not counted, so one value of each row is looked at too.
        if weight.numel() and not explain_unreadable(weight):
            values = weight.detach()[..., -1] if weight.ndim > 1 else weight.detach()
            marks.append(repr(values.float().sum().item()))
    for module in model.modules():
        marks += [repr(vars(module)[name]) for name in _ADAPTER_SWITCHES if name in vars(module)]
    return hash(tuple(marks))
