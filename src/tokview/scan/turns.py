"""Compares the markers and roles of a row with those that the chat template writes."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Fault
from tokview.core.phrases import choose_form, quote, quote_all
from tokview.data.chat_rows import has_reply
from tokview.encoding.messages import Message
from tokview.encoding.sequence_ends import find_positions
from tokview.templates import markers
from tokview.templates.sample_renders import SampleRenders
from tokview.vocab.token_info import describe_token

Found = Iterator[tuple[Fault, list[str]]]
_USUAL_ROLES = ("system", "user", "assistant", "tool", "developer")
_QUOTED_WORD = re.compile(r"""["'](\w{4,20})["']""")
#: Llama 2's and Mistral's markers, which other text may hold by chance.
_PLAIN_MARKERS = re.compile(r"\[/?INST\]|<</?SYS>>|</s>$")
#: These tell a chat's marker from mathematics or code, such as <|x|>.
_OF_A_CHAT = re.compile(
    "start|begin|end|eo[mst]|bos|turn|user|assistant|system|human|bot|role|tool|think|thought"
    "|channel|message|sep|pad|im_",
    re.IGNORECASE,
)
#: So many ids at a row's start are decoded to look for another model's markers.
_OPENING_IDS = 48
_SHOWN_IDS = 4
_EMPTY_REPLY = "The last reply is empty, so the model learns to answer with nothing."
_SYSTEM_IN_ANSWER = (
    "The answer holds a system turn, as when the template is applied to the answer alone."
)


class _Role(NamedTuple):
    """A word that may follow the marker which opens a turn."""

    word: str
    ids: list[int]


class Turns:
    """A template's markers and roles. With no template, it finds only markers that are no token."""

    def __init__(self, snapshot: Snapshot, template: str | None) -> None:
        self._snapshot = snapshot
        state = snapshot.state
        self._template = template or ""
        self._is_blank = cache(lambda id_: not describe_token(state, id_).data.strip())
        self._tokens = {text: id_ for text, id_ in state.added_ids.items() if text.strip()}
        self._added = set(self._tokens.values())
        renders = SampleRenders(state, template) if template else None
        texts = list(renders.texts.values()) if renders else []
        self._written = "\n".join([self._template, *texts])
        self._known_roles = {*_USUAL_ROLES, *_QUOTED_WORD.findall(self._template)}
        two_turns = renders.texts.get("turns", "") if renders else ""
        bos = state.roles.get("bos_token") if state.adds_bos else None
        #: The tokens that frame every turn.
        self._frame = [
            token
            for token in markers.find_tokens_in(two_turns, self._tokens)
            if two_turns.count(token) > 1 and token != bos
        ]
        end = markers.find_end_of_turn(renders, self._tokens) if renders else None
        self._openers = {self._tokens[token] for token in self._frame if token != end}
        self._wrong_pairs = self._list_wrong_pairs(texts)
        opener = next((token for token in self._frame if f"{token}user" in two_turns), None)
        self._role_marker = self._tokens.get(opener or "")
        self._roles = self._list_roles(opener, texts) if opener else {}
        self._end = self._tokens.get(end or "")
        self._reply_opening = self._encode_reply_opening(renders, end)
        self._bracket_ids = self._find_bracket_ids()

    def _list_wrong_pairs(self, texts: Sequence[str]) -> dict[tuple[int, int], str]:
        """Lists the markers that the template never writes in a row, each pair with a note."""
        written: set[tuple[str, str]] = set()
        for text in texts:
            written.update(pairwise(markers.list_tokens_in(text, self._tokens)))
        wrong = {}
        for first, second in product(self._frame, repeat=2):
            if (first, second) in written:
                continue
            note = f"{quote(second)} follows {quote(first)}, which the template never writes."
            between = [one for one in self._frame if {(first, one), (one, second)} <= written]
            if between:
                note += f" It has {quote(between[0])} between them."
            if between or first == second:
                wrong[self._tokens[first], self._tokens[second]] = note
        return wrong

    def _list_roles(self, opener: str, texts: Sequence[str]) -> dict[int, list[_Role]]:
        """Lists the words that may follow the opener, by their first id."""
        # A template may rename the assistant, as Gemma's does.
        words = self._known_roles - {"assistant"}
        words.update(re.findall(rf"{re.escape(opener)}(\w+)", "\n".join(texts)))
        ordered = sorted(words)
        encoded = calls.encode_many(
            self._snapshot, [opener + word for word in ordered], add_special_tokens=False
        )
        roles: dict[int, list[_Role]] = {}
        for word, (marker, *ids) in zip(ordered, encoded, strict=True):
            if marker == self._role_marker and ids:
                roles.setdefault(ids[0], []).append(_Role(word, ids))
        return roles

    def _encode_reply_opening(self, renders: SampleRenders | None, end: str | None) -> list[int]:
        """Gives the ids that open a reply, without whitespace."""
        opening = (renders.before_reply if renders and end else "").rpartition(end or " ")[2]
        [ids] = calls.encode_many(self._snapshot, [opening], add_special_tokens=False)
        return self._drop_blanks(ids)

    def _drop_blanks(self, ids: Sequence[int]) -> list[int]:
        return [id_ for id_ in ids if not self._is_blank(id_)]

    def _find_bracket_ids(self) -> set[int]:
        """Finds the ids with which a marker that is no token begins."""
        state = self._snapshot.state
        samples = [
            "<|a|>",
            " <|a|>",
            ".<|a|>",
            "<start_of_a>",
            " <start_of_a>",
            "[INST]",
            " [INST]",
        ]
        ids: set[int] = set()
        for encoded in calls.encode_without_added(self._snapshot, samples):
            ids.update(id_ for id_ in encoded if {*describe_token(state, id_).text} & {"<", "["})
        return ids

    # Texts and messages.

    def check_text(self, text: str) -> Found:
        """Finds markers that are no tokens, and that the template does not write either."""
        if "<" not in text and "[" not in text:
            return
        found = list(filter(_OF_A_CHAT.search, markers.UNMISTAKABLE.findall(text)))
        if self._template:
            found += _PLAIN_MARKERS.findall(text)
        state = self._snapshot.state
        foreign = [
            marker
            for marker in dict.fromkeys(found)
            if state.id_of(marker) is None and marker not in self._written
        ]
        if foreign:
            note = (
                f"{quote_all(foreign)} {choose_form(foreign, 'is no token', 'are no tokens')} "
                "here. The row may be written for another model."
            )
            yield "wrong_markers", [note]

    def check_messages(self, messages: Sequence[Message], answer_start: int) -> Found:
        """Finds odd turns in a chat, whose answer is the messages from `answer_start` on."""
        roles = [message["role"] for message in messages]
        if not self._known_roles.issuperset(roles) and self._template:
            unknown = [role for role in dict.fromkeys(roles) if role not in self._known_roles]
            yield "odd_turns", [f"The template does not know the role {quote_all(unknown)}."]
        if answer_start and "system" in roles[answer_start:]:
            yield "odd_turns", [_SYSTEM_IN_ANSWER]
        if roles[-1] == "assistant" and not has_reply(messages[-1:]) and has_reply(messages):
            yield "odd_turns", [_EMPTY_REPLY]
        contents = [message.get("content") for message in messages]
        said = "\n".join([content for content in contents if type(content) is str])
        yield from self.check_text(said)
        if own := [token for token in self._frame if token in said]:
            note = f"A message holds {quote_all(own)}, which the template writes around it again."
            yield "wrong_markers", [note]

    # Ids.

    def check_opening(self, ids: Sequence[int]) -> Found:
        """Finds another model's markers at the start of a row whose text is not at hand."""
        opening = ids[:_OPENING_IDS]
        if not self._bracket_ids.isdisjoint(opening) and self._openers.isdisjoint(opening):
            known = [id_ for id_ in opening if 0 <= id_ < self._snapshot.state.span]
            yield from self.check_text(calls.decode(self._snapshot, known))

    def check_ids(self, ids: Sequence[int], trained: Sequence[int] | None) -> Found:
        """Finds markers and roles that the template would not write, in a chat's ids."""
        if not any(opener in ids for opener in self._openers):
            return
        present = filter(self._added.__contains__, ids)
        if wrong := self._wrong_pairs.keys() & pairwise(present):
            yield "wrong_markers", [self._wrong_pairs[min(wrong)]]
        elif self._role_marker is not None and self._roles:
            yield "odd_turns", self._check_roles(ids, trained, self._role_marker)
        empty_reply = [*self._reply_opening, self._end]
        ending = self._drop_blanks(ids[-len(empty_reply) - _SHOWN_IDS :])
        if self._reply_opening and ending[-len(empty_reply) :] == empty_reply:
            yield "odd_turns", [_EMPTY_REPLY]

    def _check_roles(
        self, ids: Sequence[int], trained: Sequence[int] | None, marker: int
    ) -> list[str]:
        positions = find_positions(ids, marker)
        for position in positions:
            if position + _SHOWN_IDS >= len(ids) and self._added.isdisjoint(ids[position + 1 :]):
                return []  # The row is cut inside the role.
            role = self._find_role(ids, position + 1)
            if role is None:
                opening = calls.decode(self._snapshot, self._keep_known(ids, position))
                return [f"A turn opens with {quote(opening)}, a role that the template lacks."]
            is_in_answer = trained and trained[position] and not trained[positions[0] + 1]
            if role.word == "system" and is_in_answer and position != positions[0]:
                return [_SYSTEM_IN_ANSWER]
        return []

    def _find_role(self, ids: Sequence[int], start: int) -> _Role | None:
        for role in self._roles.get(ids[start], ()):
            if ids[start : start + len(role.ids)] == role.ids[: len(ids) - start]:
                return role
        return None

    def _keep_known(self, ids: Sequence[int], position: int) -> list[int]:
        shown = ids[position : position + 1 + _SHOWN_IDS]
        return [id_ for id_ in shown if 0 <= id_ < self._snapshot.state.span]
