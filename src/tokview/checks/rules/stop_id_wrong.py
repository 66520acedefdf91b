from collections.abc import Sequence
from typing import Any

from tokview.checks.fixes import choose_ids_fix
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote_all
from tokview.model.config_ids import find_id_updates, is_token


def detect(subject: Subject) -> Problem | None:
    candidates = dict.fromkeys((subject.end_of_turn_id, subject.state.role_id("eos_token")))
    endings = [id_ for id_ in candidates if id_ is not None]
    return _detect_in_model(subject, endings) or _detect_in_base(subject, endings)


def _detect_in_model(subject: Subject, endings: list[int]) -> Problem | None:
    facts = subject.facts
    key = facts.stop_key
    if not key:
        return None
    fault = _describe_fault(subject, facts.stops or (), endings)
    if fault is None:
        return None
    is_settable = key in find_id_updates(facts, subject.state)
    return Problem(
        f"The model's stop ids are wrong. Generation {fault}.",
        fix=choose_ids_fix(subject, [key]) if is_settable else None,
        evidence=f"{'.'.join(key)} is {facts.values[key]!r}",
        ids=endings,
    )


def _detect_in_base(subject: Subject, endings: list[int]) -> Problem | None:
    facts = subject.facts
    if facts.base_stops is None:
        return None
    fault = _describe_fault(subject, facts.base_stops, endings)
    if fault is None:
        return None
    return Problem(
        f"The adapter's base {fault}. PEFT generates with the base's settings, so sync it "
        "after loading, or pass eos_token_id to generate.",
        evidence=f"the base's eos_token_id is {list(facts.base_stops)}",
        ids=endings,
        severity="warning" if facts.stop_key else None,
    )


def _describe_fault(subject: Subject, stops: Sequence[Any], endings: list[int]) -> str | None:
    """Says what is wrong with these stop ids, if anything, as the rest of a sentence."""
    state = subject.state
    tokens = [id_ for id_ in stops if is_token(state, id_)]
    strays = [id_ for id_ in stops if not is_token(state, id_)]
    # An encoder's tokenizer that is used for generating ends its texts with sep.
    if not endings or {*endings, state.role_id("sep_token")}.intersection(tokens):
        return f"lists the stop id {quote_all(strays)}, which is no token" if strays else None
    present = f"stops at {subject.name(tokens)}" if tokens else "has no stop token"
    return f"{present}, but a text ends with {subject.name(endings[:1])}"


RULE = Rule(
    code="stop-id-wrong",
    severity="error",
    needs="model",
    finds=(
        "Stop ids that hold neither eos nor the token that ends a turn, or an id that is no "
        "token. They are read from `generation_config`, or from `config.json` if that is missing. "
        "For an adapter whose own `generation_config.json` is right, its base's are a warning."
    ),
    why="`generate` runs on to `max_new_tokens`, however well the model was trained.",
    fix="Makes eos a stop id. That needs no weights: `save` rewrites just these keys.",
    detect=detect,
    is_for_generation=True,
)
