"""The library's Rust BPE trainer, on words that are written with one character for each token."""

from collections.abc import Iterable, Sequence

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.core.piece_table import Merge

#: Between the words of a line.
GAP = " "


def train_merges(
    lines: Iterable[str], alphabet: Sequence[str], most: int, least_count: int
) -> list[Merge]:
    backend = _around(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + most,
        min_frequency=least_count,
        initial_alphabet=list(alphabet),
        show_progress=False,
    )
    backend.train_from_iterator(lines, trainer)
    return RustVocabulary(backend.model).merges() or []


def split_by(
    merges: Sequence[Merge], alphabet: Sequence[str]
) -> "tuple[Tokenizer, dict[str, int]]":
    """A backend with these merges, and its ids."""
    texts = dict.fromkeys([*alphabet, *(left + right for left, right in merges)])
    ids = {text: id_ for id_, text in enumerate(texts)}
    return _around(models.BPE(ids, list(merges))), ids


def _around(model: object) -> Tokenizer:
    backend = Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(GAP)
    return backend
