from tokview.checks.row_signs import find_blank_or_alike, list_appended
from tokview.checks.rows_to_train import find_untrained_in_use, is_learned, list_ids_in_use
from tokview.checks.rule import Problem, Rule, Subject
from tokview.vocab.slots import is_placeholder

_MOST_SLOTS = 16


def detect(subject: Subject) -> Problem | None:
    scores = dict.fromkeys(_find_by_few_rows(subject), 1.0)
    if subject.model is not None:
        scores |= find_untrained_in_use(subject)
    if not scores:
        return None
    first, score = min(scores.items())
    sign = "is blank or equals another" if score == 1 else f"has cosine {score:.4f} to unused rows"
    return Problem(
        f"The embedding of {subject.name(sorted(scores))} is probably untrained. If you fine-tune, "
        "make sure that the embeddings are trainable; with LoRA, pass peft_options().",
        evidence=f"row {first} {sign}",
        ids=sorted(scores),
    )


def _find_by_few_rows(subject: Subject) -> list[int]:
    if not subject.weights.tables or subject.facts.task == "ctc":
        return []
    ids = list_appended(subject)
    if subject.model is None:
        ids = sorted({*ids, *list_ids_in_use(subject)})
    blank = subject.row_status(subject.state).blank  # rows-out-of-step has the fix for those.
    left_out: set[int | None] = {*subject.changed_rows, *subject.facts.adapter_rows, *blank}
    left_out.add(subject.facts.find_id("pad_token_id"))  # Its row is often zero for good.
    ids = [id_ for id_ in ids if is_learned(subject, id_) and id_ not in left_out]
    slots = [id_ for id_, token in subject.state.added.items() if is_placeholder(token.text)]
    return find_blank_or_alike(subject.weights.tables[0], ids, slots[-_MOST_SLOTS:])


RULE = Rule(
    code="untrained-rows",
    severity="warning",
    needs="model",
    finds=(
        "A role or chat-template token whose row is zero, sits at the mean, equals another's, or "
        "in a loaded model points where the never-used rows point. The tokens for which a model "
        "was resized are looked at too, and the pad and unknown tokens are not. This is a hint, "
        "not proof."
    ),
    why=(
        "Such rows were probably never trained, and cannot be told apart. If they stay "
        "frozen, as under plain LoRA, the model cannot learn to write them, and so to stop."
    ),
    fix=(
        "None. Train the embeddings, or start the rows from a phrase with `sync_model(init=...)`."
    ),
    detect=detect,
    is_slow=True,
)
