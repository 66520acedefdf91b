"""The ways in which a folder's files contradict each other, or the tokenizer that they gave."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import as_named_templates
from tokview.backends.compat.config_dialects import read_config_tokens
from tokview.checks.rule import Problem, Subject
from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    PROCESSOR_CONFIG,
    PROCESSOR_TEMPLATE,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
    name_template_file,
    read_template_files,
)
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import quote, quote_all
from tokview.core.post_processor import read_affixes, read_named_ids
from tokview.formats import sentencepiece_file
from tokview.formats.hf.origin import holds_vocabulary
from tokview.formats.hf.tokenizer_file import read_file_pipeline, read_head
from tokview.model.files.checkpoint import find_missing_processor_tokens

_SAVE = "Save the tokenizer to write files that agree."


def find_conflicts(subject: Subject, folder: Path) -> Iterator[Problem]:
    """Finds each way in which the files in `folder` disagree."""
    try:
        yield from _compare_files(subject, folder)
    except InputError as error:  # The class did not need the damaged part, but others may.
        yield Problem(f"One of the tokenizer's files is damaged. {error}")


def _compare_files(subject: Subject, folder: Path) -> Iterator[Problem]:
    config = read_json_or_empty(folder / CONFIG_FILE)
    main = folder / TOKENIZER_FILE
    if subject.state.pipeline and main.is_file():
        post_processor = read_file_pipeline(main).post_processor
        head = read_head(main)
        added = {token["content"]: token["id"] for token in head.get("added_tokens") or ()}
        yield from _compare_config_with_main_file(subject, config, added)
        yield from _compare_with_loaded_ids(subject, TOKENIZER_FILE, added)
        if subject.opened and not holds_vocabulary(main, subject.start):
            yield Problem(
                f"{subject.snapshot.class_name} did not load the vocabulary that is in "
                f"{TOKENIZER_FILE}, so transformers and other runtimes give different ids."
            )
        yield from _find_stale_affixes(subject, post_processor)
        yield from _find_foreign_sentencepiece(subject, folder)
    yield from _compare_with_loaded_ids(
        subject, ADDED_TOKENS_FILE, read_json_or_empty(folder / ADDED_TOKENS_FILE)
    )
    yield from _compare_roles(subject, config, read_json_or_empty(folder / SPECIAL_TOKENS_FILE))
    yield from _compare_templates(folder, config)
    if not subject.has_processor:  # One that was opened follows the edits, and is saved with them.
        yield from _find_missing_processor_tokens(subject, folder)


def _compare_config_with_main_file(
    subject: Subject, config: dict[str, Any], added: Mapping[str, int]
) -> Iterator[Problem]:
    state = subject.state
    in_file = {id_: text for text, id_ in added.items()}
    differing = {
        id_: token.text
        for id_, token in read_config_tokens(CONFIG_FILE, config).added.items()
        if token.text != in_file.get(id_, state.base.origin.token(id_))
    }
    if differing:
        id_, text = next(iter(differing.items()))
        yield Problem(
            f"{CONFIG_FILE} lists {quote_all(differing.values())} at ids that "
            f"{TOKENIZER_FILE} does not, so each reader gives other ids. {_SAVE}",
            evidence=f"{quote(text)} is {id_} in the config, and {state.id_of(text)} here",
            ids=list(map(state.id_of, differing.values())),
            sample=text,
        )


def _compare_with_loaded_ids(
    subject: Subject, file: str, ids: Mapping[str, Any]
) -> Iterator[Problem]:
    """Reports the tokens that a file has at ids which the tokenizer never gave them."""
    versions = subject.versions
    differing = []
    for text, id_ in ids.items():
        if any(version.id_of(text) == id_ for version in versions):
            continue
        # An object may have lost a token before tokview saw it. A folder that it opened has not.
        if subject.opened or subject.start.id_of(text) is not None:
            differing.append(text)
    if differing:
        text = differing[0]
        loaded_id = subject.state.id_of(text)
        yield Problem(
            f"{file} has {quote_all(differing)} at other ids than the loaded tokenizer, so each "
            f"reader gives other ids. If the loaded ones are right: {_SAVE.lower()}",
            evidence=f"{quote(text)} is {quote(ids[text])} there, and "
            f"{'missing' if loaded_id is None else loaded_id} here",
            ids=list(map(subject.state.id_of, differing)),
            sample=text,
        )


def _find_foreign_sentencepiece(subject: Subject, folder: Path) -> Iterator[Problem]:
    def is_foreign(path: Path, _base: object) -> bool:
        model = sentencepiece_file.read_model(path)
        return bool(model) and sentencepiece_file.find_renames(model, subject.start) is None

    for name in sentencepiece_file.NAMES:
        path = folder / name
        if not path.is_file():
            continue
        version = (path, path.stat().st_mtime_ns, path.stat().st_size)
        if subject.start.base.derived(version, partial(is_foreign, path)):
            yield Problem(
                f"{path.name} holds another vocabulary than {TOKENIZER_FILE}. Slow tokenizers and "
                "GGUF converters read that file, and give other ids. Move it out of the folder."
            )


def _compare_roles(
    subject: Subject, config: dict[str, Any], listed: dict[str, Any]
) -> Iterator[Problem]:
    in_config = read_config_tokens(CONFIG_FILE, config).roles
    for role, token in read_config_tokens(SPECIAL_TOKENS_FILE, listed).roles.items():
        if role in in_config and in_config[role].text != token.text:
            yield Problem(
                f"{role} is {quote(in_config[role].text)} in {CONFIG_FILE}, but "
                f"{quote(token.text)} in {SPECIAL_TOKENS_FILE}. Which one wins depends on the "
                "release. Set the role, and save to write files that agree.",
                evidence=f"{role} is {quote(subject.state.roles.get(role))} here",
                ids=[subject.state.id_of(text) for text in (in_config[role].text, token.text)],
            )


def _compare_templates(folder: Path, config: dict[str, Any]) -> Iterator[Problem]:
    holders = {
        CONFIG_FILE: config,
        PROCESSOR_TEMPLATE: read_json_or_empty(folder / PROCESSOR_TEMPLATE),
    }
    in_jinja_files = read_template_files(folder)
    for file, content in holders.items():
        for name, text in as_named_templates(content.get("chat_template")).items():
            if in_jinja_files.get(name, text).strip().splitlines() != text.strip().splitlines():
                yield Problem(
                    f"{file} and {name_template_file(name)} hold "
                    "different chat templates, so a chat "
                    "is written one way or the other, depending on what loads the folder."
                )


def _find_stale_affixes(subject: Subject, stage: str | None) -> Iterator[Problem]:
    """Reports ids that the file's post-processor adds for the wrong token.

    A class may build its own post-processor. If the loaded one is as wrong, post-processor-stale
    says so.
    """
    start = subject.start
    for text, id_ in read_named_ids(stage).items():
        is_right = any(version.id_of(text) in (id_, None) for version in subject.versions)
        if not is_right and id_ not in start.affixes.ids and id_ in read_affixes(stage).ids:
            yield Problem(
                f"The post-processor in {TOKENIZER_FILE} adds id {id_} for {quote(text)}, which is "
                f"{start.id_of(text)}, so other runtimes add another token. {_SAVE}"
            )


def _find_missing_processor_tokens(subject: Subject, folder: Path) -> Iterator[Problem]:
    for name, text in find_missing_processor_tokens(folder, subject.state).items():
        id_ = subject.start.id_of(text)
        if id_ is not None and subject.state.token(id_) is not None:
            continue  # It was renamed, and a save renames it in that file too.
        yield Problem(
            f"{name} is {quote(text)} in {PROCESSOR_CONFIG}, but the tokenizer has no such token, "
            "so the processor's placeholder is split into pieces.",
            sample=text,
        )
