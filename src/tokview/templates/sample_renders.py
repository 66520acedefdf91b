"""What a template writes for the sample chats."""

import re
from functools import cached_property
from typing import Any

from tokview.core.errors import TemplateError
from tokview.core.state import State
from tokview.templates import sample_chats, sandbox

_TAG = re.compile(r"\{[{%][^{}]*[%}]\}")
#: As in `message.language`, `message["language"]` and `message.get("language")`.
_FIELD = re.compile(r"""(?<!\bloop)\.(\w+)\b(?!\()|(?:\[|\.get\()["'](\w+)["']""")
#: As in `if language is not defined` and `if not language %}`.
_ASKED_VARIABLE = re.compile(r"\bif (?:not )?(\w+)(?= is (?:not |un)?defined|\s*-?%\})")


class SampleRenders:
    """One template's text for each sample chat, and the stretches of it that frame a turn."""

    def __init__(self, state: State, template: str) -> None:
        self.template = template
        self._state = state
        #: Whether the template wants each message's content as a list of parts.
        self.is_typed = False
        #: By the sample's name. Those that the template rejects are left out.
        self.texts: dict[str, str] = {}
        #: The first of the rejections.
        self.error: TemplateError | None = None
        try:
            self._render_samples()
        except sandbox.RunawayTemplateError as error:
            self.error = error

    def _render_samples(self) -> None:
        plain = sample_chats.SAMPLES["plain"]
        as_text, as_parts = self._render([plain, _with_typed_content(plain)])
        self.is_typed = _has_reply(as_parts) and not _has_reply(as_text)
        results = self._render([self.sample(name) for name in sample_chats.SAMPLES])
        for name, result in zip(sample_chats.SAMPLES, results, strict=True):
            if isinstance(result, str):
                self.texts[name] = result
            elif self.error is None:
                self.error = result

    def _render(self, samples: list[dict[str, Any]]) -> list[str | TemplateError]:
        variables = [
            sample_chats.build_template_variables(self._state, sample) for sample in samples
        ]
        return sandbox.render_each(self.template, variables)

    def sample(self, name: str) -> dict[str, Any]:
        """Gives a sample chat's variables, in the form that this template wants."""
        sample = sample_chats.SAMPLES[name]
        return _with_typed_content(sample) if self.is_typed else sample

    @property
    def missing_fields(self) -> list[str]:
        """The fields that the template reads and no sample has, if it failed while it ran."""
        if self.error is None or isinstance(self.error, sandbox.RunawayTemplateError):
            return []
        [compiled] = sandbox.render_each(self.template, [None])
        if isinstance(compiled, TemplateError):
            return []
        code = " ".join(_TAG.findall(self.template))
        names = [dotted or quoted for dotted, quoted in _FIELD.findall(code)]
        if "raise_exception" in code:
            names += _ASKED_VARIABLE.findall(code)
        given = sample_chats.build_template_variables(self._state, sample_chats.SAMPLES)
        known = set(re.findall(r"\w+", sandbox.as_json(given)))
        return [name for name in dict.fromkeys(names) if name not in known]

    @cached_property
    def chat(self) -> str | None:
        """The simplest rendered chat that ends in a reply."""
        texts = (self.texts.get(name) for name in ("plain", "system", "tools", "documents"))
        return next((text for text in texts if _has_reply(text)), None)

    @property
    def ending(self) -> str:
        """What follows the assistant's last words."""
        return (self.chat or "").rpartition(sample_chats.REPLY)[2]

    @property
    def other_endings(self) -> list[str]:
        """The same for a tool call and for a reply with reasoning, if the template writes them."""
        endings = []
        for sample, last in (("call", sample_chats.CALLED), ("reasoning", sample_chats.REPLY)):
            reply = self.texts.get(sample, "").rpartition(sample_chats.QUESTION)[2]
            if last in reply:
                endings.append(reply.rpartition(last)[2])
        return endings

    @property
    def between_turns(self) -> str:
        """What follows a reply up to the user's next words."""
        return _find_between(self.texts.get("turns", ""), sample_chats.REPLY, sample_chats.QUESTION)

    @property
    def before_reply(self) -> str:
        """What follows the user's words up to the reply."""
        return _find_between(self.texts.get("plain", ""), sample_chats.QUESTION, sample_chats.REPLY)

    @property
    def after_reasoning(self) -> str:
        """What follows the reasoning up to the answer, inside one turn."""
        return _find_between(
            self.texts.get("reasoning", ""), sample_chats.THOUGHT, sample_chats.REPLY
        )


def _with_typed_content(sample: dict[str, Any]) -> dict[str, Any]:
    return {**sample, "messages": list(map(sample_chats.to_typed_message, sample["messages"]))}


def _has_reply(text: object) -> bool:
    return isinstance(text, str) and sample_chats.REPLY in text


def _find_between(text: str, first: str, second: str) -> str:
    between, found, _ = text.partition(first)[2].partition(second)
    return between if found else ""
