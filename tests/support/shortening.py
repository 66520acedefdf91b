"""Cuts the vocabulary of a real tokenizer's folder, and leaves its class, stages and files.

Loading and saving take time in proportion to the vocabulary, which most tests do not care about.
Nothing here uses tokview's own pruning.
"""

import json
import shutil

from sentencepiece.sentencepiece_model_pb2 import ModelProto


def shorten(folder, target, size):
    """Copies the folder with its first `size` tokens, its common letters and its added tokens.

    The first `size` keep their ids, and the others follow in their old order.
    """
    shutil.copytree(folder, target, dirs_exist_ok=True)
    content = _read(target / "tokenizer.json")
    added = {token["content"]: token["id"] for token in content["added_tokens"]}
    old_ids = _vocabulary_of(content["model"]) | added
    prefix = content["model"].get("continuing_subword_prefix") or ""
    ids = {}
    for token in sorted(old_ids, key=old_ids.get):
        if old_ids[token] < size or token in added or _is_common_letter(token.removeprefix(prefix)):
            ids[token] = len(ids)
    _cut_tokenizer_file(content, ids)
    _write(target / "tokenizer.json", content)
    _cut_side_files(target, ids)
    _renumber_configs(target, {old_ids[token]: id_ for token, id_ in ids.items()})


def _read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def _write(path, content):
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def _vocabulary_of(model):
    if isinstance(model["vocab"], dict):
        return model["vocab"]
    return {token: id_ for id_, (token, _score) in enumerate(model["vocab"])}


def _is_common_letter(token):
    """Tells Latin, Greek and Cyrillic letters and the space mark, which often have late ids."""
    return len(token) == 1 and (token < "\u0500" or token == "▁")


def _can_merge(merge, ids):
    left, right = merge.split(" ") if isinstance(merge, str) else merge
    return left in ids and right in ids and left + right in ids


def _renumbered(vocabulary, ids):
    return {token: ids[token] for token in vocabulary if token in ids}


def _cut_tokenizer_file(content, ids):
    model = content["model"]
    if isinstance(model["vocab"], dict):
        model["vocab"] = _renumbered(model["vocab"], ids)
    else:
        model["vocab"] = [scored for scored in model["vocab"] if scored[0] in ids]
    if "merges" in model:
        model["merges"] = [merge for merge in model["merges"] if _can_merge(merge, ids)]
    for token in content["added_tokens"]:
        token["id"] = ids[token["content"]]
    post_processor = content["post_processor"] or {}
    for step in post_processor.get("processors", [post_processor]):
        for affix in step.get("special_tokens", {}).values():
            affix["ids"] = [ids[token] for token in affix["tokens"]]


def _cut_side_files(folder, ids):
    for path in folder.iterdir():
        if path.name in ("vocab.json", "added_tokens.json"):
            _write(path, _renumbered(_read(path), ids))
        elif path.name == "vocab.txt":
            _keep_lines(path, lambda line: line in ids)
        elif path.name == "merges.txt":
            _keep_lines(path, lambda line: line.startswith("#version") or _can_merge(line, ids))
        elif path.suffix == ".model":
            _cut_sentencepiece_file(path, ids)


def _keep_lines(path, is_kept):
    lines = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    path.write_text("".join(f"{line}\n" for line in lines if is_kept(line)), encoding="utf-8")


def _cut_sentencepiece_file(path, ids):
    model = ModelProto.FromString(path.read_bytes())
    kept = [piece for piece in model.pieces if piece.piece in ids]
    del model.pieces[:]
    model.pieces.extend(kept)
    model.trainer_spec.vocab_size = len(kept)
    path.write_bytes(model.SerializeToString())


def _renumber_configs(folder, new_ids):
    for path in folder.glob("*config.json"):
        config = _read(path)
        for key, value in config.items():
            if key == "vocab_size":
                config[key] = len(new_ids)
            elif key == "added_tokens_decoder":
                config[key] = {new_ids[int(id_)]: token for id_, token in value.items()}
            elif key.endswith("_token_id") and isinstance(value, int):
                config[key] = new_ids[value]
        _write(path, config)
