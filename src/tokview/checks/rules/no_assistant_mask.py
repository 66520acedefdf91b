from tokview.checks.rule import Problem, Rule, Subject
from tokview.templates.sample_chats import has_generation_block


def detect(subject: Subject) -> Problem | None:
    if subject.renders is None or has_generation_block(subject.renders.template):
        return None
    return Problem(
        "The chat template marks no tokens as the assistant's, so the assistant mask is all zero. "
        "That matters only if you train on replies alone.",
        evidence="it has no {% generation %} block",
    )


RULE = Rule(
    code="no-assistant-mask",
    severity="info",
    needs="config",
    finds="A chat template without a `{% generation %}` block.",
    why=(
        "`return_assistant_tokens_mask=True` gives all zeros, so training on the assistant's "
        "turns alone trains on nothing, unless the trainer swaps in a template of its own."
    ),
    fix="None: only the template's author knows where a reply starts.",
    detect=detect,
    is_for_generation=True,
)
