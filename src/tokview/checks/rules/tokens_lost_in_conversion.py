from tokview.backends.compat.config_dialects import read_config_tokens
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.file_names import ADDED_TOKENS_FILE, CONFIG_FILE, TOKENIZER_FILE
from tokview.core.files import read_json_or_empty
from tokview.core.llama_cpp import RUNTIME, SENTENCEPIECE_FILE
from tokview.formats import sentencepiece_file
from tokview.formats.hf.tokenizer_file import read_head


def detect(subject: Subject) -> Problem | None:
    folder = subject.folder
    if folder is None or not (folder / TOKENIZER_FILE).is_file():
        return None
    model = sentencepiece_file.read_model(folder / SENTENCEPIECE_FILE)
    if model is None:
        return None
    config = read_config_tokens(CONFIG_FILE, read_json_or_empty(folder / CONFIG_FILE))
    seen = {piece.piece for piece in model.pieces}
    seen.update(token.text for token in config.added.values())
    seen.update(read_json_or_empty(folder / ADDED_TOKENS_FILE))
    added = read_head(folder / TOKENIZER_FILE).get("added_tokens") or ()
    ids = [token["id"] for token in added if token["content"] not in seen]
    if not ids:
        return None
    return Problem(
        f"llama.cpp's converter will not see {subject.name(ids)}, and gives the id a filler's "
        "name or its old one. Save the tokenizer with tokview, which lists it for the converter.",
        evidence=f"it is in neither added_tokens_decoder nor {ADDED_TOKENS_FILE}",
        ids=ids,
    )


RULE = Rule(
    code="tokens-lost-in-conversion",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds=(
        "Added tokens that only `tokenizer.json` lists, beside a `tokenizer.model`. "
        "`save_pretrained` of transformers 5 leaves a folder so."
    ),
    why="The converter does not read them there. They get names like `[PAD32000]`.",
    fix="None as an edit. `save` writes the list that the converter reads.",
    detect=detect,
)
