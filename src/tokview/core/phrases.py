"""How messages name tokens and count things."""

import difflib
from collections.abc import Collection, Iterable
from itertools import islice

_LONGEST_QUOTE = 80


def quote(value: object) -> str:
    """Gives a short repr, in which invisible and bidi characters appear as escapes."""
    shown = repr(value)
    if len(shown) <= _LONGEST_QUOTE:
        return shown
    head = shown[: _LONGEST_QUOTE - 20]
    tail = shown[-12:]
    if isinstance(value, list) and ", " in head and ", " in tail:  # Half an id is another id.
        return f"{head.rpartition(', ')[0]}, …, {tail.partition(', ')[2]}"
    return f"{head}…{tail}"


def printable(text: str) -> str:
    """Writes what is not printable as escapes, so that a file's name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def printable_lines(text: str) -> str:
    """Escapes as `printable` does, but keeps the line breaks."""
    return "\n".join(map(printable, text.split("\n")))


def count(number: int, noun: str) -> str:
    """Writes a number with its noun, such as "1 token" or "1,000 tokens"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def choose_form(subjects: Collection[object], one: str, several: str) -> str:
    """Chooses the singular or the plural form, by how many subjects there are."""
    return one if len(subjects) == 1 else several


def join_phrases(parts: Iterable[str], total: int | None = None, most: int = 4) -> str:
    """Joins parts as "a, b and c", or as "a, b and 7 more" if there are more than `most`.

    With `total`, only the parts that are shown are consumed.
    """
    if total is None:
        parts = list(parts)
        total = len(parts)
    shown = list(islice(parts, most if total <= most else most - 1))
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    head = ", ".join(shown[:-1])
    last = shown[-1] if shown else ""
    if head and last:
        return f"{head} and {last}"
    return head or last


def quote_all(values: Collection[object], most: int = 4) -> str:
    """Quotes the first few values, and joins them as `joined` does."""
    return join_phrases(map(quote, values), len(values), most)


def suggest_closest(word: str, options: Iterable[str]) -> str:
    """Gives a sentence to append to an error, or nothing when no option is close."""
    close = difflib.get_close_matches(word[:200], list(islice(options, 5000)), n=1, cutoff=0.7)
    return f" Did you mean {quote(close[0])}?" if close else ""
