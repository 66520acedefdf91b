from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote


def detect(subject: Subject) -> Problem | None:
    reply = subject.trial.reply
    if reply is None:
        return None
    endings = {subject.end_of_turn_id, subject.state.role_id("eos_token")}
    has_passed_its_end = not endings.isdisjoint(reply.ids[:-1])
    if reply.stopped_by is not None and not has_passed_its_end:
        return None
    if has_passed_its_end:
        ending = next(id_ for id_ in reply.ids if id_ in endings)
        message = f"The model runs on after {subject.name([ending])}, which is no stop id."
    else:
        message = f"The model did not end a short reply. {reply.reason}"
    return Problem(
        message,
        evidence=f"It replied {quote(reply.text)}",
        severity=None if has_passed_its_end else "warning",
    )


RULE = Rule(
    code="reply-never-stops",
    severity="error",
    needs="run",
    finds=(
        "A model with a chat template that does not end its greedy answer to a short question "
        "within 64 tokens. It is a warning if the model never writes eos or the end of a turn."
    ),
    why="Every reply runs on to `max_new_tokens`.",
    fix=(
        "None of its own. If the model wrote the end of its turn, fix "
        "[`stop-id-wrong`](#stop-id-wrong). Otherwise it has [not learned to](never-stops.md)."
    ),
    detect=detect,
    is_for_generation=True,
)
