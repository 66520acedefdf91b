"""Runs a trainer's or a DataLoader's collator, and leaves both as they were."""

import copy
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class Loader(NamedTuple):
    """What a scan needs of a DataLoader."""

    dataset: Any
    collate: Callable[..., Any]
    #: None where each item of the dataset is a batch already.
    batch_size: int | None
    is_stream: bool
    #: Whether its batches are the rows in their order, and so can be known.
    is_in_order: bool


def read_loader(loader: Any) -> Loader:
    """Reads the parts of a torch DataLoader."""
    from torch.utils.data import IterableDataset, SequentialSampler

    batch_sampler = loader.batch_sampler
    batch_size = loader.batch_size or None
    if batch_size is None and batch_sampler is not None:
        batch_size = getattr(batch_sampler, "batch_size", None) or 1
    is_stream = isinstance(loader.dataset, IterableDataset)
    is_sequential = isinstance(getattr(batch_sampler, "sampler", None), SequentialSampler)
    return Loader(
        dataset=loader.dataset,
        collate=loader.collate_fn,
        batch_size=batch_size,
        is_stream=is_stream,
        is_in_order=is_stream or is_sequential,
    )


class _Unprepared:
    """An accelerator that prepares no loader. A real one keeps each, also in checkpoints."""

    def __init__(self, accelerator: Any) -> None:
        self._accelerator = accelerator

    def prepare(self, loader: Any, **_options: Any) -> Any:
        return loader

    prepare_data_loader = prepare

    def __getattr__(self, name: str) -> Any:
        return getattr(self._accelerator, name)


def get_datasets(trainer: Any) -> dict[str, Any]:
    """Gives a trainer's datasets, under names such as "train" and "eval"."""
    datasets = {"train": trainer.train_dataset}
    if isinstance(trainer.eval_dataset, dict):  # A DatasetDict is a dict too.
        for name, dataset in trainer.eval_dataset.items():
            datasets[f"eval {name}"] = dataset
    else:
        datasets["eval"] = trainer.eval_dataset
    return {name: dataset for name, dataset in datasets.items() if dataset is not None}


def build_loader(trainer: Any, split: str) -> Loader:
    """Builds a split's loader with the trainer's own method, so that a subclass has its say."""
    twin = copy.copy(trainer)
    twin.accelerator = _Unprepared(trainer.accelerator)
    twin._eval_dataloaders = {}
    # Rows are shown in their order, and a sampler that groups by length would read them all.
    twin._get_train_sampler = twin._get_eval_sampler = lambda *_arguments: None
    with isolate_randomness(0):
        if split == "train":
            loader = twin.get_train_dataloader()
        else:
            loader = twin.get_eval_dataloader(get_datasets(trainer)[split])
    return read_loader(loader)._replace(is_in_order=False)


@contextmanager
def isolate_randomness(seed: int) -> Iterator[None]:
    """Seeds the global generators for a block, and then puts them back.

    So a collator that masks at random shows a row as it was counted.
    """
    import torch

    python_state = random.getstate()
    numpy_state = np.random.get_state()
    torch_state = torch.get_rng_state()
    try:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        torch.set_rng_state(torch_state)


def make_private_copy(holder: Any, stand_ins: Mapping[int, Any]) -> Any:
    """Copies a collator or a stream with its counters and generators, and shares what is large.

    `stand_ins` replace objects by their `id`: a call of a tokenizer rewrites its truncation.
    """
    import torch

    if id(holder) in stand_ins:
        return stand_ins[id(holder)]
    if isinstance(holder, list | dict | set):
        return copy.copy(holder)
    if isinstance(holder, _GENERATORS):
        return copy.deepcopy(holder)
    if isinstance(holder, torch.Generator):
        return torch.Generator(holder.device).set_state(holder.get_state())
    may_have_state = callable(holder) or isinstance(holder, torch.utils.data.IterableDataset)
    is_large = isinstance(holder, torch.nn.Module) or hasattr(holder, "added_tokens_decoder")
    is_plain_instance = hasattr(holder, "__dict__") and not hasattr(holder, "__name__")
    if not may_have_state or is_large or not is_plain_instance:
        return holder
    twin = copy.copy(holder)
    known = {**stand_ins, id(holder): twin}
    vars(twin).update(
        {name: make_private_copy(value, known) for name, value in vars(holder).items()}
    )
    return twin
