"""Writes a tokenizer's files so that every supported transformers reads them alike."""

import inspect
import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokview.errors import SaveError
from tokview.hf import source
from tokview.hf.attributes import rebuilds_from_sentencepiece, write_attributes, write_extras
from tokview.hf.snapshot import Snapshot
from tokview.hf.state import STANDARD_ROLES, State
from tokview.hf.versions import READS_TEMPLATE_FILES
from tokview.hf.vocabulary import RustVocabulary
from tokview.phrases import joined

_MODEL_FILES = ("vocab.json", "merges.txt", "vocab.txt")
_SENTENCEPIECE_FILES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model")
_SIDE_FILES = (*_SENTENCEPIECE_FILES, "normalizer.json")
#: Everything that a loader may read as part of a tokenizer, and so must not be left stale.
TOKENIZER_FILES = (
    source.CONFIG_FILE,
    source.TOKENIZER_FILE,
    source.SPECIAL_TOKENS_FILE,
    source.ADDED_TOKENS_FILE,
    source.TEMPLATE_FILE,
    source.TEMPLATE_FOLDER,
    *_MODEL_FILES,
    *_SIDE_FILES,
)


def save_as_the_user_would(snapshot: Snapshot, folder: Path) -> None:
    snapshot.new_twin().save_pretrained(str(folder))


def export(snapshot: Snapshot, stage: Path, destination: Path, *, generic: bool) -> list[str]:
    """Fills `stage`, and returns notes on what could not be carried over."""
    state = snapshot.state
    if state.pipeline and state.pipeline.custom:
        raise SaveError(
            f"The {joined(state.pipeline.custom)} is written in Python, and the tokenizers library "
            "cannot save that. Put a built-in one in its place for the save."
        )
    if generic and not state.pipeline:
        raise SaveError("generic_class=True needs a Rust-backed tokenizer; this is pure Python.")
    state.base.exact_span()
    twin = snapshot.new_twin()
    write_attributes(twin, state, replace(state, unsaved=frozenset()))
    write_extras(twin, state.extras)
    if not getattr(twin, "can_save_slow_tokenizer", True) or _side_file_is_gone(twin):
        vars(twin)["vocab_file"] = None
    twin.save_pretrained(str(stage))

    notes = _write_side_files(snapshot, stage, destination)
    notes += _carry_unread_templates(snapshot, stage)
    path = stage / source.CONFIG_FILE
    config = json.loads(path.read_text(encoding="utf-8"))
    _make_portable(config, state)
    _keep_assigned_options(config, state, twin)
    if state.pipeline:
        notes += _match_pipeline(config, state, twin, stage, generic or snapshot.is_generic)
    text = json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")
    return notes


def _carry_unread_templates(snapshot: Snapshot, stage: Path) -> list[str]:
    """4.45 never loads .jinja files, so their absence from the live object is not a removal."""
    found = source.source_file(snapshot, source.TEMPLATE_FILE)
    is_known = snapshot.state.templates or "chat_template" in snapshot.attributes["init_kwargs"]
    if READS_TEMPLATE_FILES or is_known or found is None:
        return []
    shutil.copyfile(found, stage / source.TEMPLATE_FILE)
    if (named := found.parent / source.TEMPLATE_FOLDER).is_dir():
        shutil.copytree(named, stage / source.TEMPLATE_FOLDER)
    return [
        f"This transformers does not read {source.TEMPLATE_FILE}, so it was copied without any "
        "renames. Open the folder with Workbench(path) to edit it too."
    ]


def _side_file_is_gone(twin: Any) -> bool:
    path = vars(twin).get("vocab_file")
    return bool(twin.is_fast and path and not Path(path).is_file())


