from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import quote
from tokview.edits.set_role import SetRole
from tokview.templates import markers
from tokview.templates.sample_chats import QUESTION
from tokview.templates.sample_renders import SampleRenders

_UNLESS = "Generation will not stop at the end of a reply, unless"


def detect(subject: Subject) -> Problem | None:
    renders = subject.renders
    eos = subject.state.roles.get("eos_token")
    if renders is None or renders.chat is None or _is_stopped(subject, renders):
        return None
    end = subject.end_of_turn
    id_ = subject.end_of_turn_id
    evidence = f"a reply ends with {quote(renders.ending)}"
    if end is None or end not in subject.named_tokens:
        closer = end or renders.ending.strip()
        what = f"{quote(closer)}, which is no token" if closer else "nothing"
        return Problem(
            f"Turns end with {what}, and eos is {quote(eos)}. {_UNLESS} it is given a stop string.",
            evidence=evidence,
            sample=renders.chat,
        )
    named = quote(end) if id_ is None else subject.name([id_])
    found = f"Turns end with {named}, but eos is {quote(eos)}."
    if end in renders.after_reasoning:
        found += " That token also closes the reasoning, so as eos it would cut the answer off."
        return Problem(found, evidence=evidence, ids=[id_])
    return Problem(
        f"{found} {_UNLESS} the model lists it as a stop id.",
        fix=make_fix(f"Make {quote(end)} eos", SetRole("eos_token", end)),
        evidence=evidence,
        ids=[id_],
    )


def _is_stopped(subject: Subject, renders: SampleRenders) -> bool:
    """Tells whether eos, or a stop id of the model, comes after a reply."""
    state = subject.state
    tokens = subject.named_tokens
    closers = [marker for marker in markers.find_closers(renders, tokens) if marker in tokens]
    if not closers:  # A model with no end of turn, such as GLM, stops as it opens the user's.
        opening = (renders.chat or "").partition(QUESTION)[0]
        after_reply = markers.find_tokens_in(renders.between_turns, tokens)
        closers = [token for token in after_reply[:1] if token in opening]
    if state.roles.get("eos_token") in closers:
        return True
    facts = subject.model_facts
    stops = list(facts.stops or ()) if facts else []
    if subject.is_gguf:
        stops += subject.llama_cpp_stops
    return any(state.id_of(token) in stops for token in closers)


RULE = Rule(
    code="eos-not-end-of-turn",
    severity="warning",
    needs="config",
    finds=(
        "A chat template that closes the assistant's turn with another token than eos, with text "
        "that is no token, or with nothing. With a model attached, one of its stop ids is fine "
        "too, and in a GGUF any token that llama.cpp stops at."
    ),
    why="The model learns to end a reply in a way at which generation does not stop.",
    fix=(
        "Makes that token eos, and a stop id of the attached model. None if it is no token, or "
        "also closes parts of a reply."
    ),
    detect=detect,
    is_for_generation=True,
)
