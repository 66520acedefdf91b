from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    trial = subject.trial
    if not trial.runner.reads_text or trial.outcome is not False:
        return None
    return Problem(
        "The model's outputs are NaN or infinite. A weight is damaged, or its dtype overflows.",
        evidence=f"It ran in {trial.runner.model.dtype}.",
        sample=trial.texts[0],
    )


RULE = Rule(
    code="logits-not-finite",
    severity="error",
    needs="run",
    finds="Outputs that are NaN or infinite, on sample texts with the newest added tokens.",
    why="One such row in the head makes every loss NaN, and sampling raises an error.",
    fix="None. Start a damaged row again with `sync_model(init=...)`, or use bfloat16.",
    detect=detect,
)
