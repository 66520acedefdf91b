"""What is known about each token of a trace."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokview.backends.calls import Span
from tokview.vocab.token_info import TokenInfo


@dataclass
class Details:
    """Columns with an entry for each shown token, the truncated ones included."""

    ids: Sequence[int]
    spans: Sequence[Span] | None = None
    sequences: Sequence[int | None] | None = None
    type_ids: Sequence[int] | None = None
    attention: Sequence[int] | None = None
    inserted: Sequence[int] | None = None
    trained: Sequence[int] | None = None
    cut: Collection[int] = field(default_factory=frozenset)
    from_content: Collection[int] = field(default_factory=frozenset)
    #: Where the second and later sequences of a packed row start.
    starts: Collection[int] = ()


class Alternative(NamedTuple):
    """A token that the model found likely in some place."""

    row: TokenInfo
    probability: float


class Scores(NamedTuple):
    """What a model made of the tokens that it predicted, by their positions in `Details`."""

    losses: dict[int, float]
    alternatives: dict[int, list[Alternative]]


class TracedToken(NamedTuple):
    """One of `Trace.tokens()`. Its `row` has `id`, `token`, `text`, `data` and `kind`."""

    row: TokenInfo
    span: Span | None
    sequence: int | None
    type_id: int
    attention: int
    #: Put there by the post-processor.
    inserted: bool
    #: None when nothing says which tokens are trained on.
    trained: bool | None
    cut: bool
    unknown: bool
    #: A control token that came from a message's content, and not from the template.
    from_content: bool
    #: In nats. None unless a model has scored the trace and predicts this token.
    loss: float | None = None
    #: The likeliest tokens in its place, which may include itself.
    alternatives: Sequence[Alternative] = ()
