from itertools import islice

from tokview.backends import calls
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote, quoted
from tokview.core.pipeline import Pipeline
from tokview.vocab.token_info import row

_CHARACTERS = "aqzAZ07.,!?'-(#éüñßЖя中あ한ا€🙂"
_OWN_WORDS = 5


def detect(subject: Subject) -> Problem | None:
    if subject.encoding_failure:
        text, error = subject.encoding_failure
        return Problem(f"Encoding {quote(text)} raises.", evidence=str(error), sample=text)
    return _lost_characters(subject) or _unknown_prefix(subject)


def _lost_characters(subject: Subject) -> Problem | None:
    """A BPE model with no unknown token skips what it has no token for."""
    if subject.state.pipeline is None or subject.state.base.kind != "BPE":
        return None

    def is_lost(character: str) -> bool:
        _, pieces = calls.stages(subject.snapshot, character, is_start=False)
        symbols = list("".join(piece for piece, _ in pieces))
        return not all(calls.encode_bare(subject.snapshot, Pipeline(), symbols))

    lost = [c for c in _CHARACTERS if c not in subject.state.added_ids and is_lost(c)]
    if not lost:
        return None
    return Problem(
        f"Characters such as {quoted(lost)} are silently dropped, whole or in part: the "
        "vocabulary lacks them, and has no unknown token to stand in.",
        evidence=f"{quote(lost[0])} gives {subject.tokens(subject.encode(lost[0])[0])}",
        sample=lost[0],
        severity="warning",
    )


def _unknown_prefix(subject: Subject) -> Problem | None:
    state, unknown = subject.state, subject.snapshot.unknown_id()
    if unknown is None or set(state.roles_by_id.get(unknown, ())) - {"unk_token", "pad_token"}:
        return None
    texts = (row(state, id_).text.strip() for id_ in range(state.base.span) if id_ != unknown)
    words = list(islice(filter(str.isalpha, texts), _OWN_WORDS))
    encoded = list(map(subject.split, words))
    starts = len(state.layout.prefix) + 1
    if not words or not all(unknown in ids[: min(starts, len(ids) - 1)] for ids in encoded):
        return None
    # Otherwise it is the word itself that is unknown.
    if any(set(ids) <= {unknown, *state.layout.ids} for ids in encoded):
        return None
    return Problem(
        f"Every text starts with the unknown token {subject.name([unknown])}: the tokenizer puts "
        "something in front that its vocabulary lacks.",
        evidence=f"{quote(words[0])} gives {subject.tokens(encoded[0])}",
        ids=[unknown],
        sample=words[0],
        severity="warning",
    )


RULE = Rule(
    code="cannot-encode",
    severity="error",
    needs="vocabulary",
    finds=(
        "Ordinary text that raises. It is a warning where characters are silently dropped, or "
        "where every text gets the unknown token in front."
    ),
    why="A run stops at the first such row, or trains on other text than the dataset holds.",
    fix="None: the vocabulary or the pipeline has to be built again.",
    detect=detect,
)
