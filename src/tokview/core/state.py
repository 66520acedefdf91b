"""A tokenizer as plain, immutable data."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from tokview.core.pipeline import Pipeline
from tokview.core.post_processor import Affixes, read_affixes, renumber_post_processor
from tokview.core.vocabulary import Spelling, Vocabulary

FLAGS = ("special", "lstrip", "rstrip", "single_word", "normalized")
STANDARD_ROLES = tuple(
    f"{name}_token" for name in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
)
SETTINGS = (
    "padding_side",
    "truncation_side",
    "model_max_length",
    "split_special_tokens",
    "clean_up_tokenization_spaces",
)


class Added(NamedTuple):
    """A token that is matched whole, before the model splits the text."""

    text: str
    special: bool = True
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False

    def flags(self) -> dict[str, bool]:
        return {flag: getattr(self, flag) for flag in FLAGS}

    def unnamed(self) -> "Added":
        """Gives it without its text, so that tokens with the same flags are equal."""
        return self._replace(text="")


@dataclass(frozen=True)
class State:
    """Everything that makes up a tokenizer: its tokens, roles, settings, templates and stages."""

    #: The vocabulary without the added tokens.
    base: Vocabulary
    #: In the order of their ids.
    added: Mapping[int, Added]
    #: From a name such as "eos_token" to the token's text.
    roles: Mapping[str, str]
    #: The special tokens that transformers lists beside the roles.
    extras: tuple[str, ...]
    #: `model_max_length` is None when it is not set. So is any that a lone config does not state.
    settings: Mapping[str, Any]
    #: By name; a lone template is "default".
    templates: Mapping[str, str]
    #: Roles and settings that are plain attributes, which `save_pretrained` would drop.
    unsaved: frozenset[str] = frozenset()
    #: Only a Rust-backed tokenizer has one.
    pipeline: Pipeline | None = None
    #: What a tokenizer without a pipeline puts around the text.
    python_affixes: Affixes = field(default_factory=Affixes)
    spelling: Spelling = field(default_factory=Spelling)
    #: Other public attributes of the class, such as `do_lower_case` or `language`.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Every call of the tokenizer rewrites these two, so a change of them is not history.
    truncation: Mapping[str, Any] | None = field(default=None, compare=False)
    padding: Mapping[str, Any] | None = field(default=None, compare=False)

    @cached_property
    def added_ids(self) -> dict[str, int]:
        return {token.text: id_ for id_, token in self.added.items()}

    @cached_property
    def size(self) -> int:
        """How many ids are in use."""
        base = self.base
        base_span = base.span
        shared = [id_ for id_ in self.added if id_ < base_span and base.token(id_) is not None]
        return base.size + len(self.added) - len(shared)

    @cached_property
    def _added_span(self) -> int:
        return max(self.added, default=-1) + 1

    @property
    def span(self) -> int:
        """One more than the highest id: the rows that an embedding matrix needs."""
        return max(self.base.span, self._added_span)

    def exact_span(self) -> int:
        """Gives the span after looking at every id, so also where a gap was not seen before."""
        return max(self.base.exact_span(), self._added_span)

    @property
    def leftovers(self) -> tuple[Any, Any]:
        """The truncation and padding in the backend, which `==` leaves out."""
        return self.truncation, self.padding

    @property
    def splitting_stages(self) -> tuple[str | None, str | None] | None:
        """The normalizer and the pre-tokenizer, which see a text before the model does."""
        return (self.pipeline.normalizer, self.pipeline.pre_tokenizer) if self.pipeline else None

    @property
    def next_id(self) -> int:
        """The id that the library gives to the next token. After a hole it may be taken."""
        return max(self.base.size, self._added_span) if self.pipeline else self.size

    @cached_property
    def affixes(self) -> Affixes:
        """The affixes: the tokens that it puts around a text, or around a pair."""
        return read_affixes(self.pipeline.post_processor) if self.pipeline else self.python_affixes

    @cached_property
    def roles_by_id(self) -> dict[int, tuple[str, ...]]:
        found: dict[int, tuple[str, ...]] = {}
        for role, text in self.roles.items():
            if (id_ := self.id_of(text)) is not None:
                found[id_] = (*found.get(id_, ()), role)
        return found

    @property
    def custom_roles(self) -> dict[str, str]:
        return {role: text for role, text in self.roles.items() if role not in STANDARD_ROLES}

    @property
    def adds_bos(self) -> bool:
        return self.role_id("bos_token") in self.affixes.prefix

    @property
    def adds_eos(self) -> bool:
        return self.role_id("eos_token") in self.affixes.suffix

    @property
    def is_for_an_encoder(self) -> bool:
        """Whether it ends each text itself and knows no chats, as BERT's and T5's do."""
        return bool(self.affixes.suffix) and not self.templates

    def token(self, id_: int) -> str | None:
        """Gives the text of an id, or None if no token has it."""
        added = self.added.get(id_)
        return added.text if added else self.base.token(id_)

    def id_of(self, text: str) -> int | None:
        """Gives the id of a token, or None. transformers would give the unknown token's."""
        id_ = self.added_ids.get(text)
        return self.base.id_of(text) if id_ is None else id_

    def role_id(self, role: str) -> int | None:
        text = self.roles.get(role)
        return self.id_of(text) if text else None

    def roles_of(self, text: str) -> tuple[str, ...]:
        return tuple(role for role, token in self.roles.items() if token == text)

    def is_special(self, id_: int) -> bool:
        return id_ in self.added and self.added[id_].special


