"""The Python API. Every click in a widget is one of these calls."""

import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from tokview.backends.drivers import unwrap
from tokview.backends.snapshot import Snapshot
from tokview.checks.catalogue import run_checks
from tokview.checks.rule import Finding
from tokview.compare.changes import Diff
from tokview.compare.differences import differences
from tokview.core.errors import EditError, InputError, StaleError
from tokview.core.files import read_bytes
from tokview.core.limits import check_count
from tokview.core.phrases import quote
from tokview.corpus.scan import Data, DatasetReport
from tokview.edits.add import Add, kept_flags_note
from tokview.edits.claim import Claim
from tokview.edits.configure import Configure
from tokview.edits.remove import Remove
from tokview.edits.rename import Rename
from tokview.edits.set_flags import SetFlags
from tokview.edits.set_role import SetRole
from tokview.edits.sync_model import SyncModel
from tokview.edits.tidy import ClearTruncation, Tidy
from tokview.edits.token_lists import as_tokens
from tokview.formats.loading import LoadOptions
from tokview.formats.opening import open_source
from tokview.importing.plan import ImportPlan, Placing, plan_import
from tokview.saving.destination import recover_before_opening
from tokview.saving.plan import SavePlan
from tokview.saving.save import SaveReport
from tokview.session.code import to_code
from tokview.session.history import Step
from tokview.session.session import Session
from tokview.tracing.chat import encode_chat
from tokview.tracing.comparison import Comparison
from tokview.tracing.explain import Explanation, explain
from tokview.tracing.ids import decode_ids
from tokview.tracing.text import encode_text
from tokview.tracing.trace import Trace
from tokview.vocab.query import Query, Sort
from tokview.vocab.rows import Kind
from tokview.vocab.slots import free_slots
from tokview.vocab.summary import display_name, summary_lines

TokenOrId = str | int
PathLike = str | os.PathLike[str]
_OPEN: "weakref.WeakValueDictionary[int, Workbench]" = weakref.WeakValueDictionary()
_OPENING = threading.RLock()


