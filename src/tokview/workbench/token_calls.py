"""The calls that add, rename and remove tokens, and set their flags."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

from tokview.core.files import read_name_and_bytes
from tokview.core.state import FLAGS
from tokview.edits.add import Add
from tokview.edits.claim import Claim
from tokview.edits.remove import Remove
from tokview.edits.rename import Rename
from tokview.edits.set_flags import SetFlags
from tokview.edits.token_lists import as_tokens
from tokview.importing.import_edit import ImportOptions, make_import_edit
from tokview.importing.import_plan import ImportPlan
from tokview.saving.destination import PathLike
from tokview.workbench.workbench_base import TokenOrId, WorkbenchBase

if TYPE_CHECKING:
    from tokenizers import AddedToken


class TokenCalls(WorkbenchBase):
    def add(
        self,
        tokens: "str | AddedToken | Iterable[str | AddedToken]",
        *,
        special: bool | None = None,
        lstrip: bool | None = None,
        rstrip: bool | None = None,
        single_word: bool | None = None,
        normalized: bool | None = None,
        promote: bool = False,
        skip_ordinary: bool = False,
        force: bool = False,
        **unknown: NoReturn,
    ) -> list[int]:
        """Appends tokens to the vocabulary. One that is added already keeps its id and flags.

        A text becomes a special token, and an `AddedToken` keeps its own flags. A flag that you
        pass here overrides both.

        Args:
            tokens: One or many. A lone string may be a range, such as "<a{0..9}>".
            special: Lists them in `all_special_tokens`, so `skip_special_tokens` drops them.
                Pass False for words.
            lstrip: The token swallows the whitespace before it.
            rstrip: The token swallows the whitespace after it.
            single_word: It is not matched inside a longer word.
            normalized: It is matched after the normalizer has run. By default, only texts with
                `special=False` are.
            promote: Allows a text that is an ordinary token already, such as "the". It keeps its
                id but is then matched first, so words such as "other" are split differently.
            skip_ordinary: Leaves out each word that already encodes to one ordinary token, and
                returns that token's id for it.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Returns:
            The id of each token, in your order.

        Raises:
            EditError: The edit was refused, and nothing changed.
            InputError: An argument cannot be used, or is past a limit.

        Example:
            >>> bench.add(["<audio>", "<image>"])
            [1014, 1015]
        """
        flags = _collect_flags(special, lstrip, rstrip, single_word, normalized, unknown)
        edit = Add(as_tokens(tokens), flags, promote, skip_ordinary, force=force)
        return self._run_change(self._session.apply, edit).ids

    def claim(self, tokens: str | Iterable[str], *, force: bool = False) -> list[int]:
        """Puts special tokens into free reserved slots, so the model needs no new rows.

        Args:
            tokens: One or many. A lone string may be a range. Each takes the lowest free slot.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Returns:
            The id of each token, in your order. One that is added already keeps its id.

        Raises:
            EditError: There are too few free slots, or a token is an ordinary one.
            InputError: An argument cannot be used, or is past a limit.

        Example:
            >>> bench.claim("<audio>")
            [994]
        """
        return self._run_change(self._session.apply, Claim(as_tokens(tokens), force=force)).ids

    def rename(
        self, token: TokenOrId, new: str, *, promote: bool = False, force: bool = False
    ) -> None:
        """Renames a token everywhere: in roles, chat templates and the processor. It keeps its id.

        Args:
            token: Its present text, or its id.
            new: Its new text.
            promote: Allows renaming an ordinary token. It becomes a special one, and text that
                was split into it is split differently.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load. It also allows a name that a chat template or a
                class's code would not follow.

        Raises:
            EditError: The new name is taken, or the token is a piece of a BPE merge.
            InputError: An argument cannot be used.

        Example:
            >>> bench.rename("<|reserved_0|>", "<audio>")
        """
        self._run_change(self._session.apply, Rename(token, new, promote, force=force))

    def remove(self, tokens: TokenOrId | Iterable[TokenOrId], *, force: bool = False) -> None:
        """Removes added tokens from the end of the vocabulary, where no other id moves.

        Args:
            tokens: One or many, as texts or ids. A lone string may be a range.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load. It also allows removing a token that a chat
                template or the processor uses.

        Raises:
            EditError: A later token would move, or a token has a role or belongs to the model.
            InputError: An argument cannot be used.

        Example:
            >>> bench.remove("<|reserved_19|>")
        """
        self._run_change(self._session.apply, Remove(as_tokens(tokens), force=force))

    def set_flags(
        self,
        token: TokenOrId | Iterable[TokenOrId],
        *,
        special: bool | None = None,
        lstrip: bool | None = None,
        rstrip: bool | None = None,
        single_word: bool | None = None,
        normalized: bool | None = None,
        promote: bool = False,
        force: bool = False,
        **unknown: NoReturn,
    ) -> None:
        """Changes how added tokens are matched and decoded. A flag that you leave out stays.

        Args:
            token: One or many, as texts or ids. A lone string may be a range.
            special: Lists them in `all_special_tokens`, so `skip_special_tokens` drops them.
            lstrip: The token swallows the whitespace before it.
            rstrip: The token swallows the whitespace after it.
            single_word: It is not matched inside a longer word.
            normalized: It is matched after the normalizer has run.
            promote: Allows `normalized=True` on a token that would then take the place of an
                ordinary one, as "The" would that of "the" under lower-casing.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Raises:
            EditError: A token is not an added one, or has a role and would stop being special.
            InputError: An argument cannot be used.

        Example:
            >>> bench.set_flags("<|turn|>", rstrip=True)
        """
        flags = _collect_flags(special, lstrip, rstrip, single_word, normalized, unknown)
        self._run_change(
            self._session.apply, SetFlags(as_tokens(token), flags, promote, force=force)
        )

    def preview_import(
        self,
        path: PathLike | BinaryIO,
        *,
        encoding: str | None = None,
        claim: bool = False,
        special: bool = True,
        skip_ordinary: bool = False,
    ) -> ImportPlan:
        """Shows what `import_tokens` would do, and changes nothing.

        Args:
            path: The file, or one that is open in binary.
            encoding: That of a file which is not Unicode, such as "cp1251".
            claim: Plans new tokens into free slots, instead of appending them.
            special: With False, the tokens that have no role are plain.
            skip_ordinary: Leaves out each word that already encodes to one ordinary token.

        Returns:
            An `ImportPlan`: the new tokens, their ids, the roles and the file's encoding.

        Raises:
            InputError: The file cannot be read, or is ambiguous.
            EditError: The import would be refused. Tokens that only need `promote=True` are
                listed in `ordinary` instead.

        Example:
            >>> bench.preview_import("tokens.csv").new
            ['<audio>', '<image>']
        """
        snapshot = self._session.read()
        name, data = read_name_and_bytes(path)
        placing = ImportOptions(claim, special, skip_ordinary)
        return make_import_edit(snapshot, name, data, encoding, placing).rehearse(snapshot)

    def import_tokens(
        self,
        path: PathLike | BinaryIO,
        *,
        encoding: str | None = None,
        claim: bool = False,
        special: bool = True,
        skip_ordinary: bool = False,
        promote: bool = False,
        force: bool = False,
    ) -> list[int]:
        """Adds the tokens, flags and roles that a file lists, as one step.

        Args:
            path: A text, CSV or JSON list, an added_tokens.json or a tokenizer's config file. It
                may also be a file that is open in binary.
            encoding: That of a file which is not Unicode, such as "cp1251".
            claim: Puts new tokens into free slots, instead of appending them.
            special: With False, the tokens that have no role are plain.
            skip_ordinary: Leaves out each word that already encodes to one ordinary token.
            promote: Allows tokens that are ordinary ones already. They keep their ids but are
                then matched first, so text that contains one is split differently.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Returns:
            The id of each token, in the file's order.

        Raises:
            InputError: The file cannot be read, or is ambiguous.
            EditError: The edit was refused, and nothing changed.

        Example:
            >>> bench.import_tokens("tokens.csv")
            [1014, 1015]
        """
        name, data = read_name_and_bytes(path)
        with self._session.lock:
            placing = ImportOptions(claim, special, skip_ordinary)
            edit = make_import_edit(self._session.read(), name, data, encoding, placing)
            edit = replace(edit, promote=promote, force=force)
            return self._run_change(self._session.apply, edit).ids


def _collect_flags(
    special: bool | None,
    lstrip: bool | None,
    rstrip: bool | None,
    single_word: bool | None,
    normalized: bool | None,
    unknown: Mapping[str, Any],
) -> dict[str, bool]:
    """Collects the flags that were given.

    Unknown keywords go along, so that the edit can name the flag that was meant.
    """
    values = zip(FLAGS, (special, lstrip, rstrip, single_word, normalized), strict=True)
    given = {flag: value for flag, value in values if value is not None}
    return {**given, **unknown}
