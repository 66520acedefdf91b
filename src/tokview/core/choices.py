"""The fixed sets of words that arguments and results use."""

from typing import Literal

#: What a tokenizer may or may not be able to do.
Ability = Literal["encode", "pairs", "offsets", "templates", "edit", "save"]
Kind = Literal["normal", "byte", "added", "special", "hole"]
Field = Literal["text", "token"]
Mode = Literal["substring", "exact", "regex"]
Sort = Literal["id", "text", "length", "score"]
Severity = Literal["error", "warning", "info"]


Area = Literal[
    "added",
    "removed",
    "renamed",
    "moved",
    "flags",
    "roles",
    "extras",
    "settings",
    "pipeline",
    "templates",
    "probes",
]
Verdict = Literal["identical", "same-ids", "extended", "incompatible"]
Fault = Literal["double_bos", "no_eos", "unknown", "nothing_to_train", "unreadable"]
FAULTS: dict[Fault, str] = {
    "double_bos": "doubled BOS",
    "no_eos": "no EOS",
    "unknown": "unknown tokens",
    "nothing_to_train": "nothing to train on",
    "unreadable": "unreadable",
}
