"""How byte-level tokenizers cut text into words, by the names that llama.cpp has for them."""

from typing import NamedTuple

_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SIGNS = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_SIGNS_WITH_SLASH = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_DIGIT = r"\p{N}"
_THREE_DIGITS = r"\p{N}{1,3}"
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def _by_letters(number: str, letters: str = r"\p{L}+", signs: str = _SIGNS) -> str:
    """Writes a regex like Llama 3's, to which a word is a run of letters."""
    return "|".join([_CONTRACTION, _LEAD + letters, number, signs, _SPACES])


def _by_case(number: str, ending: str = "") -> str:
    """Writes a regex like GPT-4o's, to which a capital after a small letter starts a word."""
    words = [f"{_LEAD}{_UPPER}*{_LOWER}+{ending}", f"{_LEAD}{_UPPER}+{_LOWER}*{ending}"]
    return "|".join([*words, number, _SIGNS_WITH_SLASH, _SPACES])


class SplittingRule(NamedTuple):
    """How one family of tokenizers cuts text, and what else llama.cpp assumes of it."""

    #: Each cuts the pieces of the one before.
    patterns: tuple[str, ...]
    #: A word that is a token is taken as it is, without merging.
    whole_words: bool = False
    #: Holds where a file does not say.
    adds_bos: bool = False


def _by_single_name(rules: dict[str, SplittingRule]) -> dict[str, SplittingRule]:
    """Gives each of the names in a key an entry of its own."""
    by_name: dict[str, SplittingRule] = {}
    for names, rule in rules.items():
        by_name.update(dict.fromkeys(names.split(), rule))
    return by_name


_LLAMA3 = (_by_letters(_THREE_DIGITS),)
_DEEPSEEK_WORD = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
_BY_NAMES = {
    "gpt-2 phi-2 mpt olmo jais roberta-bpe modern-bert exaone4 gigachat mellum trillion "
    "granite-docling a.x-4.0 jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": (
        SplittingRule((GPT2,))
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": (
        SplittingRule((_DIGIT, GPT2))
    ),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": (
        SplittingRule(_LLAMA3, whole_words=True, adds_bos=True)
    ),
    "dbrx smaug-bpe chatglm-bpe": SplittingRule(_LLAMA3),
    "glm4 glm5": SplittingRule(_LLAMA3, whole_words=True),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez kormo solar-open grok-2": (
        SplittingRule((_by_letters(_DIGIT),))
    ),
    "qwen35": SplittingRule(
        (_by_letters(_DIGIT, r"[\p{L}\p{M}]+", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"),)
    ),
    "tekken pixtral": SplittingRule((_by_case(_DIGIT),), whole_words=True, adds_bos=True),
    "gpt-4o llama4 kanana2 minimax-m2": SplittingRule(
        (_by_case(_THREE_DIGITS, f"{_CONTRACTION}?"),)
    ),
    "deepseek-v3 hunyuan-dense": SplittingRule(
        (
            _THREE_DIGITS,
            r"[\x{4e00}-\x{9fa5}\x{3040}-\x{30ff}]+",
            rf"{_DEEPSEEK_WORD}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}",
        )
    ),
    "deepseek-coder": SplittingRule(
        (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", r"[\x{800}-\x{9fa5}\x{ac00}-\x{d7ff}]+", _DIGIT)
    ),
    "falcon": SplittingRule((r"[\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}")),
    "bloom poro-chat gpt3-finnish": SplittingRule((_BLOOM,)),
    "viking": SplittingRule((_BLOOM, _DIGIT)),
}
RULES = _by_single_name(_BY_NAMES)
#: For a name that is not known. Most byte-level tokenizers are near it.
APPROXIMATE = RULES["gpt-2"]
