from tokview.checks.rows_to_train import find_rows_to_train, is_learned
from tokview.checks.rule import Problem, Rule, Subject
from tokview.model.live.adapters import find_frozen_rows, has_adapter


def detect(subject: Subject) -> Problem | None:
    if not has_adapter(subject.model):
        return None
    wanted = [id_ for id_ in find_rows_to_train(subject) if is_learned(subject, id_)]
    ids = find_frozen_rows(subject.model, wanted)
    if not ids:
        return None
    return Problem(
        f"The adapter will not train the row of {subject.name(ids)}, so the model cannot learn "
        "to read or write it. Build the adapter with LoraConfig(**bench.peft_options()).",
        evidence="it is in neither trainable_token_indices nor modules_to_save",
        ids=ids,
    )


RULE = Rule(
    code="rows-frozen",
    severity="warning",
    needs="weights",
    finds="Rows of new or untrained tokens that the attached PEFT model will not train.",
    why="LoRA freezes the embeddings and the head, so a new end-of-turn token is never learned.",
    fix="None, since the adapter has to be built anew: pass `peft_options()` to `LoraConfig`.",
    detect=detect,
    is_slow=True,
)
