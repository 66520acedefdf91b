import re

from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.edits.configure import Configure

_TABLE = re.compile(
    r"(?:^|\.)(?:wpe|position_embeddings?|embed_positions|positions_embed)\.weight$"
)
#: BART and OPT skip the first rows of their table.
_MOST_SKIPPED = 2


def detect(subject: Subject) -> Problem | None:
    facts = subject.facts
    positions = facts.positions
    if positions is None or not _has_table(subject):
        return None
    has = f"{facts.name} has {positions:,} positions"
    most = subject.state.settings["model_max_length"]
    if most is None or most > positions:
        limit = "is not set" if most is None else f"is {most:,}"
        edit = Configure({"model_max_length": positions})
        return Problem(
            f"{has}, and model_max_length {limit}. A longer text gets past truncation=True, and "
            "the model raises on it.",
            fix=make_fix(f"Set the max length to {positions:,}", edit),
        )
    name = "max_new_tokens" if "max_new_tokens" in facts.generation else "max_length"
    length = facts.generation.get(name)
    if type(length) is int and length > positions:
        return Problem(f"{has}, and generation's {name} is {length:,}. A long reply raises.")
    return None


def _has_table(subject: Subject) -> bool:
    """Tells whether positions are rows of a table. Rotary and relative ones have no hard end."""
    wanted = subject.facts.position_rows
    shapes = subject.weights.shapes
    rows = (shape[0] for name, shape in shapes.items() if shape and _TABLE.search(name))
    return wanted is not None and any(0 <= count - wanted <= _MOST_SKIPPED for count in rows)


RULE = Rule(
    code="length-past-positions",
    severity="warning",
    needs="model",
    finds=(
        "A `model_max_length` that is unset or too high, for a model with a table of positions, "
        "as GPT-2 and BERT have. Also a length of generation past that table. A model with rotary "
        "positions is left out, since it does not raise; `scan` counts the rows that are too long."
    ),
    why="The first long text raises `IndexError`, or a device-side assert on a GPU.",
    fix="Sets `model_max_length` to the number of positions.",
    detect=detect,
    is_slow=True,
)
