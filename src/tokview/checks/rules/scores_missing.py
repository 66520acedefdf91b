from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.llama_cpp import RUNTIME, SENTENCEPIECE_FILE
from tokview.formats import sentencepiece_file
from tokview.formats.hf.origin import find_origin_file


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if not (state.base.kind == "BPE" and state.spelling.space and state.spelling.byte_fallback):
        return None
    if subject.is_gguf and state == subject.start:
        return None  # Unedited, it need not be converted again.
    if path := find_origin_file(subject.snapshot, SENTENCEPIECE_FILE):
        model = sentencepiece_file.read_model(path)
        if model is None or not sentencepiece_file.lacks_tokens(model, state):
            return None
    return Problem(
        "llama.cpp may split ordinary text in another way. For Llama 2, Mistral and their kin it "
        f"merges by the scores in {SENTENCEPIECE_FILE}, and no such file has this vocabulary. "
        "Compare the converted file with `tokview diff`.",
        evidence="it lacks the learned tokens" if path else "the file was not found",
    )


RULE = Rule(
    code="scores-missing",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds="A SentencePiece-style BPE with no `tokenizer.model`, or one that has grown past it.",
    why=(
        "The converter then gives every token the same score, without a word, and llama.cpp "
        "merges from left to right. Gemma 4's converter reads the merges, and is not affected."
    ),
    fix="None. Keep the original file beside the tokenizer, and prefer `add` to `extend`.",
    detect=detect,
)