def _make_portable(config: dict[str, Any], state: State) -> None:
    for key in ("model_specific_special_tokens", "is_local", "local_files_only", "backend"):
        config.pop(key, None)
    for key in [key for key in config if key.endswith("_file")]:
        del config[key]  # Paths on this machine, which v4 would prefer to the folder's own files.
    config |= state.roles
    config["additional_special_tokens"] = list(state.extras)
    custom = {role: text for role, text in state.roles.items() if role not in STANDARD_ROLES}
    config["extra_special_tokens"] = custom
    config["added_tokens_decoder"] = {
        str(id_): {"content": token.text, **token.flags()} for id_, token in state.added.items()
    }
    # The default differs by version, so it is spelled out.
    config["clean_up_tokenization_spaces"] = bool(state.settings["clean_up_tokenization_spaces"])
    config.pop("chat_template", None)
    if set(state.templates) == {"default"}:
        config["chat_template"] = state.templates["default"]
    elif state.templates:
        config["chat_template"] = [{"name": n, "template": t} for n, t in state.templates.items()]


def _keep_assigned_options(config: dict[str, Any], state: State, twin: Any) -> None:
    """Such as Whisper's language, which v4 drops when it is set after loading."""
    config["model_input_names"] = list(twin.model_input_names)
    for name, parameter in inspect.signature(type(twin).__init__).parameters.items():
        is_plain = name in state.options and not name.endswith(("_file", "_prefix_space"))
        if is_plain and name not in config and state.options[name] != parameter.default:
            config[name] = state.options[name]


def _match_pipeline(
    config: dict[str, Any], state: State, twin: Any, stage: Path, generic: bool
) -> list[str]:
    """Sets the keys from which classes rebuild parts of the pipeline when they load."""
    assert state.pipeline is not None
    if generic:
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        config["padding_side"] = state.settings["padding_side"]
        config.pop("auto_map", None)
    if "cls_token" not in state.roles or "add_bos_token" in config:
        config["add_bos_token"], config["add_eos_token"] = state.adds_bos, state.adds_eos
    if isinstance(state.options.get("legacy"), bool):
        config["legacy"] = state.options["legacy"]
    steps = state.pipeline.steps("pre_tokenizer")
    if len(steps) == 1 and steps[0]["type"] == "ByteLevel":
        config["add_prefix_space"] = steps[0]["add_prefix_space"]
    elif rebuilds_from_sentencepiece(twin) and not generic:
        if not any(step.get("prepend_scheme") == "never" for step in steps):
            config.pop("add_prefix_space", None)
        elif config.get("add_prefix_space") is False and not any(stage.glob("*.model")):
            return [
                "transformers 4 cannot open this class with add_prefix_space=False and no "
                "SentencePiece file. Save with generic_class=True if you need version 4."
            ]
    return []


def _write_side_files(snapshot: Snapshot, stage: Path, destination: Path) -> list[str]:
    base = snapshot.state.base
    notes: list[str] = []
    if not isinstance(base, RustVocabulary):
        return notes
    for name in _SIDE_FILES:
        if not (stage / name).exists() and (found := source.source_file(snapshot, name)):
            shutil.copyfile(found, stage / name)
    wanted = any(
        (destination / n).exists() or source.source_file(snapshot, n) for n in _MODEL_FILES
    )
    if wanted and base.kind in ("BPE", "WordPiece") and base.is_dense():
        base.model.save(str(stage))
    if base.origin is not base:
        for name in _SENTENCEPIECE_FILES:
            if (stage / name).exists() and not _rename_pieces(stage / name, snapshot.state):
                (stage / name).unlink()
                notes.append(
                    f"{name} still has the old token names and was left out. With the protobuf "
                    "package installed, tokview rewrites a SentencePiece file instead."
                )
    return notes


def _rename_pieces(path: Path, state: State) -> bool:
    try:
        from transformers.convert_slow_tokenizer import import_protobuf

        proto = import_protobuf().ModelProto()
        proto.ParseFromString(path.read_bytes())
    except Exception:
        return False
    renames = {state.base.origin.token(id_): token.text for id_, token in state.added.items()}
    for piece in proto.pieces:
        piece.piece = renames.get(piece.piece, piece.piece)
    for field in ("unk_piece", "bos_piece", "eos_piece", "pad_piece"):
        if (old := getattr(proto.trainer_spec, field)) in renames:
            setattr(proto.trainer_spec, field, renames[old])
    path.write_bytes(proto.SerializeToString())
    return True
