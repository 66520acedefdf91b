from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import agree, quote
from tokview.core.state import State
from tokview.edits.edit import Edit
from tokview.edits.extend_words import ExtendWords, learnable
from tokview.edits.set_flags import SetFlags
from tokview.vocab.token_info import as_text, token_bytes

_LONGEST = 24
_SPACED = "a b c"


def detect(subject: Subject) -> Problem | None:
    if subject.state.pipeline is None:
        return None
    return _captured_spaces(subject) or _cut_words(subject)


def _captured_spaces(subject: Subject) -> Problem | None:
    state = subject.state
    suspects = {
        id_: token.text
        for id_, token in state.added.items()
        if token.normalized and not token.text.isalnum()
        if token.text not in (" ", state.spelling.space)
    }
    encoded = subject.encode(_SPACED)[0] if suspects else []
    if not (ids := [id_ for id_ in suspects if encoded.count(id_) >= _SPACED.count(" ")]):
        return None
    return Problem(
        f"{subject.name(ids)} is normalized to a space, so it takes the place of every space, "
        "and no word is split as it was in training.",
        fix(
            "Match before normalizing",
            SetFlags(tuple(suspects[i] for i in ids), {"normalized": False}),
        ),
        f"{quote(_SPACED)} gives {subject.tokens(encoded)}",
        ids,
        _SPACED,
    )


def _cut_words(subject: Subject) -> Problem | None:
    state = subject.state
    loose = {
        token.text: id_
        for id_, token in state.added.items()
        if _is_word(token.text) and not token.single_word
    }
    words = _words_containing(state, loose) if loose else {}
    encoded = subject.encode(*words.values())
    cut = {
        t: ids for t, ids in zip(words, encoded, strict=True) if loose[t] in ids and len(ids) > 1
    }
    if not cut:
        return None
    first, ids = next(iter(cut)), [loose[text] for text in cut]
    return Problem(
        f"{subject.name(ids)} also {agree(ids, 'matches', 'match')} inside longer words, "
        "which are then cut apart.",
        _fix_for(subject, list(cut)),
        f"{quote(words[first])} was one token and is now {subject.tokens(cut[first])}",
        ids,
        words[first],
    )


def _fix_for(subject: Subject, texts: list[str]) -> Edit | None:
    words = learnable(subject.snapshot, texts)
    # With its space, a whole word would have to follow another space.
    bare = tuple(text for text in texts if text not in words and not text.startswith(" "))
    edits: list[Edit] = [SetFlags(bare, {"single_word": True})] if bare else []
    if not words:
        return fix("Match whole words only", *edits)
    return fix("Learn as ordinary words", *edits, ExtendWords(tuple(words)))


def _is_word(text: str) -> bool:
    """Scripts without capitals mostly have no spaces either, and so no whole words to match."""
    word = text.removeprefix(" ")
    return word.isalnum() and (word.isascii() or word.lower() != word.upper())


def _words_containing(state: State, parts: dict[str, int]) -> dict[str, str]:
    """For each part, the first word in the model's vocabulary that has it inside."""
    sizes = sorted({len(part) for part in parts if len(part) < _LONGEST})
    found: dict[str, str] = {}
    for token in filter(None, state.base.tokens()):
        word = as_text(token_bytes(token, state.spelling)).rstrip(" ")
        if not _is_word(word) or (state.spelling.continuation and not word.startswith(" ")):
            continue
        for size in (size for size in sizes if size < len(word)):
            for start in range(len(word) - size + 1):
                if (part := word[start : start + size]) in parts and part != word.lstrip(" "):
                    found.setdefault(part, word if part.startswith(" ") else word.lstrip(" "))
        if len(found) == len(parts):
            break
    return found


RULE = Rule(
    code="token-splits-words",
    severity="warning",
    needs="vocabulary",
    finds=(
        "An added token of letters or digits that also matches inside longer words, such as "
        "`orma` in `information`, with or without a leading space. Or one that the normalizer "
        "turns into a space, as T5's does a newline."
    ),
    why="Words that the model knows are cut into pieces that it has never seen together.",
    fix=(
        "Makes each word an ordinary token under the same id, as `extend(words=…)` does. Where "
        "that cannot be, it sets `single_word=True`, or `normalized=False`."
    ),
    detect=detect,
)
