"""A smaller copy of a tokenizer, and of its model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokview.core.errors import SaveError
from tokview.core.phrases import count
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.fitting.preview import Effect
from tokview.formats.hf.weights_files import weights_files
from tokview.model.files.checkpoint import holds_model
from tokview.saving.destination import resolve_folder
from tokview.saving.save import SaveReport
from tokview.saving.save_plan import SavePlan
from tokview.workbench.history_calls import HistoryCalls
from tokview.workbench.workbench_base import PathLike


@dataclass(frozen=True, repr=False, eq=False)
class Pruned(Report):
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

    tokenizer: Any
    #: None if no loaded model was attached. All but its token rows share memory with yours.
    model: Any
    #: From each kept token's old id to its new one.
    id_map: dict[int, int]
    size_before: int
    #: The model's, or 0 without one.
    parameters_before: int
    parameters_saved: int
    #: How the corpus is split now, with `tokens_before`, `tokens_after` and `words_changed`.
    corpus: Effect
    notes: list[str]
    _bench: HistoryCalls = field(repr=False)

    @property
    def size(self) -> int:
        """How many tokens it has."""
        return len(self.id_map)

    @property
    def tokens_lost(self) -> int:
        """How many tokens the vocabulary has lost."""
        return self.size_before - self.size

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
        has_model = self.model is not None
        return self._bench.preview_save(path, generic_class=generic_class, with_model=has_model)

    def save(
        self,
        path: PathLike,
        *,
        generic_class: bool = False,
        progress: Progress | None = None,
    ) -> SaveReport:
        """Writes the tokenizer and the model, and proves them by reloading, as `Workbench.save`.

        Args:
            path: A folder.
            generic_class: Saves it for the generic class, if its own would not load it.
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
        self._check_no_other_model(path)
        has_model = self.model is not None
        report = self._bench.save(
            path, generic_class=generic_class, with_model=has_model, progress=progress
        )
        if not has_model and holds_model(report.path):
            report.notes.append(
                "The model's configs in this folder still have the old ids and size."
            )
        return report

    def _check_no_other_model(self, path: PathLike) -> None:
        folder: Path = resolve_folder(path)
        if self.model is None and folder.is_dir() and weights_files(folder):
            raise SaveError(
                f"Nothing was saved, because {folder} holds a model whose rows have the old ids. "
                "Choose another folder, or prune with that model attached."
            )

    def _outline(self) -> Outline:
        lines = [f"the corpus {self.corpus}"]
        if self.model is not None:
            saved = count(self.parameters_saved, "parameter")
            share = self.parameters_saved / self.parameters_before
            lines.append(f"the model saves {saved} ({share:.1%})")
        lines += [f"note: {note}" for note in self.notes]
        kept = f"{self.size:,} of {count(self.size_before, 'token')}"
        return Outline(f"Pruned to {kept}: {self.tokens_lost:,} lost", lines)
