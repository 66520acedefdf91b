"""What a check is, and what it reports."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Runtime, Severity
from tokview.core.errors import InputError
from tokview.core.llama_cpp import GLM_MODELS, GLM_STOP_NAMES, STOP_NAMES
from tokview.core.phrases import join_phrases, quote
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.diffing.probes import PROBE_TEXTS
from tokview.edits.edit import Batch, Edit, Situation
from tokview.formats.hf.origin import find_origin_folder
from tokview.model.facts import ModelFacts
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.in_step import RowStatus
from tokview.model.weights import Weights
from tokview.running.trial import Trial
from tokview.templates import markers
from tokview.templates.sample_renders import SampleRenders

#: What a rule needs to run: a config, a vocabulary to encode with, a model's facts, or its weights.
Need = Literal["config", "vocabulary", "model", "weights", "run"]


@dataclass(frozen=True)
class Problem:
    """A finding without the parts that its rule supplies."""

    message: str
    #: From `make_fix`. `fixes.py` tries it on a copy, and drops it if it would do harm.
    fix: Batch | None = None
    evidence: str = ""
    ids: Sequence[int | None] = ()
    sample: str | None = None
    #: False if its fix would rewrite a folder's weights for less than an error.
    fixes_unasked: bool = True
    #: Where this case is milder than the rule's usual one.
    severity: Severity | None = None
    #: What the checks would look at after the fix, once that has been tried.
    after_fix: "Subject | None" = None


@dataclass
class Subject:
    """What checks look at. Work that several of them need is done once."""

    snapshot: Snapshot
    #: The tokenizer as tokview first saw it, and as it last saved it.
    start: State
    saved: State | None = None
    #: The folder that tokview itself loaded it from.
    opened: Path | None = None
    #: A folder that was opened as a lone config, because it has nothing else.
    folder_without_vocabulary: Path | None = None
    has_processor: bool = False
    processor_templates: Mapping[str, str] = field(default_factory=dict)
    #: The loaded model, or else its files, or neither.
    model: Any = None
    checkpoint: Checkpoint | None = None
    #: The user pointed at those files. Otherwise they only lie beside a tokenizer object.
    checkpoint_is_named: bool = False
    model_facts: ModelFacts | None = None
    #: The model is as its maker has published it, or was loaded from that.
    is_from_hub: bool = False
    #: Reads the weights once. A subject that is predicted from this one shares them.
    read_weights: Callable[[], Weights] = Weights
    #: Of the tokens that are new to the model, and those that were started again.
    changed_rows: Sequence[int] = ()
    row_status: Callable[[State], RowStatus] = lambda _: RowStatus()
    #: The roles, settings, stages and flags that the user has set in this history.
    own_settings: frozenset[str] = frozenset()
    #: The same for the ids in the loaded model's configs.
    own_ids: Collection[Key] = ()
    #: Set if the user has asked to run the model.
    running: Trial | None = None
    #: False for the quick checks, since looking for a free slot reads the whole vocabulary.
    wants_fixes: bool = True
    #: The codes of its errors, once a fix has needed them.
    errors: list[str] | None = field(default=None, init=False)

    @property
    def state(self) -> State:
        return self.snapshot.state

    @property
    def facts(self) -> ModelFacts:
        """The model's facts, for a rule that needs a model."""
        assert self.model_facts is not None
        return self.model_facts

    @property
    def weights(self) -> Weights:
        return self.read_weights()

    @property
    def is_gguf(self) -> bool:
        file = self.snapshot.foreign_file
        return file is not None and file.format == "GGUF"

    @cached_property
    def llama_cpp_stops(self) -> set[int]:
        """The ids at which llama.cpp stops: eos, those that a GGUF names, and well-known names."""
        state = self.state
        facts = self.model_facts
        names = set(STOP_NAMES)
        if facts and GLM_MODELS.search(facts.name):
            names.update(GLM_STOP_NAMES)
        ids = {state.role_id("eos_token"), *map(state.id_of, names)}
        if self.snapshot.foreign_file:
            ids.update(self.snapshot.foreign_file.stops)
        # Without an eos of the tokenizer's, the converter takes a lone id from the model's config.
        if facts and state.role_id("eos_token") is None:
            in_config = facts.values.get(("config", "eos_token_id"))
            ids.add(in_config if type(in_config) is int else None)
        return {id_ for id_ in ids if id_ is not None}

    @property
    def trial(self) -> Trial:
        """The runs of the model, for a rule that needs them."""
        assert self.running is not None
        return self.running

    @property
    def situation(self) -> Situation:
        return Situation(self.state, self.snapshot, self.model_facts, self.start, self.row_status)

    @property
    def may_generate(self) -> bool:
        return self.model_facts is None or self.model_facts.task == "generate"

    @cached_property
    def folder(self) -> Path | None:
        return self.opened or find_origin_folder(self.snapshot)

    @property
    def versions(self) -> list[State]:
        """The states that a file may agree with: the first, the last saved and the present."""
        if self.saved:
            return [self.start, self.saved, self.state]
        return [self.start, self.state]

    @cached_property
    def encoding_failure(self) -> tuple[str, InputError] | None:
        """The first sample text that cannot be encoded, with its error."""
        if not self.snapshot.can("encode"):
            return None
        for text in PROBE_TEXTS:
            try:
                self.split(text)
            except InputError as error:
                return text, error
        return None

    @cached_property
    def renders_by_name(self) -> dict[str, SampleRenders]:
        """What each template writes. A processor's take the place of the tokenizer's."""
        templates = {**self.state.templates, **self.processor_templates}
        return {name: SampleRenders(self.state, template) for name, template in templates.items()}

    @property
    def renders(self) -> SampleRenders | None:
        """What the template for an ordinary chat writes."""
        return self.renders_by_name.get("default") or next(
            iter(self.renders_by_name.values()), None
        )

    @property
    def chat(self) -> str | None:
        """A simple chat as the template writes it, if it writes one."""
        if self.renders is None:
            return None
        return self.renders.chat or self.renders.texts.get("plain")

    @cached_property
    def named_tokens(self) -> set[str]:
        return markers.find_named_tokens(self.state)

    @cached_property
    def end_of_turn(self) -> str | None:
        """The marker that closes a reply. It need not be a token."""
        return markers.find_end_of_turn(self.renders, self.named_tokens) if self.renders else None

    @property
    def end_of_turn_id(self) -> int | None:
        return self.state.added_ids.get(self.end_of_turn or "")

    def encode(self, *texts: str) -> list[list[int]]:
        """Encodes each text, without the tokens that the tokenizer puts around it."""
        return calls.encode_many(self.snapshot, texts, add_special_tokens=False)

    def split(self, text: str) -> list[int]:
        """Encodes a text, with the tokens that the tokenizer puts around it."""
        return calls.encode_to_ids(self.snapshot, text)

    def name(self, ids: Sequence[int]) -> str:
        """Names tokens for a message, each with its id."""
        return join_phrases((f"{quote(self.state.token(id_))} ({id_})" for id_ in ids), len(ids))

    def quote_tokens(self, ids: Sequence[int]) -> str:
        """Writes the first tokens of an encoding as a list."""
        return quote([self.state.token(id_) for id_ in ids[:12]])


@dataclass(frozen=True)
class Rule:
    """One check. Each file in `rules` has one, named RULE.

    Its `detect` gives the problem that it finds, or None.
    """

    code: str
    severity: Severity
    needs: Need
    #: These three make the docs page.
    finds: str
    why: str
    fix: str
    detect: Callable[[Subject], Problem | None]
    #: Set for one that runs only when that runtime is asked for.
    runtime: Runtime | None = None
    #: Skips it beside a model that classifies, embeds or transcribes by CTC. It still runs with no
    #: model at all, and beside an encoder-decoder.
    is_for_generation: bool = False
    #: `tokview check --fix` applies its fix without being told its code, unless this is False.
    fixes_unasked: bool = True
    #: It reads the whole vocabulary, a large file or the weights, so a quick check leaves it out.
    is_slow: bool = False


def make_fix(summary: str, *edits: Edit) -> Batch | None:
    """Joins edits into one step, which is offered under `summary`. No edits make no fix."""
    return Batch(summary, edits) if edits else None
