"""Which of a model's bos, eos and pad ids are not the tokenizer's."""

from tokview.core.plan import IdValue
from tokview.core.state import State
from tokview.model.reading import ModelFacts


def id_updates(facts: ModelFacts, state: State) -> dict[tuple[str, str], IdValue]:
    """The ids to write. A role that the tokenizer lacks is left as the model has it."""
    updates: dict[tuple[str, str], IdValue] = {}
    for (where, role), has in facts.ids.items():
        wanted = state.role_id(role)
        present = list(has) if isinstance(has, list | tuple) else [] if has is None else [has]
        # A removed token must not stay a stop id: the next one added would inherit that.
        living = [id_ for id_ in present if state.token(id_) is not None]
        if wanted is None or (wanted in present and living == present):
            continue
        others = [id_ for id_ in living if id_ != wanted]
        keeps_stops = role == "eos_token" and (where == "generation_config" or len(present) > 1)
        updates[where, role] = [wanted, *others] if keeps_stops and others else wanted
    return updates
