from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases, quote
from tokview.core.state import State
from tokview.edits.edit import Edit
from tokview.edits.repairs import Tidy
from tokview.edits.set_role import SetRole

_EVIDENT = {
    "bos_token": ("<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>"),
    "eos_token": ("</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>"),
}


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    roles = [role for role, text in state.roles.items() if not text]
    listed = state.extras.count("")
    if not roles and not listed:
        return None
    edits: list[Edit] = [
        SetRole(role, _find_evident_token(state, role), promote=True) for role in roles
    ]
    places = list(roles)
    if listed:
        edits.append(Tidy())
        places.append(f"{listed} of the listed special tokens")
    return Problem(
        f"The empty string is set as {join_phrases(places)}. It "
        "has no id, so looking up special ids gives None or raises RecursionError.",
        fix=make_fix("Replace the empty tokens", *edits),
        evidence="; ".join(
            f"{role} would become {quote(_find_evident_token(state, role))}" for role in roles
        ),
    )


def _find_evident_token(state: State, role: str) -> str | None:
    """Finds a token with one of the usual names for this role."""
    stem = role.removesuffix("_token")
    names = _EVIDENT.get(role, (f"<{stem}>", f"[{stem.upper()}]", f"<|{stem}|>"))
    return next((name for name in names if state.id_of(name) is not None), None)


RULE = Rule(
    code="empty-token",
    severity="error",
    needs="config",
    finds="The empty string as a role or among the listed special tokens.",
    why=(
        "It has no id, so `all_special_ids` holds `None`. On transformers 5 an empty "
        "`unk_token` makes every failed lookup raise `RecursionError`."
    ),
    fix=(
        "Drops it. An empty role is pointed at the evident token, such as `<s>` for bos, or "
        "else cleared."
    ),
    detect=detect,
)
