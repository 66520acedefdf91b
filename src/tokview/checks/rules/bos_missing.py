from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    bos = subject.state.role_id("bos_token")
    chat = subject.chat
    if bos is None or chat is None or not subject.state.adds_bos:
        return None
    [ids] = subject.encode(chat)
    if ids[:1] == [bos]:
        return None
    return Problem(
        f"Plain text starts with {subject.name([bos])}, and a chat does not. A server that "
        "tokenizes the rendered chat may add it, and so differ from training. If the model "
        "expects it, start the template with {{ bos_token }}.",
        evidence=f"a chat starts with {subject.quote_tokens(ids[:3])}",
        ids=[bos],
        sample=chat,
    )


RULE = Rule(
    code="bos-missing",
    severity="warning",
    needs="vocabulary",
    finds="A tokenizer that adds BOS to plain text, with a chat template that does not write it.",
    why=(
        "`apply_chat_template` adds no special tokens. The model then gets chats without the "
        "token that began all of its training texts."
    ),
    fix="None: a chat model that was trained without it should stay so.",
    detect=detect,
    is_for_generation=True,
)
