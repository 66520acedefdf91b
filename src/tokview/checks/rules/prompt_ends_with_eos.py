from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.edits.configure import Configure, find_affix_obstacle


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    prompt = subject.renders.texts.get("prompt") if subject.renders else None
    eos = state.role_id("eos_token")
    if not prompt or eos is None or not state.adds_eos:
        return None
    can_stop = find_affix_obstacle(state, "add_eos") is None
    return Problem(
        f"The tokenizer adds {subject.name([eos])} to every text, and so to a rendered prompt. The "
        "model then sees a finished text, and a rendered chat ends twice.",
        fix=make_fix("Stop adding eos", Configure({"add_eos": False})) if can_stop else None,
        evidence=f"a prompt ends with {subject.quote_tokens(subject.split(prompt)[-3:])}",
        ids=[eos],
        sample=prompt,
    )


RULE = Rule(
    code="prompt-ends-with-eos",
    severity="warning",
    needs="vocabulary",
    finds="A tokenizer with a chat template whose post-processor adds eos.",
    why=(
        "Code that renders a prompt and then calls the tokenizer puts eos where the reply "
        "should begin."
    ),
    fix="Turns `add_eos` off.",
    detect=detect,
    is_for_generation=True,
)
