from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.llama_cpp import RUNTIME, STOP_NAMES
from tokview.edits.set_role import SetRole
from tokview.model.config_ids import is_token


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    facts = subject.model_facts
    eos = state.role_id("eos_token")
    wanted = [subject.end_of_turn_id]
    if facts and facts.stops:
        wanted += facts.stops
    wanted += _find_former_stops(subject)
    stops = dict.fromkeys(id_ for id_ in wanted if id_ is not None and is_token(state, id_))
    missed = [id_ for id_ in stops if id_ not in subject.llama_cpp_stops]
    if not missed:
        return None
    can_give_way = eos is None or state.token(eos) in STOP_NAMES
    edit = SetRole("eos_token", state.token(missed[0]))
    return Problem(
        f"llama.cpp will not stop at {subject.name(missed)}. It stops at eos and at some "
        "well-known names, and does not read the list in the model's config.",
        fix=make_fix("Make it eos", edit) if can_give_way and missed[0] in state.added else None,
        evidence=f"eos is {subject.name([eos])}" if eos is not None else "there is no eos",
        ids=missed,
    )


def _find_former_stops(subject: Subject) -> list[int]:
    """Finds the ids that had a well-known stop name at the start.

    With no template and no model, only its former name shows that a token ends a turn.
    """
    names = STOP_NAMES.intersection(subject.start.added_ids) - {"[PAD]", "<PAD>"}
    return sorted(subject.start.added_ids[name] for name in names)


RULE = Rule(
    code="stop-token-unknown",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds=(
        "A stop id of the model, or the token that ends a turn, that is neither eos nor has one "
        "of the names that llama.cpp stops at, such as `<|eot_id|>` or `<|im_end|>`. A GGUF's "
        "`eot_token_id` and `eom_token_id` stop it too."
    ),
    why="The model stops in transformers, and runs on in llama.cpp.",
    fix="Makes it eos, if llama.cpp knows the present eos by its name and so stops there too.",
    detect=detect,
    is_for_generation=True,
)
