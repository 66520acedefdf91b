"""The one probe of what a tokenizer does with text, and the texts that tend to tell two apart."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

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


@dataclass(frozen=True, repr=False)
class Failure:
    """Stands for a call that raised. Two failures are equal, whatever their messages."""

    message: str = field(compare=False)

    def __repr__(self) -> str:
        return f"an error ({self.message})"


class Probed(NamedTuple):
    """What one input gave. Each part is a `Failure` where the tokenizer raised."""

    ids: Any
    #: None if it was not decoded.
    decoded: Any


def probe(encode: Callable[[], Any], decode: Callable[[Any], Any] | None = None) -> Probed:
    """Encodes one input, and decodes its ids if `decode` is given."""
    ids = attempt(encode)
    if decode is None:
        return Probed(ids, None)
    return Probed(ids, ids if isinstance(ids, Failure) else attempt(partial(decode, ids)))


def attempt(call: Callable[[], Any]) -> Any:
    """Gives the result of a call, or a `Failure` if it is refused."""
    try:
        return call()
    except TokviewError as error:
        return Failure(str(error.__cause__ or error))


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
        first, *rest = (_probe_snapshot(snapshot, (" ".join(TEXTS),), False) for _ in range(_DRAWS))
        return any(outcome != first for outcome in rest)

    return snapshot.derived("random", varies)


def probe_changes(
    a: Snapshot, b: Snapshot, tokens: Iterable[str], decode: bool
) -> Iterator[Change]:
    texts = [*TEXTS, *token_probes([*tokens, *notable_tokens(a), *notable_tokens(b)])]
    for inputs in [*((text,) for text in texts), _PAIR]:
        before, after = _probe_snapshot(a, inputs, decode), _probe_snapshot(b, inputs, decode)
        for was, now in zip(before, after, strict=True):
            if was != now:
                if splits_at_random(a) and splits_at_random(b):
                    return
                yield Change(
                    "probes",
                    inputs[0] if len(inputs) == 1 else inputs,
                    _as_shown(was),
                    _as_shown(now),
                )
                break


def _probe_snapshot(snapshot: Snapshot, inputs: tuple[str, ...], decode: bool) -> Probed:
    """Probes a text or a pair, on the snapshot's twin."""

    def encode() -> list[int]:
        if len(inputs) == 2:
            return calls.encode(snapshot, *inputs).ids
        return calls.split(snapshot, *inputs)

    return probe(encode, partial(calls.decode, snapshot) if decode else None)


def _as_shown(part: Any) -> Any:
    return "an error" if isinstance(part, Failure) else part
