"""Tells a query in the stored spelling, such as "Ġthe", from one about what tokens read as."""

from tokview.core.spelling import BYTE_OF_SYMBOL, Spelling

#: A space, a newline and a tab. The other symbols are also everyday letters, such as ñ and č.
_BYTE_MARKERS = ("Ġ", "Ċ", "ĉ")


def is_stored_form(text: str, spelling: Spelling) -> bool:
    """Whether it holds something that only the stored spelling would put there."""
    markers = [spelling.space, spelling.continuation, spelling.word_end]
    if spelling.byte_fallback:
        markers.append("0x")
    if spelling.byte_alphabet == "mapped":
        markers += _BYTE_MARKERS
        data = bytes(BYTE_OF_SYMBOL.get(char, 0) for char in text)
        if not data.decode(errors="ignore").isascii():  # As "Ã©" spells "é".
            return True
    return any(marker in text for marker in markers if marker and marker != " ")


def may_be_stored_form(text: str, spelling: Spelling, *, is_whole: bool) -> bool:
    """As "âĢ", two thirds of a character. But "çı" is one too, and also Turkish."""
    has_symbols = not text.isascii() and all(char in BYTE_OF_SYMBOL for char in text)
    return spelling.byte_alphabet == "mapped" and has_symbols and (is_whole or len(text) > 1)
