from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.state import State
from tokview.model.files.checkpoint import holds_model

_COPY = "Copy tokenizer.json, or the other vocabulary files, from the tokenizer's origin."
#: A class that finds no file builds a vocabulary of its special tokens, and perhaps of a space.
_MOST_BUILT_IN = 256


def detect(subject: Subject) -> Problem | None:
    if folder := subject.folder_without_vocabulary:
        return Problem(
            f"The folder has a tokenizer's config and no vocabulary, so it loads with an error or "
            f"as an empty tokenizer. {_COPY}",
            severity=None if holds_model(folder) else "warning",
        )
    if subject.snapshot.can("encode") and _is_empty(subject.state):
        return Problem(
            f"The tokenizer has nothing but special tokens, so all text is lost. {_COPY}",
            evidence=f"it has {subject.state.size:,} tokens",
        )
    return None


def _is_empty(state: State) -> bool:
    if state.base.span > _MOST_BUILT_IN:
        return False
    ordinary = (state.token(id_) or "" for id_ in range(state.span) if not state.is_special(id_))
    return all(text in ("", "▁") or text.startswith(("<", "[")) for text in ordinary)


RULE = Rule(
    code="vocabulary-missing",
    severity="error",
    needs="config",
    finds=(
        "A folder whose vocabulary files are gone, or a tokenizer that was loaded from such a "
        "folder. It is a warning if the folder holds no model."
    ),
    why="transformers 5 may load it without an error, and every text then encodes to nothing.",
    fix="None. To check a config alone, name that file and not its folder.",
    detect=detect,
)
