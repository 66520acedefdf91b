from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.templates.sample_chats import has_generation_block


def detect(subject: Subject) -> Problem | None:
    renders = subject.renders
    end = subject.end_of_turn_id
    if renders is None or end is None or not has_generation_block(renders.template):
        return None
    encoder = ChatEncoder(subject.snapshot)
    for name in ("plain", "turns"):
        if name not in renders.texts:
            continue
        options = {**renders.sample(name), "chat_template": renders.template}
        messages = options.pop("messages")
        _, encoded = encoder.encode(encoder.chat(messages, options))
        ids = encoded.ids
        mask = encoded.assistant_mask or []
        for stop in range(1, len(mask)):
            # The mask may end just before it, or before a space or a tag that comes between.
            if mask[stop - 1] and not mask[stop] and _is_left_out(ids, mask, stop, end):
                return Problem(
                    f"The assistant mask leaves out {subject.name([end])}, which ends a reply. A "
                    "model that is trained on replies alone never learns to stop. Move "
                    "{% endgeneration %} behind it.",
                    evidence=f"the mask ends at {quote(subject.state.token(ids[stop - 1]))}",
                    ids=[end],
                )
    return None


def _is_left_out(ids: list[int], mask: list[int], stop: int, end: int) -> bool:
    """Tells whether the marked stretch before `stop` lacks the end, and an unmarked one follows."""
    start = stop
    while start > 0 and mask[start - 1]:
        start -= 1
    if end in ids[start:stop]:
        return False
    for position in range(stop, len(ids)):
        if mask[position]:
            return False
        if ids[position] == end:
            return True
    return False


RULE = Rule(
    code="eos-not-trained",
    severity="warning",
    needs="vocabulary",
    finds="A `{% generation %}` block that leaves out the token that ends the turn.",
    why="With a loss on the assistant's tokens alone, the model never learns to stop.",
    fix="None: move `{% endgeneration %}` behind that token.",
    detect=detect,
    is_for_generation=True,
)
