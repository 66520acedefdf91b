"""Copies of a tokenizer and its model in which ids have moved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokview.backends import calls
from tokview.backends.compat.attributes import forget_vocabulary_files
from tokview.backends.compat.classes import renumber_attributes
from tokview.backends.progress_bars import report_progress
from tokview.backends.snapshot import Snapshot
from tokview.core import llama_cpp
from tokview.core.errors import EditError, InputError, SaveError
from tokview.core.phrases import count
from tokview.core.progress import Progress, check_progress, report_nothing
from tokview.core.report import Outline, Report
from tokview.core.row_map import RowMap
from tokview.core.state import number_anew
from tokview.data.open_data import ReadOptions
from tokview.fitting.append import check_can_fit
from tokview.fitting.corpus import collect_corpus_notes
from tokview.fitting.preview import Effect, measure_pruning
from tokview.fitting.prune import prune_state
from tokview.formats.hf.weights_files import find_weights_files
from tokview.model.config_ids import find_named_ids, renumber_ids
from tokview.model.files.checkpoint import holds_model
from tokview.model.live.copying import check_can_copy, count_parameters
from tokview.model.live.inspection import QUANTIZED
from tokview.running.evaluation import Evaluation, Reader
from tokview.saving.destination import PathLike, resolve_folder
from tokview.saving.job import SaveOptions
from tokview.saving.save import SaveReport
from tokview.saving.save_plan import SavePlan
from tokview.session.attached import Attached
from tokview.session.corpus_work import Fitting
from tokview.session.model_runs import evaluate_model, make_reader
from tokview.session.opening import open_copy
from tokview.session.session import Session

_NO_PROCESSOR = "The processor is not part of the copy. Give it the pruned tokenizer yourself."


@dataclass(frozen=True, repr=False, eq=False)
class DerivedCopy(Report):
    """A new tokenizer with other ids, and a model to go with it. Yours are as they were."""

    tokenizer: Any
    #: All but its token rows share memory with yours. None without a loaded model: one that is
    #: only files is written by `save`.
    model: Any
    #: From each kept token's old id to its new one.
    id_map: dict[int, int]
    notes: list[str]
    _session: Session = field(repr=False)
    #: What it was copied from. None without a loaded model.
    _original: Reader | None = field(repr=False)

    def evaluate(
        self,
        data: Any,
        *,
        sample: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Evaluation:
        """Measures how well the copy reads a sample of text. `before` is its original.

        Args:
            data: As for `Workbench.evaluate`.
            sample: As for `Workbench.evaluate`.
            progress: As for `Workbench.evaluate`.
            **options: `columns`, `split` and `encoding`.

        Returns:
            An `Evaluation`.

        Raises:
            InputError: The original was not a loaded model, or the data has no texts.

        Example:
            >>> Workbench(tok, model).pruned(["a corpus"]).evaluate(["a corpus"]).texts
            1
        """
        with report_progress(progress) as report:
            return evaluate_model(
                self._session, data, ReadOptions(**options), sample, report, self._original
            )

    def preview_save(self, path: PathLike, *, generic_class: bool = False) -> SavePlan:
        """Shows what `save` would do to the files in a folder, and writes nothing there.

        Args:
            path: A folder. It need not exist.
            generic_class: As in `save`.

        Returns:
            A `SavePlan`.

        Raises:
            SaveError: The copy cannot be saved there.

        Example:
            >>> bench.pruned(["a small corpus"]).preview_save("out/new").set_aside
            {}
        """
        self._check_no_other_model(path)
        return self._session.preview_save(path, SaveOptions(generic_class, self._has_model))

    def save(
        self,
        path: PathLike,
        *,
        generic_class: bool = False,
        max_shard_size: int | str | None = None,
        progress: Progress | None = None,
    ) -> SaveReport:
        """Writes the tokenizer and the model, and proves them by reloading, as `Workbench.save`.

        Args:
            path: A folder.
            generic_class: Saves it for the generic class, if its own would not load it.
            max_shard_size: As for `Workbench.save`.
            progress: As for `Workbench.save`.

        Returns:
            A `SaveReport`.

        Raises:
            SaveError: Nothing was written. That is also so if there is no model and the folder
                holds one, whose rows would no longer fit the ids.

        Example:
            >>> "tokenizer.json" in bench.pruned(["a small corpus"]).save("out/small").written
            True
        """
        check_progress(progress)
        self._check_no_other_model(path)
        options = SaveOptions(generic_class, self._has_model, max_shard_size)
        report = self._session.save(path, options, progress or report_nothing)
        if not self._has_model and holds_model(report.path):
            report.notes.append(
                "The model's configs in this folder still have the old ids and size."
            )
        return report

    @property
    def _has_model(self) -> bool:
        return self._session.attached.with_rows is not None

    def _check_no_other_model(self, path: PathLike) -> None:
        folder = resolve_folder(path)
        if not self._has_model and folder.is_dir() and find_weights_files(folder):
            raise SaveError(
                f"Nothing was saved, because {folder} holds a model whose rows have the old ids. "
                "Choose another folder, or make the copy with that model attached."
            )


@dataclass(frozen=True, repr=False, eq=False)
class Pruned(DerivedCopy):
    """A new tokenizer with fewer tokens, and a model to go with it. Yours are as they were."""

    _plain_names = (
        "size",
        "size_before",
        "tokens_lost",
        "parameters_before",
        "parameters_saved",
        "corpus",
        "notes",
    )

    size_before: int
    #: The model's, or 0 without one.
    parameters_before: int
    parameters_saved: int
    #: How the corpus is split now, with `tokens_before`, `tokens_after` and `words_changed`.
    corpus: Effect

    @property
    def size(self) -> int:
        """How many tokens it has."""
        return len(self.id_map)

    @property
    def tokens_lost(self) -> int:
        """How many tokens the vocabulary has lost."""
        return self.size_before - self.size

    def _outline(self) -> Outline:
        lines = [f"the corpus {self.corpus}"]
        if self._has_model:
            saved = count(self.parameters_saved, "parameter")
            share = self.parameters_saved / self.parameters_before
            lines.append(f"the model saves {saved} ({share:.1%})")
        lines += [f"note: {note}" for note in self.notes]
        kept = f"{self.size:,} of {count(self.size_before, 'token')}"
        return Outline(f"Pruned to {kept}: {self.tokens_lost:,} lost", lines)


def make_pruned(
    session: Session,
    data: Any,
    options: ReadOptions,
    size: int | None,
    keep: Any,
    progress: Progress,
) -> Pruned:
    """Copies the session's tokenizer and model with only the tokens that a corpus needs."""
    attached = session.attached
    check_can_fit(session.read())
    session.find_checkpoint()
    why_no_rows = attached.explain_no_rows()
    if why_no_rows == QUANTIZED:
        raise EditError(QUANTIZED)
    if not why_no_rows:  # Before the corpus, which may take long.
        _check_model(session)

    fitting = Fitting(session, data, options, keep, progress)
    before = fitting.snapshot
    pruner = fitting.make_pruner()
    new_ids = number_anew(pruner.kept_ids(size))
    after = before.in_state(prune_state(before.state, pruner.table, new_ids))
    effect = measure_pruning(fitting.corpus, before, after.state, new_ids, progress)

    tokenizer = _copy_tokenizer(session, after, new_ids)
    smaller = None if why_no_rows else _prune_model(attached, new_ids)
    unplaced = replace(after, places=(), foreign_file=None)
    copy = open_copy(session, tokenizer, unplaced, smaller, model_of=session)
    notes = collect_corpus_notes(fitting.corpus, [before])
    if why_no_rows and attached.checkpoint:
        notes.append(f"No model was pruned, so its files have the old ids. {why_no_rows}")
    if attached.processor is not None:
        notes.append(_NO_PROCESSOR)
    notes += _advise_on_converting(before, copy.read("keystroke"))
    parameters = count_parameters(attached.with_rows)
    return Pruned(
        tokenizer,
        copy.attached.model,
        new_ids,
        notes,
        copy,
        None if attached.model is None else make_reader(session),
        size_before=before.state.size,
        parameters_before=parameters,
        parameters_saved=parameters - count_parameters(copy.attached.with_rows),
        corpus=effect,
    )


