"""Byte-level BPE, as GGUF, tiktoken and Tekken files describe it."""

from collections.abc import Mapping, Sequence

from tokview.core.piece_table import Merge, PieceTable
from tokview.core.vocabulary import BYTE_SYMBOLS
from tokview.formats.assembly import Splitting, Step, find_implied_merges
from tokview.formats.splitting_rules import GPT2

_AS_SYMBOLS = dict(enumerate(BYTE_SYMBOLS))
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def make_split_step(pattern: str, *, drops_the_rest: bool = False) -> Step:
    """Writes the step that cuts text at a regex's matches, and keeps or drops what is between."""
    behavior = "Removed" if drops_the_rest else "Isolated"
    return {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": behavior,
        "invert": drops_the_rest,
    }


def build_byte_level(
    tokens: Mapping[int, str], merges: Sequence[Merge], splits: Sequence[Step], *, whole_words: bool
) -> Splitting:
    """Builds a byte-level BPE that first cuts text by `splits`.

    With `whole_words`, a word that is a token is taken as it is, without merging.
    """
    steps = list(splits)
    ends_with_gpt2 = steps[-1:] == [make_split_step(GPT2)]
    if ends_with_gpt2:  # The ByteLevel step has that regex built in.
        steps.pop()
    steps.append({**_BYTE_LEVEL, "use_regex": ends_with_gpt2})
    return Splitting(
        PieceTable("BPE", tokens, merges, {}, {"ignore_merges": whole_words}),
        pre_tokenizers=steps,
        decoders=[{**_BYTE_LEVEL, "use_regex": True}],
    )


def build_from_ranks(
    ranks: Mapping[bytes, int], special: Mapping[int, str], splits: Sequence[Step]
) -> Splitting:
    """Builds a byte-level BPE from tiktoken's ranks.

    Ranks name no merges: any two tokens that spell a third may be joined, the lowest first.
    """
    ids = {data.decode("latin-1").translate(_AS_SYMBOLS): id_ for data, id_ in ranks.items()}
    found = sorted(
        (ids[token], ids[left], left, right) for token, left, right in find_implied_merges(ids)
    )
    tokens = {id_: token for token, id_ in ids.items()} | dict(special)
    merges = [(left, right) for _, _, left, right in found]
    return build_byte_level(tokens, merges, splits, whole_words=True)
