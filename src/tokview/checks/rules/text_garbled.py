from tokview.backends import calls
from tokview.checks import text_trials
from tokview.checks.rule import Problem, Rule, Subject
from tokview.checks.text_trials import OwnWords
from tokview.core.choices import Severity
from tokview.core.phrases import join_phrases, quote, quote_all
from tokview.core.vocabulary import Spelling

_UNHEARD_OF = "\U00013000"
_ENOUGH_WORDS = 3
_ENOUGH_CAPITALIZED = 8
_MOST_UNREACHED = 0.75


def detect(subject: Subject) -> Problem | None:
    if subject.state.pipeline is None or subject.encoding_failure:
        return None
    own = subject.state.base.derived("own words", text_trials.sample_own_words)
    return (
        _detect_unreached_words(subject, own)
        or _detect_wrong_decoding(subject, own)
        or _detect_wrong_unknown(subject)
    )


def _detect_unreached_words(subject: Subject, own: OwnWords) -> Problem | None:
    snapshot = subject.snapshot
    unreached = text_trials.find_unreached(snapshot, own.lower)
    if len(unreached) >= max(_ENOUGH_WORDS, _MOST_UNREACHED * len(own.lower)):
        message = (
            f"The vocabulary's own words, such as {quote_all(unreached[:3])}, do not encode to "
            f"their tokens. The merges are lost, or the stages of {snapshot.class_name} are not "
            "those that the vocabulary was made with."
        )
        severity: Severity = "error"
    else:
        unreached = text_trials.find_unreached(snapshot, own.capitalized)
        if len(unreached) < max(_ENOUGH_CAPITALIZED, len(own.capitalized)):
            return None
        message = (
            f"The vocabulary has words with capitals, such as {quote_all(unreached[:3])}, and no "
            "text gets their tokens. If the model is a cased one, turn lower-casing off."
        )
        severity = "warning"
    word = unreached[0]
    evidence = f"{quote(word)} gives {subject.quote_tokens(subject.encode(word)[0])}"
    return Problem(message, evidence=evidence, sample=word, severity=severity)


def _detect_wrong_decoding(subject: Subject, own: OwnWords) -> Problem | None:
    text, ids = text_trials.compose_known_text(subject.snapshot, own)
    decoded = calls.decode(subject.snapshot, ids)
    words = decoded.lower().split()
    keeps_spaces = own.are_marked or subject.state.spelling != Spelling()
    # BERT puts spaces around Chinese characters, so only the others' spaces are compared.
    latin = [word for word in text.split() if word.isascii()]
    has_right_spaces = not keeps_spaces or [word for word in words if word.isascii()] == latin
    if has_right_spaces and "".join(words) == text.replace(" ", ""):
        return None
    return Problem(
        "Decoding does not give the text back: the decoder does not undo what the earlier stages "
        "do. All that a model generates is garbled.",
        evidence=f"{quote(text)} comes back as {quote(decoded)}",
        sample=text,
        severity="warning",
    )


def _detect_wrong_unknown(subject: Subject) -> Problem | None:
    state = subject.state
    given = state.base.unknown_id
    if given is None or given not in subject.encode(_UNHEARD_OF)[0]:
        return None
    meant = state.role_id("unk_token")
    other_roles = [role for role in state.roles_by_id.get(given, ()) if role != "unk_token"]
    if meant not in (None, given):
        meaning = f"and not the unk token {quote(state.roles['unk_token'])}"
    elif other_roles and meant is None:
        meaning = f"which is the {join_phrases(other_roles)}"
    else:
        return None
    return Problem(
        f"Unknown text gets {subject.name([given])}, {meaning}. The model reads it as that token.",
        evidence=f"{quote(_UNHEARD_OF)} gives {subject.encode(_UNHEARD_OF)[0]}",
        ids=[given],
        sample=_UNHEARD_OF,
        severity="warning",
    )


RULE = Rule(
    code="text-garbled",
    severity="error",
    needs="vocabulary",
    finds=(
        "Stages that do not fit the vocabulary, so that its own words no longer encode to their "
        "tokens. It is a warning if only words with capitals do not, if decoding does not give a "
        "text back, or if unknown text gets another token than unk."
    ),
    why="Nothing raises. The model gets other ids than it was trained on, or prints `Ġ` and `▁`.",
    fix=(
        "None. Look for a wrong `tokenizer_class`, a lost `merges.txt` or a missing decoder, and "
        "compare the folder with its origin by `tokview diff`."
    ),
    detect=detect,
)
