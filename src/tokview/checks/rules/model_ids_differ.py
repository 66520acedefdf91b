from collections.abc import Mapping
from typing import Any

from tokview.checks.fixes import choose_ids_fix
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import choose_form, join_phrases
from tokview.core.plan import Key
from tokview.model.config_ids import describe_update, find_contradictions, find_stray_ids, is_token
from tokview.model.configs import CONFIG
from tokview.model.facts import as_id_list


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    facts = subject.facts
    wanted = find_contradictions(facts, state)
    strays = dict(find_stray_ids(facts, state))
    if not wanted and not strays:
        return None
    names = list(dict.fromkeys(name for _, name in (*wanted, *strays)))
    if not strays and _lacks_only_its_makers_pad(subject, wanted):
        return Problem(
            "The model's configs name no pad token, so generate pads with eos. That does no harm.",
            fix=choose_ids_fix(subject, wanted),
            ids=[state.role_id("pad_token")],
            severity="info",
        )
    ids = []
    evidence = []
    for key, value in wanted.items():
        ids += as_id_list(value)[:1]
        evidence.append(describe_update(facts, key, value))
    evidence += strays.values()
    harm = "it will look for, stop at or pad with another token"
    is_fatal = _has_id_past_rows(subject)
    if is_fatal:
        harm = "it raises when it is loaded, or when it generates"
    return Problem(
        f"The model's {join_phrases(names)} {choose_form(names, 'is', 'are')} "
        f"not the tokenizer's, so {harm}.",
        fix=choose_ids_fix(subject, wanted) if wanted else None,
        evidence="; ".join(evidence),
        ids=list(dict.fromkeys(id_ for id_ in ids if is_token(state, id_))),
        severity="error" if is_fatal else None,
    )


def _has_id_past_rows(subject: Subject) -> bool:
    """Tells whether an id that the model looks up in its embeddings is past their end."""
    facts = subject.facts
    ids = [id_ for key, id_ in facts.values.items() if key[1] == "decoder_start_token_id"]
    ids.append(facts.values.get((CONFIG, "pad_token_id")))
    return facts.most_rows > 0 and any(type(id_) is int and id_ >= facts.most_rows for id_ in ids)


def _lacks_only_its_makers_pad(subject: Subject, wanted: Mapping[Key, Any]) -> bool:
    """Tells whether all that differs is a pad which the tokenizer came with, as Pythia's does."""
    facts = subject.facts
    is_only_pad = all(key[1] == "pad_token_id" and facts.values[key] is None for key in wanted)
    is_as_it_came = subject.start.role_id("pad_token") == subject.state.role_id("pad_token")
    return is_only_pad and is_as_it_came and subject.is_from_hub and facts.task != "classify"


RULE = Rule(
    code="model-ids-differ",
    severity="warning",
    needs="model",
    finds=(
        "An id or a name in the model's configs that is not the tokenizer's: bos, eos and pad, "
        "`image_token_id`, `decoder_start_token_id`, Whisper's `lang_to_id` and the like. For a "
        "loaded model, also an eos or pad id that only the tokenizer has. A list such as "
        "`bad_words_ids` must hold only tokens, and an encoder-decoder needs an id to start with. "
        "It is an error if that id, or pad, is past the last row."
    ),
    why="Generation starts, stops or pads with the wrong token, or misses its image.",
    fix="Sets them with `sync_model`. Other stop ids stay. That needs no weights.",
    detect=detect,
)
