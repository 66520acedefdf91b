from dataclasses import replace

from tokview.checks.file_conflicts import find_conflicts
from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    found = list(find_conflicts(subject, subject.folder)) if subject.folder else []
    if not found:
        return None
    first, *others = found
    evidence = [first.evidence] if first.evidence else []
    ids = list(first.ids)
    for other in others:
        evidence.append(f"Also: {other.message}")
        ids += other.ids
    return replace(first, evidence=". ".join(evidence), ids=list(dict.fromkeys(ids)))


RULE = Rule(
    code="files-disagree",
    severity="error",
    needs="vocabulary",
    finds=(
        "A file in the tokenizer's folder that says something else than another, or than what was "
        "loaded: ids in `tokenizer_config.json`, `tokenizer.json` or `added_tokens.json`, roles "
        "in `special_tokens_map.json`, two chat templates, a SentencePiece file of another "
        "vocabulary, or a token in `processor_config.json` that the tokenizer lacks."
    ),
    why="Each release of transformers and each other runtime prefers other files.",
    fix="None as an edit. Once the loaded tokenizer is right, `save` writes files that agree.",
    detect=detect,
    is_slow=True,
)
