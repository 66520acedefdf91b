from tokview.backends.compat.config_dialects import config_tokens
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE
from tokview.core.files import read_json
from tokview.core.phrases import quote, quoted
from tokview.formats.origin import origin_file
from tokview.formats.tokenizer_file import read_head


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    path = origin_file(subject.snapshot, TOKENIZER_FILE)
    if state.pipeline is None or path is None or not (path.parent / CONFIG_FILE).is_file():
        return None
    listed = config_tokens(CONFIG_FILE, read_json(path.parent / CONFIG_FILE)).added
    in_file = {t["id"]: t["content"] for t in read_head(path).get("added_tokens", ())}
    differing = {
        id_: token.text
        for id_, token in listed.items()
        if token.text != in_file.get(id_, state.base.origin.token(id_))
    }
    if not differing:
        return None
    id_, text = next(iter(differing.items()))
    return Problem(
        f"{CONFIG_FILE} lists {quoted(differing.values())} at ids that "
        f"{TOKENIZER_FILE} does not, so each reader gives other ids. Save the tokenizer "
        "to write files that agree.",
        evidence=f"{quote(text)} is {id_} in the config, and {state.id_of(text)} here",
        ids=list(map(state.id_of, differing.values())),
        sample=text,
    )


RULE = Rule(
    code="files-disagree",
    severity="error",
    needs="vocabulary",
    finds=(
        "A `tokenizer_config.json` whose `added_tokens_decoder` has a token or an id that the"
        " `tokenizer.json` beside it lacks."
    ),
    why=("transformers reads both files and other runtimes only one, so they give different ids."),
    fix="None as an edit: `save` writes files that agree.",
    detect=detect,
)
