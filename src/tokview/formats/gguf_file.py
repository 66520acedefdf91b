"""The tokenizer in a GGUF file, split as llama.cpp splits with it."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tokview.backends.driver import Driver
from tokview.backends.snapshot import ForeignFile
from tokview.core.errors import InputError
from tokview.core.limits import check_token_lengths
from tokview.core.llama_cpp import STRIPS_AFTER_MARKERS
from tokview.core.phrases import quote
from tokview.core.piece_table import Merge, PieceTable
from tokview.core.post_processor import Affixes, make_cls_sep_affixes
from tokview.core.state import Added
from tokview.formats import scored_pieces
from tokview.formats.assembly import Splitting, TokenizerParts, assemble, make_affixes
from tokview.formats.byte_level import build_byte_level, make_split_step
from tokview.formats.gguf_header import read_header
from tokview.formats.scored_pieces import SPACE, Piece, PieceKind, Spacing
from tokview.formats.sentencepiece_file import check_character_map
from tokview.formats.splitting_rules import APPROXIMATE, RULES

T = TypeVar("T")
_KEY_PREFIX = "tokenizer.ggml."
_TEMPLATE_KEY = "tokenizer.chat_template"
#: The format's name for each role, with its own spelling of "separator".
_ROLES = {
    "bos": "bos",
    "eos": "eos",
    "unk": "unknown",
    "sep": "seperator",
    "pad": "padding",
    "cls": "cls",
    "mask": "mask",
}
#: For each kind of model, the ids that hold where a file gives none.
_USUAL_IDS = {
    "llama": {"unk": 0, "bos": 1, "eos": 2},
    "bert": {"pad": 0, "unk": 100, "cls": 101, "sep": 102, "mask": 103},
    "t5": {"pad": 0, "eos": 1, "unk": 2},
    "gpt2": {},
    "gemma4": {},
}
_MATCHED_WHOLE = (PieceKind.UNKNOWN, PieceKind.CONTROL, PieceKind.USER_DEFINED)
_NEVER_STRIP = ("<unk>", "<s>", "<|endoftext|>")


def open_gguf(path: Path) -> Driver:
    """Opens the tokenizer in a GGUF file."""
    return assemble(_Gguf(path).parts())


class _Gguf:
    """The tokenizer's keys in a GGUF header, checked as they are read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = read_header(path)
        self._model = self._value("model", "none")
        if self._model in ("none", "no_vocab") or not self._list("tokens", str):
            raise InputError(
                f"{path.name} holds no tokenizer. Of a model in several files, open the first."
            )
        if self._model not in _USUAL_IDS:
            raise InputError(
                f"{path.name} has a tokenizer of the kind {quote(self._model)}. tokview reads "
                f"{', '.join(_USUAL_IDS)}."
            )
        self._pre = self._value("pre", "")
        self._rule = RULES.get(self._pre, APPROXIMATE)
        self._pieces = self._read_pieces()
        self._roles = self._read_roles()

    def _value(self, key: str, default: T) -> T:
        """Gives the value of one of the tokenizer's keys, which must have the default's type."""
        value = self._values.get(_KEY_PREFIX + key, default)
        if not isinstance(value, type(default)):
            raise self._damaged(f"{_KEY_PREFIX}{key} is {quote(value)}")
        return value

    def _list(self, key: str, kind: Any) -> list[Any]:
        """Gives a list of `kind` from one of the tokenizer's keys. Empty if it is missing."""
        values: list[Any] = self._value(key, [])
        if values and not isinstance(values[0], kind):
            raise self._damaged(f"{_KEY_PREFIX}{key} lists {quote(values[0])}")
        return values

    def _damaged(self, what: str) -> InputError:
        return InputError(f"{self._path.name} is damaged: {what}.")

    def _read_pieces(self) -> list[Piece]:
        """Reads each token with its score and its kind."""
        texts = self._list("tokens", str)
        check_token_lengths(self._path.name, texts)
        scores = self._list("scores", int | float) or [0.0] * len(texts)
        kinds = self._list("token_type", int) or [PieceKind.NORMAL] * len(texts)
        if min(len(scores), len(kinds)) < len(texts):
            raise self._damaged(f"it has fewer scores or kinds than its {len(texts):,} tokens")
        if any(map(math.isnan, scores)):
            raise self._damaged("a score is not a number")
        pieces = list(map(Piece, texts, scores, kinds))
        # Text gives the last of equal tokens. The others need names of their own to keep their ids.
        last = dict(zip(texts, range(len(texts)), strict=True))
        if len(last) < len(texts) or "" in last:
            for id_, text in enumerate(texts):
                if not text or last[text] != id_:
                    pieces[id_] = Piece(f"[EMPTY_{id_}]", 0.0, PieceKind.UNUSED)
        return pieces

    def _read_roles(self) -> dict[str, int]:
        """Reads the id of each role, such as "eos". An id with no token is left out."""
        ids = dict(_USUAL_IDS[self._model])
        for role, key in _ROLES.items():
            id_ = self._value(f"{key}_token_id", -1)
            if 0 <= id_ < len(self._pieces):
                ids[role] = id_
        if self._model == "bert":  # It calls the first and the last token by either name.
            ids["cls"] = ids.pop("bos", ids["cls"])
            ids.pop("eos", None)
        return {role: id_ for role, id_ in ids.items() if id_ < len(self._pieces)}

    def parts(self) -> TokenizerParts:
        """Gives all that `assemble` needs."""
        splitting = self._splitting()
        ends = [self._value(f"{name}_token_id", -1) for name in ("eot", "eom")]
        stops = tuple(id_ for id_ in ends if id_ >= 0)
        return TokenizerParts(
            name=str(self._path),
            source=ForeignFile("GGUF", self._path, self._doubt(), self._lacks_scores(), stops),
            splitting=splitting,
            added=self._added(splitting.table.tokens),
            roles={f"{role}_token": id_ for role, id_ in self._roles.items()},
            affixes=self._affixes(),
            templates=self._templates(),
            max_length=self._context_length(),
        )

    def _templates(self) -> dict[str, str]:
        templates = {}
        for key, text in self._values.items():
            found = re.fullmatch(rf"{_TEMPLATE_KEY}(\.\w+)?", key)
            if found and isinstance(text, str) and text:
                name = key.removeprefix(_TEMPLATE_KEY).removeprefix(".")
                templates[name or "default"] = text
        return templates

    def _context_length(self) -> int | None:
        architecture = self._values.get("general.architecture")
        length = self._values.get(f"{architecture}.context_length")
        return length if type(length) is int and length > 0 else None

    def _lacks_scores(self) -> bool:
        """Tells whether a SentencePiece BPE was converted with one score for all its tokens."""
        if self._model != "llama":
            return False
        scores = [piece.score for piece in self._pieces if piece.kind == PieceKind.NORMAL]
        return len(scores) > 1 and min(scores) == max(scores)

    def _doubt(self) -> str | None:
        """Says why the splitting may differ from the original tokenizer's, if it may."""
        if self._lacks_scores():
            return "all its tokens have one score, so llama.cpp merges from left to right"
        if self._model != "gpt2" or self._pre in RULES:
            return None
        if self._pre in ("", "default"):
            return f"{self._path.name} does not name its pre-tokenizer"
        return f"tokview does not know the pre-tokenizer {quote(self._pre)}"

    def _added(self, tokens: Mapping[int, str]) -> dict[int, Added]:
        """Gives the tokens that llama.cpp matches whole, as added tokens."""
        strips = STRIPS_AFTER_MARKERS.search(str(self._values.get("general.name"))) is not None
        return {
            id_: Added(
                tokens[id_],
                special=piece.kind != PieceKind.USER_DEFINED,
                rstrip=strips and piece.text not in _NEVER_STRIP,
            )
            for id_, piece in enumerate(self._pieces)
            if piece.kind in _MATCHED_WHOLE
        }

    def _affixes(self) -> Affixes:
        roles = self._roles
        if self._model == "bert" and roles.keys() >= {"cls", "sep"}:
            return make_cls_sep_affixes("BertProcessing", roles["cls"], roles["sep"])
        usually_adds_bos = self._model == "llama" or (self._model == "gpt2" and self._rule.adds_bos)
        adds_bos = self._value("add_bos_token", usually_adds_bos) or self._model == "gemma4"
        adds_eos = self._value("add_eos_token", self._model == "t5")
        bos = roles.get("bos") if adds_bos else None
        eos = roles.get("eos") if adds_eos else None
        return make_affixes(bos, eos)

    def _splitting(self) -> Splitting:
        """Builds the model and its stages, for the kind of tokenizer that the file names."""
        pieces = self._pieces
        if self._model == "llama":
            return scored_pieces.build_scored_bpe(
                pieces, Spacing(self._value("add_space_prefix", True))
            )
        if self._model == "t5":
            spacing = Spacing(
                self._value("add_space_prefix", False),
                self._value("remove_extra_whitespaces", False),
                self._value("precompiled_charsmap", b""),
            )
            if spacing.character_map:
                check_character_map(self._path.name, spacing.character_map)
            return scored_pieces.build_unigram(pieces, spacing)
        if self._model == "bert":
            return self._wordpiece()
        tokens = {id_: piece.text for id_, piece in enumerate(pieces)}
        if self._model == "gemma4":
            table = PieceTable("BPE", tokens, self._merges(), {}, {"byte_fallback": True})
            decoders = scored_pieces.make_space_decoders(strips_prefix=False)
            return Splitting(table, [scored_pieces.make_replace_step(" ", SPACE)], (), decoders)
        splits = list(map(make_split_step, self._rule.patterns))
        splitting = build_byte_level(
            tokens, self._merges(), splits, whole_words=self._rule.whole_words
        )
        if self._value("normalizer.nfc", False):
            return replace(splitting, normalizers=[{"type": "NFC"}])
        return splitting

    def _merges(self) -> list[Merge]:
        """Reads the merges, without those of pieces that are no tokens.

        llama.cpp overlooks such a merge, and the library would fail on it.
        """
        known = {piece.text for piece in self._pieces}
        merges = []
        for line in self._list("merges", str):
            cut = line.find(" ", 1)
            left = line[:cut]
            right = line[cut + 1 :]
            if left in known and right in known and left + right in known:
                merges.append((left, right))
        if not merges and _KEY_PREFIX + "merges" not in self._values:
            raise self._damaged("its BPE tokenizer has no merges")
        return merges

    def _wordpiece(self) -> Splitting:
        """Builds BERT's WordPiece.

        The format marks the start of a word, where WordPiece marks what goes on with one.
        """

        def stored(piece: Piece) -> str:
            if piece.kind != PieceKind.NORMAL or re.fullmatch(r"\[.+\]", piece.text):
                return piece.text
            is_start = piece.text.startswith(SPACE) and piece.text != SPACE
            return piece.text[1:] if is_start else "##" + piece.text

        tokens = dict(enumerate(map(stored, self._pieces)))
        if "unk" not in self._roles:
            raise self._damaged("its WordPiece tokenizer has no unknown token")
        options = {"unk_token": tokens[self._roles["unk"]], "continuing_subword_prefix": "##"}
        lowers = self._value("normalizer.lowercase", True)
        cleaning = {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "lowercase": lowers,
            "strip_accents": self._value("normalizer.strip_accents", lowers),
        }
        return Splitting(
            PieceTable("WordPiece", tokens, [], {}, options),
            [cleaning],
            [{"type": "BertPreTokenizer"}],
            [{"type": "WordPiece", "prefix": "##", "cleanup": True}],
        )
