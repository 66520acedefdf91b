"""A text file with one token or range on each line."""

import re

from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.state import Added
from tokview.edits.token_lists import parse_tokens
from tokview.importing.listing import BRACKETED, Listing, refuse_what_is_no_token


def read_lines(name: str, text: str) -> Listing:
    text = re.sub(r"\r+\n?", "\n", text)
    if tabbed := next((line for line in text.split("\n") if "\t" in line.strip()), None):
        raise InputError(
            f"{name} has a tab inside the line {quote(tabbed)}. For columns, start the file with "
            'the header token and role; for a token with a tab, write it as "a\\tb".'
        )
    try:
        listing, tokens = Listing(name), parse_tokens(text)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    # A header is dropped only above markers; among ordinary words, "token" may be one of them.
    heads = [at for at, token in enumerate(tokens[:20]) if token.lower() in ("token", "tokens")]
    if heads and all(BRACKETED.fullmatch(token) for token in tokens[heads[-1] + 1 :]):
        above = tokens[: heads[-1]]
        if tokens[heads[-1] + 1 :] and not any(map(BRACKETED.fullmatch, above)):
            tokens = tokens[heads[-1] + 1 :]
    for token in tokens:
        listing.add(Added(token))
    refuse_what_is_no_token(listing, has_header=False)
    return listing
