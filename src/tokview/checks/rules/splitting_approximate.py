from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    source = subject.snapshot.source
    if source is None or source.doubt is None:
        return None
    return Problem(
        "The splitting is approximate. Its tokens, ids and roles are the file's own, but text is "
        "cut into words as GPT-2 does it, and may get other ids than the model was trained on.",
        evidence=source.doubt,
    )


RULE = Rule(
    code="splitting-approximate",
    severity="warning",
    needs="vocabulary",
    finds="A GGUF file that names no pre-tokenizer, or one that tokview does not know.",
    why="The file holds only the name of the rule that cuts text into words, and not the rule.",
    fix="None. To train, open the model's original tokenizer.",
    detect=detect,
)
