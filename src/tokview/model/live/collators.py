"""Runs a trainer's or a DataLoader's collator, and leaves both as they were."""

import copy
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tokview.model.facts import listed_ids

_STATEFUL = (list, dict, set, random.Random, np.random.Generator, np.random.RandomState)


class Loader(NamedTuple):
    dataset: Any
    collate: Callable[..., Any]
    #: None where each item of the dataset is a batch already.
    batch_size: int | None
    is_stream: bool
    #: Whether its batches are the rows in their order, and so can be known.
    is_in_order: bool


def parts_of(loader: Any) -> Loader:
    from torch.utils.data import IterableDataset, SequentialSampler

    batches = loader.batch_sampler
    size = loader.batch_size or (batches is not None and getattr(batches, "batch_size", 0)) or None
    is_stream = isinstance(loader.dataset, IterableDataset)
    is_sequential = isinstance(getattr(batches, "sampler", None), SequentialSampler)
    return Loader(
        loader.dataset,
        loader.collate_fn,
        size or (None if batches is None else 1),
        is_stream,
        is_stream or is_sequential,
    )


class _Unprepared:
    """An accelerator keeps each loader that it prepares, and saves it in checkpoints."""

    def __init__(self, accelerator: Any) -> None:
        self._accelerator = accelerator

    def prepare(self, loader: Any, **_options: Any) -> Any:
        return loader

    prepare_data_loader = prepare

    def __getattr__(self, name: str) -> Any:
        return getattr(self._accelerator, name)


def datasets_of(trainer: Any) -> dict[str, Any]:
    evals = trainer.eval_dataset
    # A DatasetDict is a dict too.
    named = (
        {f"eval {k}": v for k, v in evals.items()} if isinstance(evals, dict) else {"eval": evals}
    )
    found: Mapping[str, Any] = {"train": trainer.train_dataset, **named}
    return {name: dataset for name, dataset in found.items() if dataset is not None}


def stops_of(trainer: Any) -> Sequence[Any]:
    config = getattr(trainer.model, "generation_config", None)
    return listed_ids(getattr(config, "eos_token_id", None))


def loader_of(trainer: Any, split: str) -> Loader:
    """Its own method builds it, so that a subclass has its say."""
    twin = copy.copy(trainer)
    twin.accelerator, twin._eval_dataloaders = _Unprepared(trainer.accelerator), {}
    # Rows are shown in their order, and a sampler that groups by length would read them all.
    twin._get_train_sampler = twin._get_eval_sampler = lambda *_arguments: None
    with own_randomness(0):
        if split == "train":
            loader = twin.get_train_dataloader()
        else:
            loader = twin.get_eval_dataloader(datasets_of(trainer)[split])
    return parts_of(loader)._replace(is_in_order=False)


@contextmanager
def own_randomness(seed: int) -> Iterator[None]:
    """Seeded, so that a collator that masks at random shows a row as it was counted."""
    import torch

    before = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
        torch.set_rng_state(before[2])


def private_copy(holder: Any, stand_ins: Mapping[int, Any]) -> Any:
    """A collator or a stream with its own counters and generators, sharing all that is large.

    `stand_ins` replace objects by their `id`: a call of a tokenizer rewrites its truncation.
    """
    import torch

    if id(holder) in stand_ins:
        return stand_ins[id(holder)]
    if isinstance(holder, _STATEFUL):
        return copy.copy(holder) if isinstance(holder, list | dict | set) else copy.deepcopy(holder)
    if isinstance(holder, torch.Generator):
        return torch.Generator(holder.device).set_state(holder.get_state())
    is_ours = callable(holder) or isinstance(holder, torch.utils.data.IterableDataset)
    is_shared = isinstance(holder, torch.nn.Module) or hasattr(holder, "added_tokens_decoder")
    if not is_ours or is_shared or hasattr(holder, "__name__") or not hasattr(holder, "__dict__"):
        return holder
    twin = copy.copy(holder)
    known = {**stand_ins, id(holder): twin}
    vars(twin).update({name: private_copy(value, known) for name, value in vars(holder).items()})
    return twin
