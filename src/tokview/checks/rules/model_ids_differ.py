from tokview.checks.fixes import choose_ids_fix
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import choose_form, join_phrases
from tokview.model.config_ids import describe_update, find_contradictions, find_stray_ids, is_token
from tokview.model.facts import as_id_list


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    facts = subject.facts
    wanted = find_contradictions(facts, state)
    strays = dict(find_stray_ids(facts, state))
    if not wanted and not strays:
        return None
    names = list(dict.fromkeys(name for _, name in (*wanted, *strays)))
    ids = []
    evidence = []
    for key, value in wanted.items():
        ids += as_id_list(value)[:1]
        evidence.append(describe_update(facts, key, value))
    evidence += strays.values()
    return Problem(
        f"The model's {join_phrases(names)} {choose_form(names, 'is', 'are')} "
        "not the tokenizer's, so it will look for, stop at or pad with another token.",
        fix=choose_ids_fix(subject, wanted) if wanted else None,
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
