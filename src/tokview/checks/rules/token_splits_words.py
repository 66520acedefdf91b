from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import agree, quote
from tokview.core.state import State
from tokview.edits.set_flags import SetFlags

_LONGEST = 24


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if state.pipeline is None:
        return None
    loose = {
        token.text: id_
        for id_, token in state.added.items()
        if token.text.isalnum() and token.text.isascii() and not token.single_word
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
        fix("Match whole words only", SetFlags(tuple(cut), {"single_word": True})),
        f"{quote(words[first])} was one token and is now {subject.tokens(cut[first])}",
        ids,
        words[first],
    )


def _words_containing(state: State, parts: dict[str, int]) -> dict[str, str]:
    """For each part, the first word in the model's vocabulary that has it inside."""
    sizes = sorted({len(part) for part in parts if len(part) < _LONGEST})
    found: dict[str, str] = {}
    for token in state.base.tokens():
        word = (token or "").lstrip("Ġ▁")
        if word.isascii() and word.isalnum():
            for size in (size for size in sizes if size < len(word)):
                for start in range(len(word) - size + 1):
                    if (part := word[start : start + size]) in parts:
                        found.setdefault(part, word)
            if len(found) == len(parts):
                break
    return found


RULE = Rule(
    code="token-splits-words",
    severity="warning",
    needs="vocabulary",
    finds=(
        "An added token of letters or digits that also matches inside longer words, such as "
        "`orma` in `information`."
    ),
    why="Words that the model knows are cut into pieces that it has never seen together.",
    fix="Sets `single_word=True`.",
    detect=detect,
)
