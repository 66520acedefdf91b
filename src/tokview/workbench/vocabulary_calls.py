"""The calls that look at the vocabulary."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tokview.core.choices import Field, Kind, Mode, Sort
from tokview.core.errors import InputError
from tokview.edits.validation import resolve_token
from tokview.encoding.decode_ids import as_ids
from tokview.session.tokenizer_queries import count_for_search
from tokview.vocab.detail import TokenDetail, build_token_detail
from tokview.vocab.matches import Matches
from tokview.vocab.query import Query
from tokview.vocab.slots import find_free_slots
from tokview.vocab.special_groups import TokenGroup, group_special_tokens
from tokview.workbench.workbench_base import TokenOrId, WorkbenchBase

if TYPE_CHECKING:
    import pandas as pd


class VocabularyCalls(WorkbenchBase):
    def vocab(
        self,
        query: str | int = "",
        *,
        regex: bool = False,
        field: Field | None = None,
        kind: Kind | Sequence[Kind] | None = None,
        exact: bool = False,
        script: str | None = None,
        length: tuple[int, int | None] | None = None,
        sort: Sort = "id",
        descending: bool = False,
        ids: Sequence[int] | None = None,
        corpus: Any = None,
    ) -> "pd.DataFrame":
        """Finds the tokens that match, and gives them as a DataFrame.

        Args:
            query: A part of what the token reads as, in any case. One that is written in the
                stored form, such as "Ġthe" or "##ing", is looked for there. A number or a range
                such as "10-20" also finds those ids; "#10-20" finds only them.
            regex: Reads `query` as an RE2 pattern, which minds case.
            field: "text" or "token" searches that column alone.
            kind: Only "normal", "byte", "added" or "special" tokens, or ids with none ("hole").
                It may be several: ("added", "special") is all added tokens.
            exact: `query` must be the whole token, in the same case.
            script: Only tokens whose first letter is in this script, such as "Cyrillic".
            length: The least and the most bytes. The most may be None.
            sort: By "id", "text", "length", a Unigram model's "score", or a corpus's "count".
            descending: Reverses the order.
            ids: Only the tokens with these ids.
            corpus: Adds a `count` of each token in it. It is whatever `read_corpus` takes or gives.

        Returns:
            The columns `id`, `token` (as stored), `text` (as it reads), `kind`, `roles` and
            `length`, and `score` for a Unigram model. A lone config file may give a token no id.

        Raises:
            InputError: The pattern or another argument is not valid.

        Example:
            >>> bench.vocab("eos", kind="special").id.tolist()
            [991]
        """
        return self.search(
            query,
            regex=regex,
            field=field,
            kind=kind,
            exact=exact,
            script=script,
            length=length,
            sort=sort,
            descending=descending,
            ids=ids,
            corpus=corpus,
        ).to_pandas()

    def search(
        self,
        query: str | int = "",
        *,
        regex: bool = False,
        field: Field | None = None,
        kind: Kind | Sequence[Kind] | None = None,
        exact: bool = False,
        script: str | None = None,
        length: tuple[int, int | None] | None = None,
        sort: Sort = "id",
        descending: bool = False,
        ids: Sequence[int] | None = None,
        corpus: Any = None,
    ) -> Matches:
        """Searches as `vocab` does, and gives matches to count, page or export.

        Args:
            query: A part of a token, a number or a range.
            regex: Reads `query` as an RE2 pattern.
            field: "text" or "token" searches that column alone.
            kind: Only tokens of this kind, or of these.
            exact: `query` must be the whole token.
            script: Only tokens in this script.
            length: The least and the most bytes.
            sort: By "id", "text", "length", "score" or "count".
            descending: Reverses the order.
            ids: Only the tokens with these ids.
            corpus: Adds a `count` of each token in it. It is whatever `read_corpus` takes or gives.

        Returns:
            `Matches`, for the tokenizer as it is now.

        Raises:
            InputError: An argument is not valid. A bad pattern shows when the result is read.

        Example:
            >>> len(bench.search("<|reserved"))
            20
        """
        mode = _choose_mode(regex, exact)
        text: Any = str(query) if isinstance(query, Integral) else query
        among = None if ids is None else tuple(as_ids(ids))
        kinds = _as_kinds(kind)
        snapshot = self._session.read("keystroke")
        counts = count_for_search(snapshot, corpus)
        wanted = Query(text, mode, field, kinds, script, length, sort, descending, among, counts)
        return Matches(snapshot, wanted)

    def token(self, token: TokenOrId) -> TokenDetail:
        """Describes one token, as the detail pane of the table does.

        Args:
            token: Its stored form, such as "Ġthe", or its id.

        Returns:
            A `TokenDetail` with its text, bytes, code points, roles and flags, and the ids that
            its text encodes to.

        Raises:
            InputError: There is no such token.

        Example:
            >>> bench.token("<|eos|>").roles
            ['eos_token']
        """
        snapshot = self._session.read("keystroke")
        return build_token_detail(snapshot, resolve_token(snapshot.state, token, InputError))

    def special_tokens(self) -> list[TokenGroup]:
        """Lists the added tokens, free slots and tokens with a role by id, as the editor does.

        Returns:
            A `TokenGroup`, with a `label` and its `entries`, for each token or numbered run.

        Example:
            >>> bench.special_tokens()[-1].label
            '<|reserved_0…19|>'
        """
        return list(
            group_special_tokens(self._session.read("cell"), self._session.history.start.state)
        )

    def free_slots(self) -> list[int]:
        """Finds the reserved placeholders, such as `[unused7]`, that no role or template uses.

        Returns:
            Their ids, lowest first, which is the order in which `claim` takes them.

        Example:
            >>> bench.free_slots()[:2]
            [994, 995]
        """
        return find_free_slots(self._session.read().state)


def _choose_mode(regex: bool, exact: bool) -> Mode:
    if regex and exact:
        raise InputError("Pass regex=True or exact=True, not both.")
    if regex:
        return "regex"
    return "exact" if exact else "substring"


def _as_kinds(kind: Any) -> tuple[Kind, ...]:
    if isinstance(kind, list | tuple):
        return tuple(kind)
    return (kind,) if kind else ()