def _check_model(session: Session) -> None:
    with session.lock:
        attached = session.attached
        model = attached.load_rows()
        facts = attached.facts()
        assert facts is not None
        check_can_copy(model, attached.find_gaps(facts, session.read().state))


def _prune_model(attached: Attached, new_ids: Mapping[int, int]) -> Any:
    """Copies the model with only these rows, under their new ids."""
    configs = attached.read_configs()
    facts = attached.facts()
    new_ids = dict(new_ids)
    # A config may name a row that has no token. Such rows follow the tokens.
    old_rows = range((facts and facts.rows) or 0)
    for old_id in sorted(find_named_ids(configs).intersection(old_rows)):
        new_ids.setdefault(old_id, len(new_ids))
    row_map = RowMap(len(new_ids), copied={new: old for old, new in new_ids.items()})
    return attached.copy_model(row_map, renumber_ids(configs, new_ids))


def make_twin(session: Session, snapshot: Snapshot) -> Any:
    """Makes an object of the user's class in the state of a snapshot. A bare one stays bare."""
    twin = snapshot.new_twin()
    is_bare = session.driver.subject is not session.driver.tok
    return twin._tokenizer if is_bare else twin


def _copy_tokenizer(session: Session, after: Snapshot, new_ids: Mapping[int, int]) -> Any:
    """Makes an object of the user's class, which has no tie to the files of the original."""
    copy = make_twin(session, after)
    if session.driver.subject is session.driver.tok:
        forget_vocabulary_files(copy, after.state)
        renumber_attributes(copy, new_ids)
        copy.name_or_path = copy.init_kwargs["name_or_path"] = ""
    return copy


def _advise_on_converting(before: Snapshot, after: Snapshot) -> list[str]:
    """Says how llama.cpp can recognise the copy, whose files do not tell what it came from."""
    if not llama_cpp.is_fingerprinted(before.state):
        return []
    try:
        old_ids = calls.encode_to_ids(before, llama_cpp.FINGERPRINT_TEXT)
        new_ids = calls.encode_to_ids(after, llama_cpp.FINGERPRINT_TEXT)
    except InputError:  # One without an unknown token cannot encode that text, but can be pruned.
        return []
    name = llama_cpp.find_pre_tokenizer_name(old_ids)
    if old_ids == new_ids or not name:
        return []
    line = llama_cpp.write_naming_line(new_ids, name)
    return [f"To convert it for llama.cpp, add this to {llama_cpp.WHERE_TO_NAME}: {line}"]
