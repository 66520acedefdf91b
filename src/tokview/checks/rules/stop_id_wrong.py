import re
from collections.abc import Sequence
from typing import Any

from tokview.checks.fixes import choose_ids_fix
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote, quote_all
from tokview.model.config_ids import find_id_updates, is_token
from tokview.model.facts import as_id_list

_MARKER = re.compile(r"\W*[<\[].+[>\]]")
_FORBIDDING_BIAS = -10
#: It only keeps a reply from being empty.
_HARMLESS_LENGTH = 2


def detect(subject: Subject) -> Problem | None:
    candidates = dict.fromkeys((subject.end_of_turn_id, subject.state.role_id("eos_token")))
    endings = [id_ for id_ in candidates if id_ is not None]
    return (
        _detect_in_model(subject, endings)
        or _detect_in_base(subject, endings)
        or _detect_forbidden(subject, endings)
        or _detect_ordinary(subject)
        or _detect_delayed(subject)
    )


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


def _detect_forbidden(subject: Subject, endings: list[int]) -> Problem | None:
    """Finds a setting under which generation cannot write the token that ends its text."""
    facts = subject.facts
    settings = facts.generation
    forbidden = {"suppress_tokens": as_id_list(settings.get("suppress_tokens"))}
    # transformers itself takes the stop ids out of the bad words.
    bad_words = [as_id_list(word) for word in as_id_list(settings.get("bad_words_ids"))]
    lone_ids = [word[0] for word in bad_words if len(word) == 1]
    forbidden["bad_words_ids"] = [id_ for id_ in lone_ids if id_ not in (facts.stops or ())]
    biases = settings.get("sequence_bias") or ()
    forbidden["sequence_bias"] = [
        ids[0]
        for ids, bias in (biases.items() if isinstance(biases, dict) else biases)
        if len(ids) == 1 and bias <= _FORBIDDING_BIAS
    ]
    for name, ids in forbidden.items():
        if endings and endings[0] in ids:
            return Problem(
                f"{name} forbids {subject.name(endings[:1])}, so generation never ends a text. "
                "Take that id out of the generation config.",
                evidence=f"{name} is {quote(settings[name])}",
                ids=endings[:1],
            )
    return None


def _detect_ordinary(subject: Subject) -> Problem | None:
    state = subject.state
    stops = [id_ for id_ in subject.facts.stops or () if is_token(state, id_)]
    plain = [id_ for id_ in stops if id_ not in state.roles_by_id and not state.is_special(id_)]
    ids = [id_ for id_ in plain if not _MARKER.fullmatch(state.token(id_) or "")]
    if not ids:
        return None
    return Problem(
        f"Generation stops at {subject.name(ids)}, which is ordinary text, so replies are cut "
        "short. Unless you mean that, take the id out of eos_token_id.",
        evidence=f"eos_token_id is {stops}",
        ids=ids,
        severity="warning",
    )


def _detect_delayed(subject: Subject) -> Problem | None:
    facts = subject.facts
    if facts.is_encoder_decoder:  # A summarizer has a least length on purpose.
        return None
    for name in ("min_new_tokens", "min_length"):
        least = facts.generation.get(name)
        if type(least) is int and least > _HARMLESS_LENGTH:
            return Problem(
                f"{name} is {least:,}, so no reply may stop sooner, and a short one rambles on. "
                "Unless you mean that, take it out of the generation config.",
                severity="warning",
            )
    return None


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
        "For an adapter whose own `generation_config.json` is right, its base's are a warning. "
        "It also finds settings that forbid the stop, such as `suppress_tokens`. A stop id that is "
        "ordinary text is a warning, and so is a least length that delays the stop."
    ),
    why="`generate` runs on to `max_new_tokens`, however well the model was trained.",
    fix="Makes eos a stop id, if it is none. That needs no weights: `save` rewrites these keys.",
    detect=detect,
    is_for_generation=True,
)
