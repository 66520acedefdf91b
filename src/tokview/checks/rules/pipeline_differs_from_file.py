from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases
from tokview.diffing.file_mismatch import find_file_mismatch
from tokview.edits.repairs import RestorePipeline, find_restoring_obstacle
from tokview.formats.hf.file_state import SPLITTING, OriginJson


def detect(subject: Subject) -> Problem | None:
    mismatch = find_file_mismatch(subject.snapshot)
    if mismatch is None or mismatch.text is None:
        return None
    file = OriginJson.of(subject.snapshot)
    if file and not file.is_as_loaded(subject.state, SPLITTING):
        return None  # The user has changed it.
    reason = find_restoring_obstacle(subject.snapshot, mismatch)
    advice = reason or (
        "Restore the file's stages to give a stock model the ids that it was trained on. Leave "
        "them for a model that was fine-tuned with the loaded ones."
    )
    return Problem(
        f"Its {mismatch.file} has another {join_phrases(mismatch.stages)}, so transformers "
        f"and other runtimes disagree on some text. {advice}",
        fix=None if reason else make_fix("Restore the file's pipeline", RestorePipeline()),
        evidence=mismatch.evidence,
        sample=mismatch.text,
    )


RULE = Rule(
    code="pipeline-differs-from-file",
    severity="warning",
    needs="vocabulary",
    finds=(
        "A normalizer or pre-tokenizer that, as it was loaded, splits a sample text differently "
        "from its `tokenizer.json`, or from a lone SentencePiece file."
    ),
    why=(
        "On transformers 5, model-specific classes rebuild these stages when they load. "
        "transformers and other runtimes then give different ids. tokview's save keeps the "
        "file's stages, and `save_pretrained` writes the rebuilt ones."
    ),
    fix=(
        "Restores the file's stages with `restore_pipeline()`, and `save` then writes the generic "
        "class. There is none for a class that encodes with code of its own."
    ),
    detect=detect,
    is_slow=True,
    # A fine-tune has learned the pipeline that it loaded, so the file's may well be the wrong one.
    fixes_unasked=False,
)
