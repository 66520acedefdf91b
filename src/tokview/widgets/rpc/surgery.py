"""Taking another tokenizer's tokens, and saving copies whose ids have moved."""

from pathlib import Path
from typing import TypedDict

from tokview import InputError, SaveError, SaveReport, Transplant
from tokview.widgets.rpc.request import Request, read_typed_path, writes_in_job


class SavedTransplant(TypedDict):
    transplant: Transplant
    report: SaveReport


def check_folder_is_free(path: str, force: bool) -> None:
    """Refuses a folder for a copy before the copy is made. `force` takes one that is in use."""
    if not path.strip():
        raise SaveError("Name the folder to save into.")
    folder = Path(path).expanduser()
    is_in_use = any(folder.glob("tokenizer*")) or any(folder.glob("config.json"))
    if is_in_use and not force:
        raise SaveError(
            f"{folder} holds a tokenizer or a model, which the copy would replace. "
            "Their files would be moved aside.",
            remedy="force",
        )


@writes_in_job
def take_tokens(request: Request, source: str | None, n: int | None, force: bool = False) -> None:
    """Takes the tokens of a typed source, or with None, those of the other side of a diff."""
    if source is not None and not source.strip():
        raise InputError("Type the hub name, the folder or the file of a tokenizer.")
    other = request.widget.others[0] if source is None else read_typed_path(source)
    request.bench.merge_vocabulary(other, n, force=force, progress=request.progress)


@writes_in_job
def save_transplant(
    request: Request, to_other: bool, path: str, force: bool = False, generic_class: bool = False
) -> SavedTransplant:
    """Saves a copy of the model for the other side of a diff, or else for this tokenizer."""
    path = read_typed_path(path)
    check_folder_is_free(path, force)
    source = request.widget.others[0] if to_other else request.bench
    transplant = request.bench.transplant(source, progress=request.progress)
    report = transplant.save(path, generic_class=generic_class, progress=request.progress)
    return {"transplant": transplant, "report": report}
