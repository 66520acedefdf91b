from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import choose_form, quote
from tokview.core.state import State
from tokview.edits.edit import Batch, Edit
from tokview.edits.extend_words import ExtendWords, select_learnable
from tokview.edits.set_flags import SetFlags
from tokview.vocab.token_info import as_text, to_token_bytes

_LONGEST = 24
_SPACED = "a b c"


def detect(subject: Subject) -> Problem | None:
    if subject.state.pipeline is None:
        return None
    return _detect_captured_spaces(subject) or _detect_cut_words(subject)


def _detect_captured_spaces(subject: Subject) -> Problem | None:
    state = subject.state
    suspects = {}
    for id_, token in state.added.items():
        is_a_space = token.text in (" ", state.spelling.space)
        if token.normalized and not token.text.isalnum() and not is_a_space:
            suspects[id_] = token.text
    encoded = subject.encode(_SPACED)[0] if suspects else []
    ids = [id_ for id_ in suspects if encoded.count(id_) >= _SPACED.count(" ")]
    if not ids:
        return None
    edit = SetFlags(tuple(suspects[id_] for id_ in ids), {"normalized": False})
    return Problem(
        f"{subject.name(ids)} is normalized to a space, so it takes the place of every space, "
        "and no word is split as it was in training.",
        fix=make_fix("Match before normalizing", edit),
        evidence=f"{quote(_SPACED)} gives {subject.quote_tokens(encoded)}",
        ids=ids,
        sample=_SPACED,
    )


def _detect_cut_words(subject: Subject) -> Problem | None:
    state = subject.state
    loose = {
        token.text: id_
        for id_, token in state.added.items()
        if _is_word(token.text) and not token.single_word
    }
    words = _find_words_containing(state, loose) if loose else {}
    encoded = subject.encode(*words.values())
    cut = {}
    for text, word_ids in zip(words, encoded, strict=True):
        if loose[text] in word_ids and len(word_ids) > 1:
            cut[text] = word_ids
    if not cut:
        return None
    first = next(iter(cut))
    ids = [loose[text] for text in cut]
    pieces = subject.quote_tokens(cut[first])
    return Problem(
        f"{subject.name(ids)} also {choose_form(ids, 'matches', 'match')} inside longer words, "
        "which are then cut apart.",
        fix=_choose_fix(subject, list(cut)),
        evidence=f"{quote(words[first])} was one token and is now {pieces}",
        ids=ids,
        sample=words[first],
    )


def _choose_fix(subject: Subject, texts: list[str]) -> Batch | None:
    """Learns the texts as words where it can, and makes the others match whole words only."""
    words = select_learnable(subject.snapshot, texts)
    # With its space, a whole word would have to follow another space.
    bare = tuple(text for text in texts if text not in words and not text.startswith(" "))
    edits: list[Edit] = [SetFlags(bare, {"single_word": True})] if bare else []
    if not words:
        return make_fix("Match whole words only", *edits)
    return make_fix("Learn as ordinary words", *edits, ExtendWords(tuple(words)))


def _is_word(text: str) -> bool:
    """Tells whether a text is one word.

    Scripts without capitals mostly have no spaces either, and so no whole words to match.
    """
    word = text.removeprefix(" ")
    return word.isalnum() and (word.isascii() or word.lower() != word.upper())


def _find_words_containing(state: State, parts: dict[str, int]) -> dict[str, str]:
    """Finds, for each part, the first word in the model's vocabulary that has it inside."""
    sizes = sorted({len(part) for part in parts if len(part) < _LONGEST})
    found: dict[str, str] = {}
    for token in state.base.tokens():
        if not token:
            continue
        word = as_text(to_token_bytes(token, state.spelling)).rstrip(" ")
        if not _is_word(word) or (state.spelling.continuation and not word.startswith(" ")):
            continue
        bare = word.lstrip(" ")
        for size in sizes:
            if size >= len(word):
                break
            for start in range(len(word) - size + 1):
                part = word[start : start + size]
                if part in parts and part != bare:
                    found.setdefault(part, word if part.startswith(" ") else bare)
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
    is_slow=True,
)
