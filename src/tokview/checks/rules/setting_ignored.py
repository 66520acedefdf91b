from collections.abc import Iterator

from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.errors import InputError
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import join_phrases
from tokview.core.post_processor import Affixes, read_affixes
from tokview.formats.hf.tokenizer_file import read_file_pipeline
from tokview.vocab.token_info import describe_token


def detect(subject: Subject) -> Problem | None:
    if subject.folder is None:
        return None
    config = read_json_or_empty(subject.folder / CONFIG_FILE)
    loaded_with = subject.snapshot.attributes.get("init_kwargs", {})
    switches = {
        key: value
        for key, value in config.items()
        if isinstance(value, bool) and loaded_with.get(key) in (value, None)
    }
    ignored = dict(_find_ignored(subject, switches))
    if not ignored:
        return None
    said = join_phrases(f"{key}: {str(config[key]).lower()}" for key in ignored)
    return Problem(
        f"{CONFIG_FILE} says {said}, which has no effect on {subject.snapshot.class_name}: "
        f"{join_phrases(ignored.values())}.",
        evidence=f"'Hi' gives {subject.quote_tokens(subject.split('Hi'))}",
        sample="Hi",
    )


def _find_ignored(subject: Subject, switches: dict[str, bool]) -> Iterator[tuple[str, str]]:
    """Finds each switch that has no effect, and says what happens instead."""
    for name, side, verb in (("bos", "prefix", "start"), ("eos", "suffix", "end")):
        key = f"add_{name}_token"
        id_ = subject.state.role_id(f"{name}_token")
        if key not in switches or id_ is None:
            continue
        adds = [getattr(state, f"adds_{name}") for state in subject.versions]
        # If tokenizer.json follows the config, the object was changed after it loaded.
        in_file = _read_affixes(subject)
        if in_file is not None:
            adds.append(id_ in getattr(in_file, side))
        if switches[key] not in adds:
            negation = "do not " if switches[key] else ""
            yield key, f"texts {negation}{verb} with {name}"
    upper, lower = subject.encode("The", "the")
    if switches.get("do_lower_case") and upper != lower:
        yield "do_lower_case", "capitals are kept"
    if "add_prefix_space" in switches and subject.state.spelling.byte_alphabet and lower:
        has_space = describe_token(subject.state, lower[0]).data.startswith(b" ")
        if has_space != switches["add_prefix_space"]:
            yield "add_prefix_space", f"{'a' if has_space else 'no'} space is put in front"


def _read_affixes(subject: Subject) -> Affixes | None:
    """Reads what tokenizer.json puts around a text, if that file can be read."""
    assert subject.folder is not None
    try:
        return read_affixes(read_file_pipeline(subject.folder / TOKENIZER_FILE).post_processor)
    except InputError:
        return None


RULE = Rule(
    code="setting-ignored",
    severity="warning",
    needs="vocabulary",
    finds=(
        "`add_bos_token`, `add_eos_token`, `do_lower_case` or `add_prefix_space` in "
        "`tokenizer_config.json`, where the loaded tokenizer does the opposite."
    ),
    why=(
        "The generic class takes these from `tokenizer.json` alone, so editing the config by "
        "hand changes nothing: with no eos in its data, a model never learns to stop."
    ),
    fix=(
        "None, since either side may be the one that is meant. `configure(add_eos=True)` and a "
        "save make both agree."
    ),
    detect=detect,
    is_slow=True,
)
