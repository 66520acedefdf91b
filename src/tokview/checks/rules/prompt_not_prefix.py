import re

from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote
from tokview.core.text_diff import count_shared_start
from tokview.templates.markers import is_start_of_turn
from tokview.templates.sample_chats import QUESTION, REPLY

_THINKING = re.compile(r"<[^\s<>]*(?:think|thought|reason)|enable_thinking|reasoning_content")


def detect(subject: Subject) -> Problem | None:
    renders = subject.renders
    if renders is None or not {"plain", "prompt"} <= renders.texts.keys():
        return None
    chat = renders.texts["plain"]
    prompt = renders.texts["prompt"]
    if REPLY not in chat or QUESTION not in prompt:
        return None
    trained = chat.rpartition(REPLY)[0]
    same = count_shared_start(prompt, trained)
    start = min(same, prompt.rindex(QUESTION) + len(QUESTION))
    evidence = f"the prompt has {quote(prompt[start:])} and the chat {quote(trained[start:])}"
    if same < len(prompt):
        if _THINKING.search(prompt[same:]) or _is_thinking_apart(renders.template, prompt, trained):
            return Problem(
                "The generation prompt differs from how a finished turn starts, as it does in many "
                "templates for reasoning. Train on replies that have the reasoning it expects.",
                evidence=evidence,
                severity="info",
            )
        message = "The generation prompt is not how the assistant's turn starts in a whole chat."
    elif prompt == renders.texts.get("asked") and is_start_of_turn(trained[same:]):
        message = "The template ignores add_generation_prompt, so no prompt starts the reply."
    elif _splits_differently(subject, prompt, chat):
        message = "The end of the generation prompt merges with the reply's first token."
    else:
        return None
    return Problem(
        f"{message} The model is then prompted with other tokens than it was trained on.",
        evidence=evidence,
        sample=prompt,
    )


def _is_thinking_apart(template: str, prompt: str, trained: str) -> bool:
    """Tells whether they agree up to the user's words, in a template that handles reasoning."""
    return bool(_THINKING.search(template)) and trained.startswith(prompt.rpartition(QUESTION)[0])


def _splits_differently(subject: Subject, prompt: str, chat: str) -> bool:
    if not subject.snapshot.can("encode"):
        return False
    short, long = subject.encode(prompt, chat)
    return long[: len(short)] != short


RULE = Rule(
    code="prompt-not-prefix",
    severity="warning",
    needs="config",
    finds=(
        "A generation prompt that is not how the assistant's turn starts in a whole chat, in text "
        "or in tokens, or that is missing. For a reasoning template that means it, this is info."
    ),
    why=(
        "The model is prompted with other tokens than it was trained on, and a trainer that "
        "masks the prompt by its length masks the wrong ones."
    ),
    fix="None.",
    detect=detect,
    is_for_generation=True,
)
