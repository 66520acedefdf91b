from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.templates.sample_chats import marks_assistant


def detect(subject: Subject) -> Problem | None:
    trial, end = subject.trial, subject.end_of_turn_id
    if trial is None or end is None or not marks_assistant(trial.template):
        return None
    encoder = ChatEncoder(subject.snapshot)
    for name in (name for name in ("plain", "turns") if name in trial.texts):
        options = {**trial.sample(name), "chat_template": trial.template}
        _, encoded = encoder.encode(encoder.chat(options.pop("messages"), options))
        ids, mask = encoded.ids, encoded.assistant_mask or []
        for at in range(1, len(mask)):
            # The mask may end just before it, or before a space or a tag that comes between.
            if mask[at - 1] and not mask[at] and _is_left_out(ids, mask, at, end):
                return Problem(
                    f"The assistant mask leaves out {subject.name([end])}, which ends a reply. A "
                    "model that is trained on replies alone never learns to stop. Move "
                    "{% endgeneration %} behind it.",
                    evidence=f"the mask ends at {quote(subject.state.token(ids[at - 1]))}",
                    ids=[end],
                )
    return None


def _is_left_out(ids: list[int], mask: list[int], stop: int, end: int) -> bool:
    """Whether the marked stretch before `stop` lacks the end, and the next end is unmarked."""
    start = max((at + 1 for at in range(stop) if not mask[at]), default=0)
    following = next((at for at in range(stop, len(ids)) if ids[at] == end or mask[at]), None)
    return end not in ids[start:stop] and following is not None and not mask[following]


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
