"""How messages name tokens and count things."""

import difflib
from collections.abc import Collection, Iterable
from itertools import islice

_LONGEST_QUOTE = 80


def quote(value: object) -> str:
    """A short repr, so invisible and bidi characters appear as escapes."""
    shown = repr(value)
    if len(shown) <= _LONGEST_QUOTE:
        return shown
    head, tail = shown[: _LONGEST_QUOTE - 20], shown[-12:]
    if isinstance(value, list) and ", " in head and ", " in tail:  # Half an id is another id.
        return f"{head.rpartition(', ')[0]}, …, {tail.partition(', ')[2]}"
    return f"{head}…{tail}"


def printable(text: str) -> str:
    """Writes what is not printable as escapes, so that a file's name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """As `printable`, but line breaks stay."""
    return "\n".join(map(printable, text.split("\n")))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def agree(subjects: Collection[object], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def joined(parts: Iterable[str], total: int | None = None, most: int = 4) -> str:
    """'a, b and c', or 'a, b and 7 more'. With `total`, only the parts shown are consumed."""
    if total is None:
        parts = list(parts)
        total = len(parts)
    shown = list(islice(parts, most if total <= most else most - 1))
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(values: Collection[object], most: int = 4) -> str:
    return joined(map(quote, values), len(values), most)


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no option is close."""
    close = difflib.get_close_matches(word[:200], list(islice(options, 5000)), n=1, cutoff=0.7)
    return f" Did you mean {quote(close[0])}?" if close else ""
