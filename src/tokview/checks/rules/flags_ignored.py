from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.llama_cpp import RUNTIME, STRIPS_AFTER_MARKERS
from tokview.core.phrases import join_phrases, quote
from tokview.core.state import Added
from tokview.edits.extend_words import ExtendWords, select_learnable
from tokview.vocab.overview import choose_display_name


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    is_phi = STRIPS_AFTER_MARKERS.search(choose_display_name(subject.snapshot)) is not None
    in_its_file = subject.start.added if subject.is_gguf else {}

    def list_ignored_flags(id_: int, token: Added) -> list[str]:
        is_stripped = is_phi or (id_ in in_its_file and in_its_file[id_].rstrip)
        flags = ("single_word", "lstrip") if is_stripped else ("single_word", "lstrip", "rstrip")
        return [flag for flag in flags if getattr(token, flag)]

    ids = []
    ignored: set[str] = set()
    for id_, token in state.added.items():
        if flags := list_ignored_flags(id_, token):
            ids.append(id_)
            ignored.update(flags)
    if not ids:
        return None
    first = state.added[ids[0]]
    sample = f"a{first.text}s" if first.single_word else f"a  {first.text}  b"
    whole = [state.added[id_] for id_ in ids if state.added[id_].single_word]
    words = select_learnable(subject.snapshot, [token.text for token in whole if not token.special])
    return Problem(
        f"llama.cpp ignores the {join_phrases(sorted(ignored))} of "
        f"{subject.name(ids)}. It will give other ids than the model was trained on.",
        fix=make_fix("Learn as ordinary words", ExtendWords(tuple(words))) if words else None,
        evidence=f"{quote(sample)} gives {subject.quote_tokens(subject.encode(sample)[0])} here",
        ids=ids,
        sample=sample,
    )


RULE = Rule(
    code="flags-ignored",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds="An added token with `single_word`, `lstrip` or `rstrip`. Phi-3's `rstrip` is exempt.",
    why="A GGUF file has no place for them. The token then matches inside words, and spaces stay.",
    fix="Makes a `single_word` word an ordinary token. Clear the other flags before you train.",
    detect=detect,
)
