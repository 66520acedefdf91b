"""The calls that change roles and settings."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Literal, NoReturn

from tokview.edits.configure import Configure
from tokview.edits.repairs import ClearTruncation, RestorePipeline, Tidy
from tokview.edits.set_role import SetRole, complete_role_name
from tokview.session.two_sessions import choose_adoption
from tokview.workbench.workbench_base import TokenOrId, WorkbenchBase


class SettingCalls(WorkbenchBase):
    def set_role(
        self,
        role: str,
        token: TokenOrId | None,
        *,
        promote: bool = False,
        force: bool = False,
        replaces: TokenOrId | None = None,
    ) -> None:
        """Gives a token a role, such as pad or audio, in a way that is saved. It becomes special.

        Where the tokenizer adds the old bos, eos, cls or sep to each text, it adds the new one.

        Args:
            role: A name such as "pad_token" or "audio_token", or for short "pad" or "audio".
            token: The text or id of a token that exists. None clears the role.
            promote: Allows an ordinary token, such as "!". It is then matched first and dropped
                by `skip_special_tokens`, also in ordinary text.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.
            replaces: The old token to swap out of each text. It is needed only if you assigned
                the role directly, as in `tok.bos_token = ...`, and texts still get the old one.

        Raises:
            EditError: The token does not exist, or the name cannot be a role.
            InputError: An argument cannot be used.

        Example:
            >>> bench.set_role("pad", "<|pad|>")
            >>> tok.pad_token_id
            992
        """
        edit = SetRole(complete_role_name(role), token, promote, replaces, force=force)
        self._run_change(self._session.apply, edit)

    def configure(
        self,
        *,
        padding_side: Literal["left", "right"] | EllipsisType = ...,
        truncation_side: Literal["left", "right"] | EllipsisType = ...,
        model_max_length: int | EllipsisType | None = ...,
        split_special_tokens: bool | EllipsisType = ...,
        clean_up_tokenization_spaces: bool | EllipsisType = ...,
        add_bos: bool | EllipsisType = ...,
        add_eos: bool | EllipsisType = ...,
        chat_template: str | Mapping[str, str] | EllipsisType | None = ...,
        lowercase: bool | EllipsisType = ...,
        strip_accents: bool | EllipsisType = ...,
        unicode_form: Literal["NFC", "NFD", "NFKC", "NFKD"] | EllipsisType | None = ...,
        split_digits: bool | EllipsisType = ...,
        add_prefix_space: bool | EllipsisType = ...,
        force: bool = False,
        **unknown: NoReturn,
    ) -> None:
        """Changes settings so that `save_pretrained` keeps them. Those that you leave out stay.

        If the tokenizer's class cannot keep a setting of the pipeline, a warning says so, and
        `save` then writes the generic class.

        Args:
            padding_side: Where a short text is padded.
            truncation_side: Where a long text is cut.
            model_max_length: The most tokens that the model takes. None for no limit.
            split_special_tokens: Encodes a special token inside a text as ordinary text.
            clean_up_tokenization_spaces: Decoding drops the space before punctuation.
            add_bos: Puts the bos token before each text.
            add_eos: Puts the eos token after each text.
            chat_template: A Jinja template, a dict of them by name, or None for no template.
            lowercase: Turns capitals into lower case before the text is split.
            strip_accents: Drops accents and other combining marks.
            unicode_form: The Unicode form that text is brought into, or None to leave it.
            split_digits: Splits every number into single digits.
            add_prefix_space: Encodes the first word as if a space came before it.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Raises:
            InputError: A setting or its value is not valid.
            EditError: The tokenizer lacks the role, or decides such things in its own code, or a
                setting of the pipeline does not apply to it.
            TemplateError: The template does not compile.

        Example:
            >>> bench.configure(padding_side="left", add_eos=True)
        """
        settings = {
            "padding_side": padding_side,
            "truncation_side": truncation_side,
            "model_max_length": model_max_length,
            "split_special_tokens": split_special_tokens,
            "clean_up_tokenization_spaces": clean_up_tokenization_spaces,
            "add_bos": add_bos,
            "add_eos": add_eos,
            "chat_template": chat_template,
            "lowercase": lowercase,
            "strip_accents": strip_accents,
            "unicode_form": unicode_form,
            "split_digits": split_digits,
            "add_prefix_space": add_prefix_space,
            **unknown,
        }
        given = {name: value for name, value in settings.items() if value is not ...}
        self._run_change(self._session.apply, Configure(given, force=force))

    def tidy(self) -> None:
        """Drops empty and repeated entries from the list of special tokens. No id changes.

        Raises:
            EditError: The tokenizer cannot be edited.

        Example:
            >>> bench.tidy()
        """
        self._run_change(self._session.apply, Tidy())

    def clear_truncation(self) -> None:
        """Clears the truncation and padding that an earlier call left in the backend.

        They would be saved into tokenizer.json, where other runtimes apply them to every input.

        Raises:
            EditError: The tokenizer cannot be edited.

        Example:
            >>> _ = tok("Hello", truncation=True, max_length=8)
            >>> bench.clear_truncation()
        """
        self._run_change(self._session.apply, ClearTruncation())

    def restore_pipeline(self) -> None:
        """Splits text again as the file that the tokenizer was loaded from does.

        Some classes rebuild the normalizer and the pre-tokenizer each time they load. `save` then
        writes the generic class, which does not.

        Raises:
            EditError: The file is gone, or its pipeline cannot be had under the generic class.

        Example:
            >>> bench.restore_pipeline()
        """
        self._run_change(self._session.apply, RestorePipeline())

    def adopt_template(self, source: Any, *, force: bool = False) -> None:
        """Takes another tokenizer's chat template with all that it needs, as one step.

        The markers that it writes go into free slots, or else are appended. The end of a turn
        becomes eos, pad becomes another token, and an attached model is synced. Nothing else of
        the source is copied.

        Args:
            source: Whatever `Workbench` opens. Its tokenizer_config.json alone will do.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Raises:
            EditError: The source has no template that works, or a part of the edit was refused.
            InputError: The source cannot be opened.

        Example:
            >>> base = Workbench(example_tokenizer())
            >>> base.configure(chat_template=None)
            >>> base.adopt_template(tok)
            >>> base.templates == bench.templates
            True
        """
        other = self._open(source)
        theirs = other.read()  # Before our lock, so that no thread holds both.
        with self._session.lock:
            edit = choose_adoption(self._session, theirs, other.attached.processor)
            self._run_change(self._session.apply, edit.forced() if force else edit)
