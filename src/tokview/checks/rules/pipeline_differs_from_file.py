from tokview.checks.rule import Problem, Rule, Subject
from tokview.compare.file_mismatch import mismatch_with_file
from tokview.core.phrases import joined


def detect(subject: Subject) -> Problem | None:
    mismatch = mismatch_with_file(subject.snapshot)
    if mismatch is None or mismatch.text is None:
        return None
    return Problem(
        f"Its tokenizer.json has another {joined(mismatch.stages)}, so transformers "
        "and other runtimes disagree on some text. To get the file's, load it with "
        "PreTrainedTokenizerFast.from_pretrained.",
        evidence=mismatch.evidence,
        sample=mismatch.text,
    )


RULE = Rule(
    code="pipeline-differs-from-file",
    severity="warning",
    needs="vocabulary",
    finds=(
        "A live normalizer or pre-tokenizer that splits a sample text differently from the "
        "`tokenizer.json` that it was loaded from."
    ),
    why=(
        "On transformers 5, model-specific classes rebuild these stages when they load. "
        "transformers and other runtimes then give different ids, and a save writes the "
        "rebuilt stages."
    ),
    fix="None. `PreTrainedTokenizerFast.from_pretrained` loads the file as it is.",
    detect=detect,
)
