"""The fixed sets of words that arguments and results use."""

from typing import Literal, NamedTuple

#: What a tokenizer may or may not be able to do.
Ability = Literal["encode", "pairs", "offsets", "templates", "edit", "save"]
Kind = Literal["normal", "byte", "added", "special", "hole"]
Field = Literal["text", "token"]
Mode = Literal["substring", "exact", "regex"]
Sort = Literal["id", "text", "length", "score", "count"]
Runtime = Literal["llama.cpp"]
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
    "files",
]
Verdict = Literal["identical", "same-ids", "extended", "incompatible"]
Fault = Literal[
    "double_bos",
    "no_bos",
    "no_eos",
    "double_eos",
    "eos_not_trained",
    "padding_trained",
    "hidden_tokens",
    "labels_mismatch",
    "nothing_to_train",
    "answer_cut",
    "too_long",
    "wrong_markers",
    "odd_turns",
    "filled_nulls",
    "same_answers",
    "placeholder_trained",
    "images_mismatch",
    "dropped_content",
    "characters_lost",
    "unknown",
    "unreadable",
]
FAULTS: dict[Fault, str] = {
    "double_bos": "doubled BOS",
    "no_bos": "no BOS",
    "no_eos": "no EOS",
    "double_eos": "doubled EOS",
    "eos_not_trained": "EOS not trained",
    "padding_trained": "padding trained",
    "hidden_tokens": "hidden from attention",
    "labels_mismatch": "labels do not match",
    "nothing_to_train": "nothing to train on",
    "answer_cut": "cut by max length",
    "too_long": "too long for the model",
    "wrong_markers": "wrong markers",
    "odd_turns": "odd turns",
    "filled_nulls": "nulls in tool calls",
    "same_answers": "chosen equals rejected",
    "placeholder_trained": "placeholders trained",
    "images_mismatch": "images do not match",
    "dropped_content": "dropped by the template",
    "characters_lost": "characters lost",
    "unknown": "unknown tokens",
    "unreadable": "unreadable",
}

DataLayout = Literal[
    "text", "plain", "messages", "prompt_completion", "preference", "tokenized", "seq2seq", "pair"
]


class LayoutFacts(NamedTuple):
    """What a dataset's layout is called, and which columns it takes."""

    label: str
    #: What its columns hold, in the order of `columns=`.
    slots: tuple[str, ...]
    #: The slots that may go without a column. With too few columns, the first is left out first.
    optional: tuple[str, ...] = ()


LAYOUTS: dict[DataLayout, LayoutFacts] = {
    "text": LayoutFacts("text", ("text",)),
    "plain": LayoutFacts("plain text", ("text",)),
    "messages": LayoutFacts("messages", ("messages",)),
    "prompt_completion": LayoutFacts(
        "prompt and completion", ("prompt", "input", "completion"), ("input",)
    ),
    "preference": LayoutFacts(
        "preference", ("prompt", "input", "chosen", "rejected"), ("input", "prompt")
    ),
    "tokenized": LayoutFacts("tokenized", ("ids",)),
    "seq2seq": LayoutFacts("input and target ids", ("input", "target"), ("input",)),
    "pair": LayoutFacts("pair", ("first", "second")),
}
