"""Saves or loads edited tokenizers under whichever transformers runs it."""

import json
import sys
from pathlib import Path

from transformers import AutoTokenizer

from tests.support import real
from tests.support.needs import CUSTOM_ROLES
from tests.support.oracle import observed

NAMES = ["llama3", "smollm2", "bert", "t5", "whisper", "mistral", "wav2vec2"]
RENAMES = {
    "llama3": "<|reserved_special_token_0|>",
    "smollm2": "<|im_end|>",
    "bert": "[unused0]",
    "t5": "<extra_id_0>",
    "mistral": "<s>",
}


def portable(name, tok):
    seen = observed(tok, custom_roles=False)
    if name == "wav2vec2":  # Its class resets the flags of its own tokens, by version.
        seen["added"] = {id_: token for id_, token in seen["added"].items() if id_ >= 32}
        seen["ids"] = [tok(text).input_ids for text in ("HI YOU", "A <audio> B<extra>C")]
    seen["vocab"] = sorted(seen["vocab"].items())
    seen["audio"] = tok.audio_token_id if CUSTOM_ROLES else "no custom roles"
    seen["listed"] = "<extra>" in tok.all_special_tokens
    return json.loads(json.dumps(seen))


def save(folder):
    from tokview import Workbench

    for name in NAMES:
        bench = Workbench(real.load(name))
        [audio, _] = bench.add(["<audio>", "<extra>"])
        bench.set_role("audio_token", "<audio>")
        bench.configure(padding_side="left", chat_template={"default": "a", "rag": "b"})
        if name in RENAMES:
            bench.rename(RENAMES[name], "<renamed>")
        if name in ("llama3", "mistral"):
            bench.configure(add_eos=True)
        bench.save(folder / name)
        expected = portable(name, bench.tokenizer) | {"audio": audio}
        (folder / f"{name}.json").write_text(json.dumps(expected))


def load(folder):
    for name in NAMES:
        expected = json.loads((folder / f"{name}.json").read_text())
        loaded = portable(name, AutoTokenizer.from_pretrained(folder / name))
        wrong = [key for key in expected if loaded[key] not in (expected[key], "no custom roles")]
        assert not wrong, [
            (folder.name, name, k, f"{expected[k]} {loaded[k]}"[:2000]) for k in wrong
        ]


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        {"save": save, "load": load}[sys.argv[1]](Path(argument))