def number_anew(ids: Iterable[int]) -> dict[int, int]:
    """Numbers these ids from 0 in their order, and gives the new id of each old one."""
    return {old: new for new, old in enumerate(sorted(ids))}


def renumber_state(state: State, base: Vocabulary, new_ids: Mapping[int, int]) -> State:
    """Keeps only these tokens, under their new ids. `base` must have the new ids already."""
    added = {new_ids[id_]: token for id_, token in state.added.items() if id_ in new_ids}
    pipeline = state.pipeline
    padding = state.padding
    if pipeline:
        pipeline = replace(
            pipeline, post_processor=renumber_post_processor(pipeline.post_processor, new_ids)
        )
    if padding:
        padding = {**padding, "pad_id": new_ids.get(padding["pad_id"], 0)}
    return replace(state, base=base, added=added, pipeline=pipeline, padding=padding)


def sort_roles(roles: Mapping[str, str]) -> dict[str, str]:
    """Sorts roles: the standard ones first, and then the rest as they came."""
    return {role: roles[role] for role in STANDARD_ROLES if role in roles} | dict(roles)


def find_changed_settings(old: State, new: State) -> frozenset[str]:
    """Names the roles, settings, stages and flags that differ. A rename changes none."""
    names = set()
    for role in {*old.roles, *new.roles}:
        is_renamed = old.role_id(role) is not None and old.role_id(role) == new.role_id(role)
        if old.roles.get(role) != new.roles.get(role) and not is_renamed:
            names.add(role)
    if not names and old.affixes != new.affixes:
        if old.adds_bos != new.adds_bos:
            names.add("add_bos")
        if old.adds_eos != new.adds_eos:
            names.add("add_eos")
    names.update(name for name in SETTINGS if old.settings[name] != new.settings[name])
    for stage in ("normalizer", "pre_tokenizer", "decoder"):
        if getattr(old.pipeline, stage, None) != getattr(new.pipeline, stage, None):
            names.add(f"the {stage}")
    if old.added is not new.added:
        names.update(_find_changed_flags(old.added, new.added))
    return frozenset(names)


def _find_changed_flags(old: Mapping[int, Added], new: Mapping[int, Added]) -> Iterator[str]:
    for id_, before in old.items():
        after = new.get(id_, before)
        if after == before or after.text != before.text:
            continue
        for flag in FLAGS:
            if getattr(after, flag) != getattr(before, flag):
                yield name_flag_setting(flag, id_)


def name_flag_setting(flag: str, id_: int) -> str:
    """Names one flag of one token, as `find_changed_settings` does."""
    return f"the flag {flag} of id {id_}"
