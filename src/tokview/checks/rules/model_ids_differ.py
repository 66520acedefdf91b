from tokview.checks.fixes import ids_fix
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import agree, joined
from tokview.model.config_ids import contradictions, is_token, stray_ids, update_text
from tokview.model.facts import listed_ids


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    facts = subject.facts
    wanted = contradictions(facts, state)
    strays = dict(stray_ids(facts, state))
    if not wanted and not strays:
        return None
    names = list(dict.fromkeys(name for _, name in (*wanted, *strays)))
    ids = []
    evidence = []
    for key, value in wanted.items():
        ids += listed_ids(value)[:1]
        evidence.append(update_text(facts, key, value))
    evidence += strays.values()
    return Problem(
        f"The model's {joined(names)} {agree(names, 'is', 'are')} not the tokenizer's, so it will "
        "look for, stop at or pad with another token.",
        fix=ids_fix(subject, wanted) if wanted else None,
        evidence="; ".join(evidence),
        ids=list(dict.fromkeys(id_ for id_ in ids if is_token(state, id_))),
    )


RULE = Rule(
    code="model-ids-differ",
    severity="warning",
    needs="model",
    finds=(
        "An id or a name in the model's configs that is not the tokenizer's: bos, eos and pad, "
        "`image_token_id`, `decoder_start_token_id`, Whisper's `lang_to_id` and the like. For a "
        "loaded model, also an eos or pad id that only the tokenizer has."
    ),
    why="Generation starts, stops or pads with the wrong token, or misses its image.",
    fix="Sets them with `sync_model`. Other stop ids stay. That needs no weights.",
    detect=detect,
)