class Workbench:
    """Looks at, edits and saves one tokenizer. Each tokenizer object has a single workbench.

    `tokenizer` is a transformers tokenizer or processor, a `tokenizers.Tokenizer`, a hub name, a
    folder, or one of a tokenizer's JSON files. `model` attaches or replaces the model.
    `revision`, `subfolder` and `token` go with a name, as in `from_pretrained`.
    """

    _session: Session

    def __new__(
        cls,
        tokenizer: Any,
        model: Any = None,
        *,
        trust_remote_code: bool = False,
        revision: str | None = None,
        subfolder: str | None = None,
        token: str | bool | None = None,
    ) -> "Workbench":
        options = LoadOptions(trust_remote_code is True, revision, subfolder, token)
        options.check_fits(tokenizer)
        with _OPENING:
            source = tokenizer if isinstance(tokenizer, Workbench) else unwrap(tokenizer)
            bench = source if isinstance(source, Workbench) else _OPEN.get(id(source))
            if bench is None:
                if isinstance(source, str | os.PathLike):
                    recover_before_opening(Path(source).expanduser() / (subfolder or ""))
                bench = super().__new__(cls)
                bench._session = Session(open_source(source, options))
                if bench.tokenizer is not None:
                    _OPEN[id(bench.tokenizer)] = bench
        if source is not tokenizer:
            bench._session.note_processor(tokenizer)
        if model is not None:
            bench._session.attach(model)
        return bench

    @property
    def tokenizer(self) -> Any:
        """Your own object, never a copy. None for a config file that was opened alone."""
        return self._session.driver.subject

    @property
    def model(self) -> Any:
        return self._session.model

    def __repr__(self) -> str:
        return "\n  ".join(summary_lines("Workbench", self._session.look()))

    # Looking

    def vocab(
        self,
        query: str | int = "",
        *,
        regex: bool = False,
        kind: Kind | None = None,
        exact: bool = False,
        script: str | None = None,
        length: tuple[int, int | None] | None = None,
        sort: Sort = "id",
        descending: bool = False,
    ) -> Any:
        """A DataFrame of the tokens whose text or stored form holds `query`, ignoring case.

        A number or a range such as "10-20" also finds those ids; "#10-20" finds only them.
        """
        from tokview.vocab.frame import vocab_frame

        if regex and exact:
            raise InputError("Pass regex=True or exact=True, not both.")
        text = str(query) if isinstance(query, Integral) else query
        mode = "regex" if regex else "exact" if exact else "substring"
        wanted = Query(text, mode, kind, script, length, sort, descending)  # type: ignore[arg-type]
        return vocab_frame(self._session.look(glance=True), wanted)

    def free_slots(self) -> list[int]:
        """The ids that `claim` would use, lowest first."""
        return free_slots(self._session.look().state)

    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        max_length: int | None = None,
        truncation: bool | None = None,
        padding: bool | str = False,
    ) -> Trace:
        """The same ids as `tok(text, pair)` with the same options."""
        return encode_text(
            self._session.look(glance=True),
            text,
            pair,
            add_special_tokens=add_special_tokens,
            max_length=max_length,
            truncation=truncation,
            padding=padding,
        )

    def encode_chat(self, messages: Any, **options: Any) -> Trace:
        """The same ids as `apply_chat_template`, whose options it takes."""
        return encode_chat(self._session.look(glance=True), messages, **options)

    def decode(self, ids: Any) -> Trace:
        """Takes a list, a tensor, an array or their printed form. Marks ids that have no token."""
        return decode_ids(self._session.look(glance=True), ids)

    def explain(self, word: str) -> Explanation:
        """The normalizer's output, the pre-tokenizer's pieces and, for BPE, the merges."""
        return explain(self._session.look(glance=True), word)

    def compare(self, text: str, *others: Any, add_special_tokens: bool = True) -> Comparison:
        """`text` under this tokenizer and under each of the others."""
        snapshots = (bench._session.look(glance=True) for bench in (self, *map(Workbench, others)))
        return Comparison(
            (display_name(one), encode_text(one, text, add_special_tokens=add_special_tokens))
            for one in snapshots
        )

    def scan(
        self,
        data: Any,
        *,
        columns: str | Sequence[str] | None = None,
        split: str | None = None,
        sample: int | None = None,
    ) -> DatasetReport:
        """Lengths and faults of a dataset's rows: all of them, or `sample` of them."""
        sample = None if sample is None else check_count("sample", sample)
        report = DatasetReport(self._session.look(), *Data(data, columns).open(split), sample)
        report.advance()
        return report

    # Editing

    def add(
        self,
        tokens: str | Iterable[str],
        *,
        special: bool = True,
        promote: bool = False,
        skip_ordinary: bool = False,
        force: bool = False,
        **flags: bool,
    ) -> list[int]:
        """Appends tokens and returns their ids. A lone string may be a range: "<a{0..9}>".

        With `skip_ordinary`, a word that the vocabulary has stays as it is, and gives its own id.
        """
        texts = as_tokens(tokens)
        with self._session.lock:
            edit = Add(texts, {"special": special, **flags}, promote, force=force)
            skipped: dict[str, int] = {}
            if skip_ordinary:
                edit, skipped = edit.without_ordinary(self._session.look())
            state, done = self._session.apply(edit), self._session.history.done
            known = done[-1].before.state if done and done[-1].edit is edit else state
        if not promote and len(state.added) - len(known.added) == len(texts):  # All are new.
            return list(range(known.next_id, known.next_id + len(texts)))
        if note := kept_flags_note(known, edit.tokens, edit.flags):
            warnings.warn(note, stacklevel=2)
        ids = state.added_ids | skipped if skipped else state.added_ids
        return list(map(ids.__getitem__, texts))

    def claim(self, tokens: str | Iterable[str], *, force: bool = False) -> list[int]:
        """Gives each token the lowest free reserved slot, and returns their ids."""
        texts = as_tokens(tokens)
        ids = self._session.apply(Claim(texts, force=force)).added_ids
        return [ids[text] for text in texts]

    def rename(
        self, token: TokenOrId, new: str, *, promote: bool = False, force: bool = False
    ) -> None:
        """Renames a token everywhere, chat templates included. It keeps its id."""
        self._session.apply(Rename(token, new, promote, force=force))

    def remove(self, tokens: TokenOrId | Iterable[TokenOrId], *, force: bool = False) -> None:
        """Removes added tokens, where no other id moves."""
        self._session.apply(Remove(as_tokens(tokens), force=force))

    def set_flags(
        self,
        token: TokenOrId | Iterable[TokenOrId],
        *,
        promote: bool = False,
        force: bool = False,
        **flags: bool,
    ) -> None:
        """Sets `special`, `lstrip`, `rstrip`, `single_word` or `normalized` on added tokens."""
        self._session.apply(SetFlags(as_tokens(token), flags, promote, force=force))

    def set_role(
        self,
        role: str,
        token: TokenOrId | None,
        *,
        promote: bool = False,
        force: bool = False,
        replaces: TokenOrId | None = None,
    ) -> None:
        """Makes a token the `pad_token`, the `audio_token` or any other role. None clears it."""
        self._session.apply(SetRole(role, token, promote, replaces, force=force))

    def configure(self, *, force: bool = False, **settings: Any) -> None:
        """Changes settings, `add_bos`, `add_eos` or `chat_template` so that they are saved."""
        self._session.apply(Configure(settings, force=force))

    def tidy(self) -> None:
        """Drops empty and repeated entries from the list of special tokens."""
        self._session.apply(Tidy())

    def clear_truncation(self) -> None:
        """Clears the truncation and padding that an earlier call left in the backend."""
        self._session.apply(ClearTruncation())

    def preview_import(
        self,
        path: PathLike,
        *,
        claim: bool = False,
        special: bool = True,
        skip_ordinary: bool = False,
    ) -> ImportPlan:
        """What `import_tokens` would do."""
        snapshot = self._session.look()
        return _plan(snapshot, path, Placing(claim, special, skip_ordinary)).rehearsed(snapshot)

    def import_tokens(
        self,
        path: PathLike,
        *,
        claim: bool = False,
        special: bool = True,
        skip_ordinary: bool = False,
        promote: bool = False,
        force: bool = False,
    ) -> list[int]:
        """Adds the tokens and roles listed in a file, as one edit. Returns the tokens' ids.

        `claim` puts new tokens into free slots. `special=False` makes those without a role plain.
        """
        with self._session.lock:
            plan = _plan(self._session.look(), path, Placing(claim, special, skip_ordinary))
            self._session.apply(plan.edit(promote=promote, force=force))
        for note in plan.notes:
            warnings.warn(note, stacklevel=2)
        return [plan.ids[text] for text in plan.tokens]

    def sync_model(
        self,
        init: Mapping[TokenOrId, str | None] | None = None,
        *,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        """Grows the model's embeddings and sets its bos, eos and pad ids. It never shrinks.

        `init` resets the named rows to the mean of a phrase's rows, or of all rows for None.
        """
        if not isinstance(init, Mapping | None):
            raise InputError(f"init must map tokens to a phrase or None; got {quote(init)}.")
        self._session.apply(SyncModel(dict(init or {}), pad_to_multiple_of))

    # Checks

    def check(self) -> list[Finding]:
        """What is likely to go wrong with this tokenizer, the worst first. Changes nothing."""
        return run_checks(self._session.look(), self.model)

    def fix(self, finding: Finding, *, force: bool = False) -> None:
        """Applies a finding's fix as one edit."""
        if not isinstance(finding, Finding):
            raise InputError(f"Expected one of the findings from check(); got {quote(finding)}.")
        if finding.fix is None:
            raise EditError(f"{finding.code} has no automatic fix. {finding.message}")
        with self._session.lock:
            # Earlier fixes may have changed what the right fix is, so it is worked out again.
            found = run_checks(self._session.look(), self.model, only=finding.code)
            if found and found[0].fix is None:
                raise StaleError(
                    f"{finding.code} has changed and has no fix now: {found[0].message}"
                )
            if found and found[0].fix:
                self._session.apply(found[0].fix.forced() if force else found[0].fix)

    # History

    @property
    def history(self) -> list[Step]:
        """The steps in effect, oldest first, with those made outside tokview."""
        self._session.look()
        return list(self._session.history.done)

    def undo(self) -> Step:
        """Takes back the last step and returns it."""
        step = self._session.undo()
        if step.edit is None:
            warnings.warn(
                f"Undid a change that tokview did not make ({step}). redo() brings it back.",
                stacklevel=2,
            )
        return step

    def redo(self) -> Step:
        return self._session.redo()

    def changes(self) -> Diff:
        """What differs from the tokenizer as tokview first saw it."""
        now = self._session.look(exact=True)
        return differences(self._session.history.start.without_caches(), now)

    def to_code(self) -> str:
        """Python that replays the history on a fresh tokenizer named `tok`."""
        return to_code(self.history)

    def preview_save(self, path: PathLike, *, generic_class: bool = False) -> SavePlan:
        """Which files in `path` a save would replace, and which it would move aside."""
        return self._session.preview_save(path, generic=generic_class)

    def save(self, path: PathLike, *, generic_class: bool = False) -> SaveReport:
        """Saves, reloads and compares; only then do the files move into `path`."""
        return self._session.save(path, generic=generic_class)


def _plan(snapshot: Snapshot, path: PathLike, placing: Placing) -> ImportPlan:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file; got {quote(path)}.")
    file = Path(path).expanduser()
    return plan_import(snapshot, file.name, read_bytes(file), placing)


def diff(a: Any, b: Any) -> Diff:
    """What changes from tokenizer `a` to `b`. Falsy when they behave the same."""
    return differences(*(Workbench(one)._session.look(exact=True) for one in (a, b)))


def session_of(bench: Workbench) -> Session:
    """For the layers above, which need revisions and snapshots."""
    return bench._session


def open_workbenches() -> list[Workbench]:
    with _OPENING:
        return list(_OPEN.values())
