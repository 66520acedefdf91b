from tokview.backends.compat.classes import pads_with_eos
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote
from tokview.edits.choosing import choose_pad_edit


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    pad = state.roles.get("pad_token")
    if not pad or pad != state.roles.get("eos_token") or pads_with_eos(subject.snapshot.class_name):
        return None
    id_ = state.id_of(pad)
    return Problem(
        f"{quote(pad)} is both pad and eos. A collator that masks padding by id hides eos too, "
        "so a fine-tune never learns to stop. Choose another pad if you train with one, such as "
        "DataCollatorForLanguageModeling. Otherwise leave it.",
        fix=choose_pad_edit(state) if subject.wants_fixes else None,
        evidence="" if id_ is None else f"pad_token_id == eos_token_id == {id_}",
        ids=[id_],
    )


RULE = Rule(
    code="pad-is-eos",
    severity="warning",
    needs="config",
    finds="The same token as `pad_token` and `eos_token`.",
    why=(
        "Collators that mask padding by id also hide every eos from the loss, so a fine-tuned"
        " model never learns to stop. Whisper is left out: its decoder pads with eos by "
        "design."
    ),
    fix="Uses an existing pad-like token, else a free slot, else a new token.",
    detect=detect,
    is_for_generation=True,
)
