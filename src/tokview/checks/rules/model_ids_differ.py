from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import joined
from tokview.edits.sync_model import SyncModel
from tokview.model.ids import id_updates
from tokview.model.reading import obstacle


def detect(subject: Subject) -> Problem | None:
    state, facts = subject.state, subject.facts
    differing = [
        key
        for key in id_updates(facts, state)
        if facts.ids[key] is not None or key[1] != "bos_token"
    ]
    if not differing:
        return None
    roles = list(dict.fromkeys(role for _, role in differing))
    blocked = facts.rows < state.span and obstacle(subject.model)
    return Problem(
        f"The model's {joined(f'{role}_id' for role in roles)} is not the tokenizer's, so it will "
        "stop or pad on another token.",
        None if blocked else fix("Sync the model", SyncModel()),
        "; ".join(
            f"{where}.{role}_id is {facts.ids[where, role]}, not {state.role_id(role)}"
            for where, role in differing
        ),
        list(map(state.role_id, roles)),
    )


RULE = Rule(
    code="model-ids-differ",
    severity="warning",
    needs="model",
    finds=(
        "A bos, eos or pad id in the model's `config` or `generation_config` that is not the "
        "tokenizer's, or an eos or pad id that only the tokenizer has."
    ),
    why="Generation stops on the wrong token, or pads with it.",
    fix="Sets them with `sync_model()`. Other stop ids stay.",
    detect=detect,
)
