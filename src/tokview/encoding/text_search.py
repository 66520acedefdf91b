"""Finds what a message says in the text that a template made of it."""

import json
import re

#: A shorter text may turn up by chance inside another word.
_SURE_LENGTH = 3


def end_in(text: str, said: str, start: int = 0) -> int | None:
    """Where `said` ends, if it is there from `start` on, as it is, escaped or spaced otherwise."""
    said = said.strip()
    if len(said) >= _SURE_LENGTH and (at := text.find(said, start)) >= 0:
        return at + len(said)
    for form in dict.fromkeys((said, json.dumps(said)[1:-1])):
        at = text.find(form, start)
        while at >= 0 and _is_inside_a_word(text, at, at + len(form)):
            at = text.find(form, at + 1)
        if at >= 0:
            return at + len(form)
    words = re.findall(r"\w+", said)
    if words in ([], [said]):
        return None
    for word in words:
        if (start := text.find(word, start)) < 0:
            return None
        start += len(word)
    return start


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    is_touching = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
    return end - start < _SURE_LENGTH and is_touching
