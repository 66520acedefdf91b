"""What the checks and `sync_model` know of a model, whether it is loaded or only files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokview.core.plan import Key
from tokview.core.state import State
from tokview.model.configs import GENERATION, ID_KEY, Configs
from tokview.model.task import Task

STOP_KEY = (GENERATION, "eos_token_id")
NO_MODEL = "No model is attached. Pass a model, its folder or its hub name as model=."


def as_id_list(value: Any) -> list[Any]:
    """Gives a config's value as a list, whether it is one id, several or None."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


@dataclass(frozen=True)
class ModelFacts:
    """A model's rows and token ids, as plain data."""

    name: str
    task: Task
    is_loaded: bool
    #: How many tokens it can both read and predict. None if nothing says.
    rows: int | None
    #: The rows of the input embeddings or of the head, whichever has more.
    most_rows: int = 0
    #: Input rows past `rows`, which the architecture has on purpose.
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
    #: The tokens that its processor writes, such as {"image_token": "<image>"}.
    processor_tokens: Mapping[str, str] = field(default_factory=dict)
    #: From each name that a token has had to its present one.
    former_names: Mapping[str, str] = field(default_factory=dict)
    #: Why the rows of its files cannot be read. None if they can, or if it is loaded.
    why_no_rows: str | None = None
    #: How many tokens of one text it has positions for, and of a decoder's target. None if unknown.
    positions: int | None = None
    target_positions: int | None = None
    #: The rows of its table of positions, should it have one. None if no such table is read.
    position_rows: int | None = None
    #: Whether its config ties the head to the input embeddings. None if that is not plain.
    is_tied: bool | None = None
    is_encoder_decoder: bool = False
    #: How many token types it has embeddings for. 0 if it has none.
    token_types: int = 0
    #: The keys that a call takes. None if it takes any, or if they are not known.
    input_names: frozenset[str] | None = None
    #: The settings of generation that hold ids or lengths, such as "suppress_tokens".
    generation: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stops(self) -> tuple[Any, ...] | None:
        """The ids at which generation stops. None if they are not known."""
        if self.stop_key is None:
            return self.base_stops
        return tuple(as_id_list(self.values[self.stop_key]))

    def find_id(self, name: str) -> int | None:
        """Finds the id that any of the configs has under a name, such as "pad_token_id"."""
        ids = (id_ for key, id_ in self.values.items() if key[1] == name and type(id_) is int)
        return next(ids, None)

    def ids_without_row(self, state: State) -> list[int]:
        """Finds the tokens that have no embedding row."""
        if self.rows is None:
            return []
        with_row = self.adapter_rows | self._find_input_only_ids(self.rows)
        past_rows = range(self.rows, state.exact_span())
        return [id_ for id_ in past_rows if id_ not in with_row and state.token(id_) is not None]

    def _find_input_only_ids(self, rows: int) -> set[int]:
        """Finds the spare input rows in use: those that a config names, or else the first."""
        spare = range(rows, rows + self.spare_inputs)
        named = set()
        for (_, name), value in self.values.items():
            if ID_KEY.fullmatch(name) and type(value) is int and value in spare:
                named.add(value)
        return named or set(spare[:1])


class _Table(NamedTuple):
    """The input embeddings or the output head."""

    name: str
    rows: int


def collect_facts(
    name: str,
    task: Task,
    configs: Configs,
    inputs: Mapping[str, int],
    heads: Mapping[str, int],
    *,
    is_loaded: bool,
) -> ModelFacts:
    """Works out a model's facts from its configs and the sizes of its tensors.

    `inputs` and `heads` give the rows, by name, of each tensor that may be the input embeddings or
    the output head.
    """
    embeddings = choose_table(inputs, configs.size)
    head = _choose_head(heads, embeddings, configs)
    spare_inputs = _count_spare_inputs(embeddings, configs)

    # From here on, a table counts only the rows that are for tokens.
    token_rows: dict[str, int] = {}
    if embeddings:
        token_rows[embeddings.name] = embeddings.rows - spare_inputs
        if embeddings.rows - configs.other_rows == configs.size:
            token_rows[embeddings.name] -= configs.other_rows
    if head:
        token_rows[head.name] = head.rows

    rows = min(token_rows.values(), default=configs.size)
    additional = configs.get_setting("additional_vocab_size")
    if rows is not None and type(additional) is int:
        rows += additional  # Idefics keeps its last tokens in tensors of their own.
    values = configs.collect_token_values()
    if task == "ctc":  # It reads no tokens, and of its ids it uses only pad, as the blank.
        rows = None
        values = {key: id_ for key, id_ in values.items() if key[1] == "pad_token_id"}
    return ModelFacts(
        name=name,
        task=task,
        is_loaded=is_loaded,
        rows=rows,
        most_rows=max(token_rows.values(), default=0),
        spare_inputs=spare_inputs,
        values=values,
        stop_key=STOP_KEY if STOP_KEY in values else None,
        shape_faults=_find_shape_faults(token_rows, configs),
        positions=configs.positions,
        target_positions=configs.get_number("max_target_positions") or configs.positions,
        position_rows=configs.position_rows,
        is_tied=configs.is_tied,
        is_encoder_decoder=configs.get_setting("is_encoder_decoder") is True,
        token_types=configs.get_number("type_vocab_size") or 0,
        generation=configs.collect_generation_settings() if task == "generate" else {},
    )


def choose_table(candidates: Mapping[str, int], size: int | None) -> _Table | None:
    """Chooses the tensor that is nearest to the vocabulary's size, or else the largest.

    A model of several parts has tables of other things, under the same names.
    """
    tables = [_Table(name, rows) for name, rows in candidates.items()]
    if not tables:
        return None
    if size is None:
        return max(tables, key=lambda table: table.rows)
    return min(tables, key=lambda table: abs(table.rows - size))


def _choose_head(
    candidates: Mapping[str, int], embeddings: _Table | None, configs: Configs
) -> _Table | None:
    """Chooses the head that predicts the tokenizer's tokens, if there is one."""
    head = choose_table(candidates, configs.size)
    if head is None or configs.writes_other_vocabulary:
        return None
    has_another_size = head.rows != configs.size and head.rows in configs.sizes.values()
    fits_embeddings = embeddings is not None and head.rows == embeddings.rows
    if has_another_size and not fits_embeddings:
        return None
    return head


def _count_spare_inputs(embeddings: _Table | None, configs: Configs) -> int:
    """Counts the input rows that the architecture adds, unless the tensor shows none of them."""
    spare = configs.habits.spare_inputs
    if embeddings and configs.size is not None and embeddings.rows != configs.size + spare:
        return 0
    return spare


def _find_shape_faults(token_rows: Mapping[str, int], configs: Configs) -> tuple[str, ...]:
    """Describes each table that has another size than the config says."""
    if configs.size_key is None:
        return ()
    return tuple(
        f"{'.'.join(configs.size_key)} is {configs.size:,}, but {name} has {rows:,} rows"
        for name, rows in token_rows.items()
        if rows != configs.size
    )
