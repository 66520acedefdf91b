"""Probes what a tokenizer does with text, using texts that tend to tell two tokenizers apart."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.diffing.change import Change

PROBE_TEXTS = (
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
#: How many tokens with a role, and how many of the newest, are probed.
_MOST_TOKENS = 12
#: How often a text is encoded, to see whether its ids vary.
_DRAWS = 20


@dataclass(frozen=True, repr=False)
class Failure:
    """Stands for a call that raised. Two failures are equal, whatever their messages."""

    message: str = field(compare=False)

    def __repr__(self) -> str:
        return f"an error ({self.message})"


class ProbeResult(NamedTuple):
    """What one input gave. Each part is a `Failure` where the tokenizer raised."""

    ids: Any
    #: None if it was not decoded.
    decoded: Any


def probe(encode: Callable[[], Any], decode: Callable[[Any], Any] | None = None) -> ProbeResult:
    """Encodes one input, and decodes its ids if `decode` is given."""
    ids = try_call(encode)
    if decode is None:
        return ProbeResult(ids, None)
    if isinstance(ids, Failure):
        return ProbeResult(ids, ids)
    return ProbeResult(ids, try_call(partial(decode, ids)))


def try_call(call: Callable[[], Any]) -> Any:
    """Gives the result of a call, or a `Failure` if it is refused."""
    try:
        return call()
    except TokviewError as error:
        return Failure(str(error.__cause__ or error))


def list_notable_tokens(snapshot: Snapshot) -> list[str]:
    """Lists the tokens that are worth probing: those with a role, and the newest added ones."""
    added = snapshot.state.added
    newest = [added[id_].text for id_ in islice(reversed(list(added)), _MOST_TOKENS)]
    return [*islice(snapshot.state.roles.values(), _MOST_TOKENS), *newest]


def is_splitting_random(snapshot: Snapshot) -> bool:
    """Tells whether a text's ids vary, as with BPE dropout or SentencePiece sampling.

    Then no sample proves a difference.
    """

    def has_varying_ids() -> bool:
        text = " ".join(PROBE_TEXTS)
        first, *rest = [_probe_snapshot(snapshot, (text,), False) for _ in range(_DRAWS)]
        return any(result != first for result in rest)

    return snapshot.derived("random", has_varying_ids)


def find_probe_changes(
    a: Snapshot, b: Snapshot, tokens: Iterable[str], decode: bool
) -> Iterator[Change]:
    """Finds the sample texts that two tokenizers treat differently. Some hold the `tokens`."""
    tokens = [*tokens, *list_notable_tokens(a), *list_notable_tokens(b)]
    samples: list[tuple[str, ...]] = [(text,) for text in (*PROBE_TEXTS, *_put_into_texts(tokens))]
    samples.append(_PAIR)
    for inputs in samples:
        before = _probe_snapshot(a, inputs, decode)
        after = _probe_snapshot(b, inputs, decode)
        if before == after:
            continue
        if is_splitting_random(a) and is_splitting_random(b):
            return
        subject = inputs[0] if len(inputs) == 1 else inputs
        if before.ids != after.ids:
            yield Change("probes", subject, _as_shown(before.ids), _as_shown(after.ids))
        else:
            yield Change("probes", subject, _as_shown(before.decoded), _as_shown(after.decoded))


def _put_into_texts(tokens: Iterable[str]) -> list[str]:
    """Puts text around each token, which is where `legacy`, stripping and normalizing show."""
    distinct = dict.fromkeys(token for token in tokens if token)
    texts = []
    for token in islice(distinct, 3 * _MOST_TOKENS):
        texts += [f"ok{token}ok", f"a {token} b"]
    return texts


def _probe_snapshot(snapshot: Snapshot, inputs: tuple[str, ...], decode: bool) -> ProbeResult:
    """Probes a text or a pair, on the snapshot's twin."""

    def encode() -> list[int]:
        if len(inputs) == 2:
            return calls.encode(snapshot, *inputs).ids
        return calls.encode_to_ids(snapshot, *inputs)

    return probe(encode, partial(calls.decode, snapshot) if decode else None)


def _as_shown(part: Any) -> Any:
    return "an error" if isinstance(part, Failure) else part
