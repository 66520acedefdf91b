from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import quote
from tokview.edits.set_role import SetRole


def detect(subject: Subject) -> Problem | None:
    state, specials, facts = subject.state, subject.ending_ids, subject.model_facts
    if not specials or state.role_id("eos_token") in specials:
        return None
    end = specials[0]
    if facts and end in (facts.stops or ()):
        return None
    return Problem(
        f"Turns end with {subject.name([end])}, but eos is {quote(state.roles.get('eos_token'))}. "
        "Generation will not stop at the end of a reply, unless the model lists it as a stop id.",
        fix(f"Make {quote(state.token(end))} eos", SetRole("eos_token", state.added[end].text)),
        f"a reply ends with {quote(subject.reply_ending)}",
        [end],
    )


RULE = Rule(
    code="eos-not-end-of-turn",
    severity="warning",
    needs="vocabulary",
    finds=(
        "A chat template that ends the assistant's turn with a special token other than eos. "
        "With a model attached, one of its stop ids is fine too."
    ),
    why="The model learns to end a reply with a token on which generation does not stop.",
    fix="Makes that token eos, and a stop id of the attached model.",
    detect=detect,
)
