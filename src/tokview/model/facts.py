"""What the checks and `sync_model` know of a model, whether it is loaded or only files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tokview.core.plan import Key
from tokview.core.state import State
from tokview.model.configs import GENERATION, ID_KEY, Configs

STOP_KEY = (GENERATION, "eos_token_id")
Task = Literal["generate", "classify", "embed", "ctc"]
_CLASSIFIES = re.compile(r"Classifi|Reward|QuestionAnswering|MultipleChoice|ForScor")


def listed_ids(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def task_of(architecture: str, *, generates: bool) -> Task:
    if architecture.endswith("ForCTC"):
        return "ctc"
    if _CLASSIFIES.search(architecture):
        return "classify"
    return "generate" if generates else "embed"


@dataclass(frozen=True)
class ModelFacts:
    name: str
    task: Task
    is_loaded: bool
    #: How many tokens it can both read and predict. None if nothing says.
    rows: int | None
    #: Of the input embeddings or the head, whichever has more.
    most_rows: int = 0
    #: Input rows past those, which the architecture has on purpose.
    spare_inputs: int = 0
    #: Ids and names, such as {("generation_config", "eos_token_id"): [2, 5]}.
    values: Mapping[Key, Any] = field(default_factory=dict)
    #: Where generation takes its stop ids from. None if it does not generate this text.
    stop_key: Key | None = None
    #: Where the tensors are not what the config says, in words.
    shape_faults: tuple[str, ...] = ()
    #: For an adapter's files: the stop ids of its base, and the rows that it brings one by one.
    base_stops: tuple[Any, ...] | None = None
    adapter_rows: frozenset[int] = frozenset()
    #: Such as {"image_token": "<image>"}.
    processor_tokens: Mapping[str, str] = field(default_factory=dict)
    #: From each name that a token has had to its present one.
    former_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def stops(self) -> tuple[Any, ...] | None:
        return tuple(listed_ids(self.values[self.stop_key])) if self.stop_key else self.base_stops

    def ids_without_row(self, state: State) -> list[int]:
        if self.rows is None:
            return []
        has_row = self.adapter_rows | self._input_only(self.rows)
        past = range(self.rows, state.exact_span())
        return [id_ for id_ in past if id_ not in has_row and state.token(id_) is not None]

    def _input_only(self, rows: int) -> set[int]:
        """Those of the spare inputs that a config names, or else the first."""
        spare = range(rows, rows + self.spare_inputs)
        ids = (value for (_, name), value in self.values.items() if ID_KEY.fullmatch(name))
        return {id_ for id_ in ids if type(id_) is int and id_ in spare} or set(spare[:1])


def describe(
    name: str,
    task: Task,
    configs: Configs,
    inputs: Mapping[str, int],
    heads: Mapping[str, int],
    *,
    is_loaded: bool,
) -> ModelFacts:
    """`inputs` and `heads` give the rows of each tensor that may have one for every token."""
    size, spare = configs.size, configs.habits.spare_inputs
    others = set(configs.sizes.values()) - {size}
    heads = {} if configs.writes_other_vocabulary else heads
    table, head = _closest(inputs, size), _closest(heads, size)
    if head and head[1] in others and (table is None or head[1] != table[1]):
        head = None
    if table and size is not None and table[1] != size + spare:
        spare = 0
    has_others = table is not None and table[1] - configs.other_rows == size
    table = table and (table[0], table[1] - spare - configs.other_rows * has_others)
    found = dict(filter(None, (table, head)))
    rows = min(found.values(), default=size)
    if rows is not None and type(more := configs.setting("additional_vocab_size")) is int:
        rows += more  # Idefics keeps its last tokens in tensors of their own.
    values = configs.token_values()
    if task == "ctc":  # It reads no tokens, and of its ids it uses only pad, as the blank.
        rows, values = None, {key: id_ for key, id_ in values.items() if key[1] == "pad_token_id"}
    return ModelFacts(
        name,
        task,
        is_loaded,
        rows,
        max(found.values(), default=0),
        spare,
        values,
        STOP_KEY if STOP_KEY in values else None,
        tuple(_shape_faults(found, configs)),
    )


def _closest(tensors: Mapping[str, int], size: int | None) -> tuple[str, int] | None:
    """A model of several parts has tables of other things, under the same names."""
    return min(
        tensors.items(),
        key=lambda tensor: -tensor[1] if size is None else abs(tensor[1] - size),
        default=None,
    )


def _shape_faults(found: Mapping[str, int], configs: Configs) -> Iterator[str]:
    for name, rows in found.items():
        if configs.size_key and rows != configs.size:
            yield f"{'.'.join(configs.size_key)} is {configs.size:,}, but {name} has {rows:,} rows"
