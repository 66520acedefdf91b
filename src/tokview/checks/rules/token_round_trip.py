from tokview.backends import calls
from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import choose_form, quote
from tokview.edits.extend_words import ExtendWords, select_learnable


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if not state.spelling.byte_alphabet:
        return None
    suspects = [id_ for id_, token in state.added.items() if not token.text.isascii()]
    decoded = {id_: calls.decode(subject.snapshot, [id_]) for id_ in suspects}
    broken = [id_ for id_, text in decoded.items() if text.strip() != state.added[id_].text.strip()]
    if not broken:
        return None
    text = state.added[broken[0]].text
    words = select_learnable(subject.snapshot, [state.added[id_].text for id_ in broken])
    advice = "" if len(words) == len(broken) else " Give a marker an ASCII name."
    return Problem(
        f"{subject.name(broken)} {choose_form(broken, 'decodes', 'decode')} to other text, because "
        f"the byte-level decoder takes some letters for bytes.{advice}",
        fix=make_fix("Learn as ordinary words", ExtendWords(tuple(words))) if words else None,
        evidence=f"{quote(text)} decodes as {decoded[broken[0]]!a}",
        ids=broken,
        sample=text,
    )


RULE = Rule(
    code="token-round-trip",
    severity="warning",
    needs="vocabulary",
    finds=(
        "An added token that does not decode to itself, such as `Müsli` on a byte-level tokenizer."
    ),
    why="The byte-level decoder takes its letters for bytes, so generated text is corrupted.",
    fix=(
        "Makes each word an ordinary token under the same id, as `extend(words=…)` does. There is "
        "none for a marker or for several words: rename those to ASCII."
    ),
    detect=detect,
)
