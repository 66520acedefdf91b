from itertools import islice

from tokview.backends import calls
from tokview.checks.rule import Problem, Rule, Subject
from tokview.checks.text_trials import find_dropped_characters
from tokview.core.errors import InputError
from tokview.core.phrases import quote, quote_all
from tokview.vocab.token_info import describe_token

_OWN_WORDS = 5
#: BERT's first letters come after a thousand unused slots.
_SEARCHED_IDS = 2_000


def detect(subject: Subject) -> Problem | None:
    if subject.encoding_failure:
        text, error = subject.encoding_failure
        return Problem(f"Encoding {quote(text)} raises.", evidence=str(error), sample=text)
    return (
        _detect_failing_truncation(subject)
        or _detect_dropped_characters(subject)
        or _detect_unknown_prefix(subject)
    )


def _detect_failing_truncation(subject: Subject) -> Problem | None:
    """Finds a call that works as it is, and raises once it truncates."""
    try:
        calls.encode_batch(subject.snapshot, ["a"])
    except InputError:  # Its call wants more than a text.
        return None
    try:
        calls.encode_batch(subject.snapshot, ["a"], truncation=True)
    except InputError as error:
        return Problem("Encoding with truncation=True raises.", evidence=str(error))
    return None


def _detect_dropped_characters(subject: Subject) -> Problem | None:
    dropped = find_dropped_characters(subject.snapshot)
    if not dropped:
        return None
    return Problem(
        f"Characters such as {quote_all(dropped)} are silently dropped, whole or in part: the "
        "vocabulary lacks them, and has no unknown token to stand in.",
        evidence=f"{quote(dropped[0])} gives {subject.quote_tokens(subject.encode(dropped[0])[0])}",
        sample=dropped[0],
        severity="warning",
    )


def _detect_unknown_prefix(subject: Subject) -> Problem | None:
    """Finds an unknown token that stands in front of even the vocabulary's own words."""
    state = subject.state
    unknown = subject.snapshot.unknown_id()
    if unknown is None:
        return None
    other_roles = set(state.roles_by_id.get(unknown, ())) - {"unk_token", "pad_token"}
    if other_roles:  # It may be in front as the BOS.
        return None
    searched = range(min(state.base.span, _SEARCHED_IDS))
    texts = (describe_token(state, id_).text.strip() for id_ in searched if id_ != unknown)
    words = list(islice(filter(str.isalpha, texts), _OWN_WORDS))
    encoded = list(map(subject.split, words))
    starts = len(state.affixes.prefix) + 1
    if not words or not all(unknown in ids[: min(starts, len(ids) - 1)] for ids in encoded):
        return None
    # Otherwise it is the word itself that is unknown.
    if any(set(ids) <= {unknown, *state.affixes.ids} for ids in encoded):
        return None
    return Problem(
        f"Every text starts with the unknown token {subject.name([unknown])}: the tokenizer puts "
        "something in front that its vocabulary lacks.",
        evidence=f"{quote(words[0])} gives {subject.quote_tokens(encoded[0])}",
        ids=[unknown],
        sample=words[0],
        severity="warning",
    )


RULE = Rule(
    code="cannot-encode",
    severity="error",
    needs="vocabulary",
    finds=(
        "Ordinary text that raises, with or without truncation. It is a warning where "
        "characters are silently dropped, or "
        "where every text gets the unknown token in front."
    ),
    why="A run stops at the first such row, or trains on other text than the dataset holds.",
    fix="None: the vocabulary or the pipeline has to be built again.",
    detect=detect,
)
