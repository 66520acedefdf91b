from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.errors import InputError
from tokview.core.file_names import TOKENIZER_FILE
from tokview.core.phrases import count, join_phrases
from tokview.edits.repairs import ClearTruncation
from tokview.formats.hf.tokenizer_file import read_file_backend


def detect(subject: Subject) -> Problem | None:
    truncation = subject.state.truncation
    padding = subject.state.padding
    if not truncation and not padding:
        return None
    effects = []
    if truncation:
        effects.append(f"cut every input at {count(truncation['max_length'], 'token')}")
    if padding:
        effects.append(f"pad to {padding['length'] or 'the longest in a batch'}")
    if _is_its_makers(subject):
        return Problem(
            f"Its {TOKENIZER_FILE} makes other runtimes {join_phrases(effects)}. The maker of an "
            "encoder often means that. Leave it, unless you read that file yourself and your texts "
            "are longer or you do not mask the padding.",
            evidence=f"truncation={truncation}, padding={padding}",
            severity="info",
        )
    return Problem(
        f"Saved now, tokenizer.json would make other runtimes {join_phrases(effects)}.",
        fix=make_fix("Clear truncation and padding", ClearTruncation()),
        evidence=f"truncation={truncation}, padding={padding}",
    )


def _is_its_makers(subject: Subject) -> bool:
    """Tells whether it serves an encoder, and has these settings from its file."""
    facts = subject.model_facts
    is_encoder = facts.task != "generate" if facts else "cls_token" in subject.state.roles
    if not is_encoder or subject.folder is None:
        return False
    try:
        _, *in_file = read_file_backend(subject.folder / TOKENIZER_FILE)
    except InputError:
        return False
    return tuple(in_file) == subject.state.leftovers


RULE = Rule(
    code="truncation-baked-in",
    severity="warning",
    needs="vocabulary",
    finds=(
        "Truncation or padding left in the backend by an earlier call, such as `tok(text, "
        "truncation=True)`. It is an info for an encoder whose own file has them."
    ),
    why=(
        "`save_pretrained` writes it into `tokenizer.json`. transformers ignores it, but other "
        "runtimes then cut or pad every input. tokview's save keeps what that file had."
    ),
    fix="Clears it.",
    detect=detect,
)
