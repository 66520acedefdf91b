from tokview.checks.rule import Problem, Rule, Subject
from tokview.compare.drift import drift_from_file
from tokview.phrases import joined


def detect(subject: Subject) -> Problem | None:
    drift = drift_from_file(subject.snapshot)
    if drift is None or drift.text is None:
        return None
    return Problem(
        f"Its tokenizer.json has another {joined(drift.stages)}, so transformers "
        "and other runtimes disagree on some text. To get the file's, load it with "
        "PreTrainedTokenizerFast.from_pretrained.",
        evidence=drift.evidence,
        sample=drift.text,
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
