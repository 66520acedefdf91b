import re

from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import count, quote, quoted
from tokview.edits.add import Add
from tokview.edits.claim import Claim
from tokview.vocab.slots import free_slots

#: Llama 2's [INST] is plain text by design, so square brackets do not count.
_MARKER = re.compile(r"<[|｜][^\s<>|｜]{1,40}[|｜]>|<(?:start|end)_of_\w{1,30}>")


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    written = dict.fromkeys(_MARKER.findall(subject.chat or ""))
    markers = tuple(marker for marker in written if state.id_of(marker) is None)
    if not markers:
        return None
    if len(free_slots(state)) >= len(markers):
        remedy = fix("Claim slots for the markers", Claim(markers))
    else:
        remedy = fix("Add the markers", Add(markers))
    return Problem(
        f"The chat template writes {quoted(markers)}, which the vocabulary lacks, so each is "
        "split into ordinary tokens.",
        remedy,
        f"{quote(markers[0])} is {count(len(subject.encode(markers[0])[0]), 'token')}",
        sample=markers[0],
    )


RULE = Rule(
    code="template-marker-split",
    severity="warning",
    needs="vocabulary",
    finds=(
        "A marker such as `<|im_start|>` that the chat template writes but the vocabulary lacks."
    ),
    why=(
        "It becomes several ordinary tokens, which the model must learn to produce in a row, "
        "and which cannot be a stop id."
    ),
    fix="Claims free slots for the markers, or else adds them.",
    detect=detect,
)
