"""What the model that gets the rows expects of them, as far as that is known."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tokview.backends.compat.classes import is_for_ctc, is_whisper
from tokview.backends.snapshot import Snapshot
from tokview.model.config_ids import WHISPER_TOKENS
from tokview.model.facts import ModelFacts

_MEDIA = ("image", "video", "audio")


@dataclass(frozen=True)
class ModelNeeds:
    """With no model, it has only what the tokenizer shows."""

    #: False for a model that classifies, embeds or transcribes by CTC. Its texts need no eos.
    generates: bool = True
    stops: tuple[int, ...] = ()
    rows: int | None = None
    positions: int | None = None
    target_positions: int | None = None
    #: The id that an encoder-decoder puts before its labels.
    decoder_start: int | None = None
    #: The ids that the model replaces by other features, such as {"image": 32000}.
    placeholders: Mapping[str, int] = field(default_factory=dict)


def find_needs(
    snapshot: Snapshot, facts: ModelFacts | None, processor_tokens: Mapping[str, str]
) -> ModelNeeds:
    """Gathers the needs from the model, or else from the processor and the tokenizer."""
    state = snapshot.state
    placeholders = {}
    for kind in _MEDIA:
        role = f"{kind}_token"
        candidates = [state.id_of(processor_tokens.get(role, ""))]
        if facts:
            candidates = [facts.find_id(f"{role}_id"), facts.find_id(f"{role}_index"), *candidates]
        if ids := [id_ for id_ in candidates if id_ is not None and id_ in state.added]:
            placeholders[kind] = ids[0]
    if facts is None:
        start = WHISPER_TOKENS["decoder_start_token"] if is_whisper(snapshot.class_name) else ""
        return ModelNeeds(
            generates=not is_for_ctc(snapshot.class_name),
            decoder_start=state.added_ids.get(start),
            placeholders=placeholders,
        )
    return ModelNeeds(
        generates=facts.task == "generate",
        stops=tuple(id_ for id_ in facts.stops or () if type(id_) is int),
        rows=facts.rows if facts.ids_without_row(state) else None,
        positions=facts.positions,
        target_positions=facts.target_positions,
        decoder_start=facts.find_id("decoder_start_token_id") if facts.is_encoder_decoder else None,
        placeholders=placeholders,
    )
