from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases, quote_all
from tokview.edits.add import Add


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    named = [text for role, text in state.roles.items() if role not in state.unsaved]
    named += state.extras
    missing = tuple(text for text in dict.fromkeys(named) if text and state.id_of(text) is None)
    if not missing:
        return None
    roles = [role for role, text in state.roles.items() if text in missing]
    return Problem(
        f"The vocabulary lacks {quote_all(missing)}, named as "
        f"{join_phrases(roles) or 'a special token'}. "
        "Its id will change when the tokenizer is saved and loaded.",
        fix=make_fix(f"Add {quote_all(missing, 2)}", Add(missing)),
        evidence=f"id {state.role_id('unk_token')} now, {state.next_id} after a reload",
        sample=missing[0],
    )


RULE = Rule(
    code="role-not-in-vocab",
    severity="error",
    needs="vocabulary",
    finds=(
        "A role or a listed special token that is not in the vocabulary, as after "
        '`tok.pad_token = "<filler>"`.'
    ),
    why=(
        "Its id is the unknown token's now. Loading appends it, so it then has another id, "
        "past the end of the embeddings."
    ),
    fix="Adds the token.",
    detect=detect,
)
