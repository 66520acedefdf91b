from tokview.backends import calls
from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.errors import InputError
from tokview.core.phrases import quote, quote_all

_TYPES = "token_type_ids"
_MASK = "attention_mask"


def detect(subject: Subject) -> Problem | None:
    facts = subject.facts
    if facts.task == "ctc":
        return None
    try:
        given = list(calls.encode_batch(subject.snapshot, ["a"]))
    except InputError:  # Its call wants more than a text, or cannot-encode says why.
        return None
    taken = facts.input_names
    extra = [name for name in given if name not in ("input_ids", _MASK)]
    if refused := [name for name in extra if taken is not None and name not in taken]:
        message = f"The tokenizer gives {quote_all(refused)}, which {facts.name} refuses."
        return _describe(message, given, [name for name in given if name not in refused])
    if taken and _MASK in taken and _MASK not in given:
        message = f"The tokenizer gives no {_MASK}, so {facts.name} attends to padding."
        return _describe(message, given, [*given, _MASK])
    return _detect_token_types(subject, given) if facts.token_types else None


def _detect_token_types(subject: Subject, given: list[str]) -> Problem | None:
    """Holds the types that a pair of texts gets against those that the model has embeddings for."""
    facts = subject.facts
    if subject.state.pipeline is None:
        return None
    try:
        highest = max(calls.encode(subject.snapshot, "a", "b").type_ids, default=0)
    except InputError:
        return None
    if _TYPES in given and highest >= facts.token_types:
        message = f"A pair's second text gets the token type {highest}, which {facts.name} lacks."
        return _describe(message, given, [name for name in given if name != _TYPES])
    is_made_for_pairs = "sep_token" in subject.state.roles
    if is_made_for_pairs and _TYPES not in given and 0 < highest < facts.token_types:
        message = f"The tokenizer gives no {_TYPES}, so {facts.name} reads a pair as one text."
        return _describe(message, given, [*given, _TYPES])
    return None


def _describe(message: str, given: list[str], wanted: list[str]) -> Problem:
    return Problem(
        f"{message} Set model_input_names to {quote(wanted)} in tokenizer_config.json.",
        evidence=f"a call gives {given}",
    )


RULE = Rule(
    code="inputs-differ",
    severity="warning",
    needs="model",
    finds=(
        "A key in the tokenizer's output that the model refuses, such as `token_type_ids` for "
        "Llama. Also a missing `attention_mask`, and token types that the model lacks or misses."
    ),
    why="`model.generate(**tok(text))` raises, or the model silently misreads a batch.",
    fix="None. The finding gives the `model_input_names` to load the tokenizer with.",
    detect=detect,
)
