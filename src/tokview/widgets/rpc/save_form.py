"""The Save form."""

from typing import TypedDict

from tokview import SaveReport
from tokview.widgets.rpc.request import Request, reads, writes


class Destination(TypedDict):
    folder: str
    exists: bool
    replaces: list[str]
    set_aside: list[tuple[str, str]]
    other_tokenizer: str | None
    other_model: str | None


class Saved(TypedDict):
    folder: str
    written: list[str]
    set_aside: list[tuple[str, str]]
    notes: list[str]
    remarks: list[str]
    with_model: bool
    model_unsaved: bool


class OwnSave(Saved):
    #: That of the workbench afterwards. The result holds until it grows.
    revision: int


@reads
def origin(request: Request) -> str | None:
    folder = request.bench.origin
    return None if folder is None else str(folder)


@reads
def destination(request: Request, path: str, with_model: bool = False) -> Destination:
    plan = request.bench.preview_save(path, with_model=with_model)
    return {
        "folder": str(plan.path),
        "exists": plan.path.exists(),
        "replaces": plan.replaced,
        "set_aside": list(plan.set_aside.items()),
        "other_tokenizer": plan.other_tokenizer,
        "other_model": plan.other_model,
    }


@writes
def save(
    request: Request, path: str, generic_class: bool = False, with_model: bool = False
) -> OwnSave:
    report = request.bench.save(
        path, generic_class=generic_class, with_model=with_model, progress=request.progress
    )
    return {**saved_from(report), "revision": request.bench.revision}


def saved_from(report: SaveReport) -> Saved:
    return {
        "folder": str(report.path),
        "written": report.written,
        "set_aside": list(report.set_aside.items()),
        "notes": [note for note in report.notes if note not in report.remarks],
        "remarks": report.remarks,
        "with_model": report.with_model,
        "model_unsaved": report.model_unsaved,
    }
