from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import count, quote, quote_all
from tokview.core.state import Added
from tokview.edits.choosing import choose_marker_edits
from tokview.edits.claim import Claim
from tokview.edits.edit import Batch
from tokview.templates.markers import find_loose_markers


def detect(subject: Subject) -> Problem | None:
    loose = []
    for renders in subject.renders_by_name.values():
        loose += find_loose_markers(renders, subject.named_tokens)
    pieces = dict(zip(loose, subject.encode(*loose), strict=True))
    split = [marker for marker, ids in pieces.items() if ids != [subject.state.id_of(marker)]]
    if not split:
        return None
    return Problem(
        f"The chat template writes {quote_all(split)}, which the vocabulary lacks, so each is "
        "split into ordinary tokens.",
        fix=_choose_fix(subject, split) if subject.wants_fixes else None,
        evidence=f"{quote(split[0])} is {count(len(pieces[split[0]]), 'token')}",
        sample=split[0],
    )


def _choose_fix(subject: Subject, markers: list[str]) -> Batch | None:
    edits = list(choose_marker_edits(subject.state, list(map(Added, markers))))
    summary = "Claim slots for the markers" if isinstance(edits[0], Claim) else "Add the markers"
    return make_fix(summary, *edits)


RULE = Rule(
    code="template-marker-split",
    severity="warning",
    needs="vocabulary",
    finds=(
        "A marker such as `<|im_start|>` or `<turn|>` that the chat template writes but the "
        "vocabulary lacks. `[INST]` and pairs of tags such as `<think>` are often plain text by "
        "design, so they count only where they end a turn."
    ),
    why=(
        "It becomes several ordinary tokens, which the model must learn to produce in a row, "
        "and which cannot be a stop id."
    ),
    fix="Claims free slots for the markers, and adds those for which none is left.",
    detect=detect,
)
