from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import choose_form
from tokview.edits.set_flags import SetFlags
from tokview.templates.markers import PARSED_TAG


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    special = (id_ for id_, token in state.added.items() if token.special)
    ids = [id_ for id_ in special if PARSED_TAG.fullmatch(state.added[id_].text)]
    if not ids:
        return None
    texts = tuple(state.added[id_].text for id_ in ids)
    # A maker's own parser may count on the flag, and a role's token gets it back on loading.
    is_ours = not any(text in subject.start.added_ids or state.roles_of(text) for text in texts)
    unflag = make_fix("Keep the tags in decoded text", SetFlags(texts, {"special": False}))
    return Problem(
        f"{subject.name(ids)} {choose_form(ids, 'is', 'are')} special, so decoding with "
        "skip_special_tokens=True drops what a parser of reasoning or tool calls looks for.",
        fix=unflag if is_ours else None,
        ids=ids,
    )


RULE = Rule(
    code="markers-stripped",
    severity="info",
    needs="config",
    finds="Reasoning or tool-call tags, such as `<think>`, that are special.",
    why="Servers and pipelines decode without special tokens, and the parser never sees the tags.",
    fix="Turns `special` off, if you added the tags. A maker's own stay as they are.",
    detect=detect,
    is_for_generation=True,
)
