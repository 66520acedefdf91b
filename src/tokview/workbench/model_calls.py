"""The calls that look at the attached model, and keep it in step."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokview.backends.progress_bars import report_progress
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.progress import Progress
from tokview.edits.sync_model import SyncModel, as_ids_only, as_init
from tokview.edits.token_lists import as_tokens
from tokview.edits.validation import check_bool
from tokview.session.model_queries import choose_peft_options, find_neighbors, find_untrained
from tokview.session.transplanting import Transplant, make_transplant
from tokview.workbench.workbench_base import TokenOrId, WorkbenchBase

if TYPE_CHECKING:
    import pandas as pd


class ModelCalls(WorkbenchBase):
    @property
    def checkpoint(self) -> Path | None:
        """The folder of the model's files that the checks read. None if a model is loaded."""
        self._session.find_checkpoint()
        checkpoint = self._session.attached.checkpoint
        return checkpoint.folder if checkpoint else None

    def sync_model(
        self,
        init: Mapping[TokenOrId, Any] | None = None,
        *,
        pad_to_multiple_of: int | None = None,
        ids_only: bool | Sequence[str] = False,
        stop_at: TokenOrId | Iterable[TokenOrId] = (),
        force: bool = False,
    ) -> None:
        """Gives the attached model a row for every token, and the tokenizer's ids and names.

        It never shrinks the model. A new row starts from the rows of the pieces that spelled its
        token before. A token that has come back under another id gets its trained row there.
        A model that is only files changes in memory, until `save` writes it.

        Args:
            init: Tokens whose rows start again. Each has a phrase or a list of ids whose rows it
                takes the mean of, a vector of floats, or None for the mean of all rows.
            pad_to_multiple_of: Rounds the number of rows up, as to 64 for faster training.
            ids_only: Sets the ids in the configs and leaves the rows. That needs no torch for a
                model that is only files. Names such as ["eos_token_id"] set only those.
            stop_at: Tokens at which generation stops too, such as the end of a tool call.
            force: Takes this tokenizer for the model's own, although the model knows its ids as
                other tokens. Their rows stay as they are.

        Raises:
            EditError: No model is attached, it was trained with another tokenizer, or its
                embeddings are quantized, sharded or wrapped.
            InputError: An argument cannot be used.

        Example:
            >>> bench = Workbench(tok, model)
            >>> [audio] = bench.add("<audio>")
            >>> bench.sync_model({audio: "sound"}, pad_to_multiple_of=64)
        """
        if not isinstance(init, Mapping | None):
            raise InputError(f"init must map tokens to where they start; got {quote(init)}.")
        starts = {token: as_init(token, value) for token, value in (init or {}).items()}
        self._session.find_checkpoint()
        check_bool("force", force)
        edit = SyncModel(
            starts, pad_to_multiple_of, as_ids_only(ids_only), as_tokens(stop_at), force=force
        )
        self._run_change(self._session.apply, edit)

    def transplant(self, source: Any, *, progress: Progress | None = None) -> Transplant:
        """Makes a copy of the attached model for another tokenizer. Neither original changes.

        Tokens that read the same keep their rows exactly. Special tokens match by name, and then
        by role. Every other token starts from the rows of its old pieces, and needs training.

        Args:
            source: Whatever `Workbench` opens, or a workbench. If it has a model's config, the
                copy gets as many rows as that model, and so can be its `assistant_model`.
            progress: As for `read_corpus`.

        Returns:
            A `Transplant`, with `tokenizer`, `model`, `id_map` and `save(path)`. It shows how many
            rows were copied and started, and how many tokens were dropped.

        Raises:
            EditError: No model is attached, it is out of step, or its rows cannot be moved.
            InputError: The source cannot be opened.

        Example:
            >>> small = bench.pruned(["a small corpus"], 400).tokenizer
            >>> Workbench(tok, model).transplant(small).copied
            400
        """
        with report_progress(progress) as report:
            return make_transplant(self._session, self._open(source), report)

    def neighbors(self, token: TokenOrId, n: int = 10) -> "pd.DataFrame":
        """Finds the tokens whose input embeddings are most like this one's.

        Args:
            token: Its stored form, such as "Ġthe", or its id.
            n: How many.

        Returns:
            The columns of `vocab`, nearest first, with the cosine as `score`.

        Raises:
            InputError: No weights are attached, or there is no such token or row.

        Example:
            >>> len(Workbench(tok, model).neighbors("Ġthe", 5))
            5
        """
        return find_neighbors(self._session, token, n)

    def untrained(self) -> "pd.DataFrame":
        """Finds the tokens that training probably never saw. It is a hint, not proof.

        A token counts if its input row is blank or equals another row. It also counts if the row
        resembles the rows that training cannot have seen, such as those of free slots, and
        if it is still as a sync or a transplant started it.

        Returns:
            The columns of `vocab`, surest first. `score` is the cosine to the unused rows, and 1
            for a row that is blank, has a twin or was only started.

        Raises:
            InputError: No weights are attached, or they cannot be read.

        Example:
            >>> "score" in Workbench(tok, model).untrained()
            True
        """
        return find_untrained(self._session)

    def peft_options(self, *, whole: bool | None = None) -> dict[str, Any]:
        """Gives what `LoraConfig` needs to train the rows of new and untrained tokens in use.

        Call it after `sync_model` and before `get_peft_model`.

        Args:
            whole: True trains the whole embeddings and head, and False only those rows. The
                default is True for a model with a head, because TRL's trainers need that.
                docs/models.md lists the models that leave no choice.

        Returns:
            Keywords, as in `LoraConfig(r=8, **bench.peft_options())`. Empty if no row needs it.

        Raises:
            EditError: No model is loaded, it lacks a row, or PEFT has wrapped its embeddings.

        Example:
            >>> bench = Workbench(tok, model)
            >>> _ = bench.add("<audio>"), bench.sync_model()
            >>> "1014" in str(bench.peft_options(whole=False))
            True
        """
        return choose_peft_options(self._session, whole)
