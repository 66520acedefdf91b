"""What has to be known about single tokenizer classes, because trying cannot show it."""

from typing import Any

from tokview.core.spelling import Spelling


def python_spelling(tok: Any) -> Spelling:
    own = vars(tok)
    if "byte_decoder" in own:
        return Spelling(byte_alphabet="mapped")
    if "_utf_vocab_size" in own:
        return Spelling(byte_alphabet="raw")
    if "sp_model" in own or "spm_source" in own:
        return Spelling(space="▁", byte_fallback=True)
    if "wordpiece_tokenizer" in own:
        return Spelling(continuation="##")
    delimiter = own.get("_word_delimiter_token")
    return Spelling(space=str(delimiter) if delimiter else None)
