from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases
from tokview.core.state import SETTINGS
from tokview.edits.configure import Configure


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    settings = {name: state.settings[name] for name in SETTINGS if name in state.unsaved}
    if not settings:
        return None
    return Problem(
        f"{join_phrases(settings)} will go back to the default after save_pretrained and a reload.",
        fix=make_fix(f"Keep {join_phrases(settings, most=2)}", Configure(settings)),
        evidence=join_phrases(f"tok.{name} = {value!r}" for name, value in settings.items()),
    )


RULE = Rule(
    code="setting-not-saved",
    severity="warning",
    needs="vocabulary",
    finds='A setting changed by plain assignment, as in `tok.padding_side = "left"`.',
    why=(
        "`save_pretrained` writes only the settings that the tokenizer was made with, so the "
        "default comes back."
    ),
    fix="Makes the setting persist.",
    detect=detect,
)
