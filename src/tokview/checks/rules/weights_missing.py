from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.file_names import ADAPTER_CONFIG, MODEL_CONFIG

#: A tokenizer is often kept with just a model's configs, but never with one of these.
_ONLY_BESIDE_WEIGHTS = (ADAPTER_CONFIG, "trainer_state.json", "training_args.bin")
_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".gguf", ".onnx", ".h5", ".msgpack", ".npz")


def detect(subject: Subject) -> Problem | None:
    files = subject.checkpoint
    if files is None or files.has_weights or files.contents.damage:
        return None
    if subject.is_from_hub or not subject.checkpoint_is_named:  # A cache has only what was needed.
        return None
    paths = [*files.folder.glob("*"), *files.folder.glob("onnx/*")]
    if any(path.suffix in _WEIGHTS and path.name not in _ONLY_BESIDE_WEIGHTS for path in paths):
        return None
    if any(path.name in _ONLY_BESIDE_WEIGHTS for path in paths):
        return Problem("A trainer or PEFT has written this folder, and its weights are gone.")
    if not files.contents.configs.get(MODEL_CONFIG, {}).get("architectures"):
        return None
    return Problem(
        "The folder has a model's configs and no weights, so the model does not load. That is "
        "right only if you keep just the tokenizer here.",
        severity="warning",
    )


RULE = Rule(
    code="weights-missing",
    severity="error",
    needs="model",
    finds=(
        "A folder with the files of a trainer or an adapter, and no weights in any format. It is a "
        "warning if the folder has only the model's configs. The hub's cache is left out."
    ),
    why="An upload that has lost its largest file would otherwise pass.",
    fix="None.",
    detect=detect,
)
