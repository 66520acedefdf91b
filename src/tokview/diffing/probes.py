"""Texts on which tokenizers that differ tend to give different ids."""

from collections.abc import Iterable, Iterator
from itertools import islice

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.diffing.change import Change

TEXTS = (
    "Hello, World! It's a tokenizer's test .",
    "x  1\n\n2",
    " leading and trailing ",
    "tabs\tand\r\nnew lines\n",
    "12345678 3.14 1,000",
    "Café naïve Straße ＡＢＣ ﬁ e\u0301",
    "你好，世界 こんにちは 안녕",
    "Привет مرحبا שלום",
    "🙂👩‍👩‍👧 \u200b\x07",
    "def f(x):\n    return x**2  # ok",
    "",
)
_PAIR = ("One question?", "One answer.")
_MOST_TOKENS = 12
_DRAWS = 20


def token_probes(tokens: Iterable[str]) -> list[str]:
    """Text glued to a token is where `legacy`, stripping and normalizing show."""
    chosen = islice(dict.fromkeys(filter(None, tokens)), 3 * _MOST_TOKENS)
    return [text for token in chosen for text in (f"ok{token}ok", f"a {token} b")]


def notable_tokens(snapshot: Snapshot) -> list[str]:
    added = snapshot.state.added
    newest = [added[id_].text for id_ in islice(reversed(list(added)), _MOST_TOKENS)]
    return [*islice(snapshot.state.roles.values(), _MOST_TOKENS), *newest]


def splits_at_random(snapshot: Snapshot) -> bool:
    """As with BPE dropout or SentencePiece sampling. Then no sample proves a difference."""

    def varies() -> bool:
        first, *rest = (_outcome(snapshot, (" ".join(TEXTS),), False) for _ in range(_DRAWS))
        return any(outcome != first for outcome in rest)

    return snapshot.derived("random", varies)


def probe_changes(
    a: Snapshot, b: Snapshot, tokens: Iterable[str], decode: bool
) -> Iterator[Change]:
    texts = [*TEXTS, *token_probes([*tokens, *notable_tokens(a), *notable_tokens(b)])]
    for inputs in [*((text,) for text in texts), _PAIR]:
        before, after = _outcome(a, inputs, decode), _outcome(b, inputs, decode)
        for was, now in zip(before, after, strict=True):
            if was != now:
                if splits_at_random(a) and splits_at_random(b):
                    return
                yield Change("probes", inputs[0] if len(inputs) == 1 else inputs, was, now)
                break


def _outcome(snapshot: Snapshot, inputs: tuple[str, ...], decode: bool) -> tuple[object, object]:
    try:
        is_pair = len(inputs) == 2
        ids = calls.encode(snapshot, *inputs).ids if is_pair else calls.split(snapshot, *inputs)
        return ids, calls.decode(snapshot, ids) if decode else None
    except TokviewError:
        return "an error", None
