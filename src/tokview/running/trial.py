"""The runs behind `check(run=True)`. Each is made once, however many checks look at it."""

from dataclasses import dataclass
from functools import cached_property

from tokview.backends import calls
from tokview.core.errors import InputError, TemplateError
from tokview.core.progress import Progress
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.encoding.chat_trace import encode_chat
from tokview.model.live.runner import Runner
from tokview.running.prompts import Reply, check_has_rows, generate_reply

_TEXTS = ("The tram crosses the bridge at 9:45, and then it turns.", "Hello")
_QUESTION = ({"role": "user", "content": "What is the capital of France? Answer in one word."},)
_REPLY_TOKENS = 64
_NEWEST_TOKENS = 8


@dataclass
class Trial:
    """A model with its tokenizer, tried as a user would first try them."""

    runner: Runner
    encoder: ChatEncoder
    progress: Progress

    @cached_property
    def texts(self) -> list[str]:
        """Sample texts. The first has the newest tokens that the model has rows for."""
        state = self.encoder.snapshot.state
        placeholders = self.runner.facts.values.values()  # An image's needs an image.
        ids = [id_ for id_ in state.added if id_ < self.runner.rows and id_ not in placeholders]
        newest = [state.added[id_].text for id_ in sorted(ids)[-_NEWEST_TOKENS:]]
        texts = [" ".join([_TEXTS[0], *newest]), *_TEXTS[1:]]
        can_pad = state.role_id("pad_token") is not None
        return texts if can_pad else texts[:1]

    @cached_property
    def outcome(self) -> bool | InputError:
        """Whether the outputs for the texts are finite, or else how the model failed."""
        runner = self.runner
        snapshot = self.encoder.snapshot
        self.progress("Running the model", 0, None)
        try:
            batch = calls.encode_batch(snapshot, self.texts)
            check_has_rows(runner, snapshot, [max(ids) for ids in batch["input_ids"]])
            is_finite = runner.are_outputs_finite(batch)
            if is_finite and runner.facts.task == "generate":  # It refuses keys that it ignores.
                runner.generate(batch, 1, snapshot.new_twin(), lambda _: None)
        except InputError as error:
            return error
        return is_finite

    @cached_property
    def reply(self) -> Reply | None:
        """The answer to a short question. None if there is no chat, or another check says why."""
        if not (self.runner.reads_text and self.encoder.templates and self.outcome is True):
            return None
        try:
            prompt = encode_chat(self.encoder, _QUESTION, add_generation_prompt=True)
            check_has_rows(self.runner, self.encoder.snapshot, prompt.ids)
        except (InputError, TemplateError):
            return None
        return generate_reply(
            self.runner, self.encoder.snapshot, prompt, _REPLY_TOKENS, self.progress
        )
