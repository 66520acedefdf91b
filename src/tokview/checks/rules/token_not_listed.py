import re
from collections.abc import Iterator
from typing import Any

from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import choose_form, quote
from tokview.core.state import State

#: A name in brackets, whose word may go on with a region or a script, as in <|pt-BR|>.
_NAME = re.compile(r"(\W+|__)([a-z]+)(?:[-_][A-Za-z]+)?(\W+|__)")
_SMALLEST_FAMILY = 3


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    for key, table in subject.facts.values.items():
        if isinstance(table, dict) and (ids := list(_find_unlisted(state, table))):
            where = ".".join(key)
            return Problem(
                f"{subject.name(ids)} {choose_form(ids, 'looks', 'look')} like the tokens in "
                f"{key[1]}, which lacks {choose_form(ids, 'it', 'them')}. generate refuses a name "
                "that is not there.",
                evidence=f"model.{where}[{quote(state.token(ids[0]))}] = {ids[0]} would list it",
                ids=ids,
            )
    return None


def _find_unlisted(state: State, table: dict[Any, Any]) -> Iterator[int]:
    """Finds the added tokens that have the brackets and the length of a table's own."""
    family = [found for name in table if (found := _NAME.fullmatch(str(name)))]
    if len(family) < max(_SMALLEST_FAMILY, len(table)):
        return
    brackets = {(found[1], found[3]) for found in family}
    longest = max(len(found[2]) for found in family)
    for id_, token in state.added.items():
        found = _NAME.fullmatch(token.text)
        is_alike = found and (found[1], found[3]) in brackets and len(found[2]) <= longest
        is_listed = token.text in table or id_ in table.values()
        if is_alike and not is_listed and id_ not in state.roles_by_id:
            yield id_


RULE = Rule(
    code="token-not-listed",
    severity="warning",
    needs="model",
    finds=(
        "An added token that looks like the members of a table in the model's configs, and is not "
        "in it: a new Whisper language that `lang_to_id` lacks."
    ),
    why="`generate(language=...)` refuses it, and language detection never picks it.",
    fix="None, since only you know what the token is for. The evidence has the line that lists it.",
    detect=detect,
)
