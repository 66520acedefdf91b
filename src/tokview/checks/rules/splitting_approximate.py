from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    file = subject.snapshot.foreign_file
    if file is None or file.doubt is None:
        return None
    return Problem(
        "The splitting is approximate. The tokens, ids and roles are the source's own, but some "
        "text gets other ids here than it does there.",
        evidence=file.doubt,
    )


RULE = Rule(
    code="splitting-approximate",
    severity="warning",
    needs="vocabulary",
    finds=(
        "A GGUF file that names no pre-tokenizer, or one that tokview does not know, or that has "
        "lost its scores. Also a SentencePiece or tiktoken source with a rule that the tokenizers "
        "library reads in another way."
    ),
    why="Text that is tokenized here may get ids that the model was not trained on.",
    fix="None. To train, open the model's original tokenizer.",
    detect=detect,
)
