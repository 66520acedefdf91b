"""Saves or loads edited tokenizers under whichever transformers runs it, and prints what failed."""

import json
import os
import re
import sys
from functools import partial
from pathlib import Path

from transformers import AutoTokenizer

from tests.releases.code_patterns import broken_patterns
from tests.releases.switches import wrong_switches
from tests.support import real
from tests.support.needs import CUSTOM_ROLES
from tests.support.oracle import observed
from tokview import Workbench
from tokview.backends.compat.versions import DROPS_LIST_BESIDE_ROLES

README = Path(__file__).parents[2] / "README.md"
REAL = ["llama3", "smollm2", "bert", "t5", "whisper", "mistral", "wav2vec2"]
RENAMES = {
    "llama3": "<|reserved_special_token_0|>",
    "smollm2": "<|im_end|>",
    "bert": "[unused0]",
    "t5": "<extra_id_0>",
    "mistral": "<s>",
}
TEMPLATES = {"default": "a", "rag": "b"}


def portable(name, tok):
    """Gives what every release must agree on about a tokenizer, as JSON would hold it."""
    seen = observed(tok, custom_roles=False)
    if name == "wav2vec2":  # Its class resets the flags of its own tokens, by version.
        seen["added"] = {id_: token for id_, token in seen["added"].items() if id_ >= 32}
        seen["ids"] = [tok(text).input_ids for text in ("HI YOU", "A <audio> B<extra>C")]
    seen["vocab"] = sorted(seen["vocab"].items())
    seen["audio"] = getattr(tok, "audio_token_id", None)
    seen["listed"] = sorted({"<extra>", "<end_of_audio>"} & set(tok.all_special_tokens))
    return json.loads(json.dumps(seen))


def _expect(folder, tok):
    """Writes down in a saved folder what a load of it must give."""
    seen = portable(folder.name, tok)
    assert seen["audio"] is not None
    assert seen["listed"]
    (folder / "expected").write_text(json.dumps(seen))
    if folder.name == "wav2vec2" and DROPS_LIST_BESIDE_ROLES:
        (folder / "written-by-early-v5").touch()


def _readme_job(folder):
    """Runs the README's examples, and saves their tokenizer in both ways."""
    os.chdir(folder)
    names = {"display": repr}
    for example in re.findall(r"```python\n(.*?)```", README.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    _expect(Path("out").rename("readme"), names["tok"])
    names["bench"].configure(chat_template=TEMPLATES)
    names["tok"].save_pretrained("save_pretrained")
    _expect(Path("save_pretrained"), names["tok"])


def _real_job(folder):
    """Edits the real tokenizer that the folder is named for, and saves it there."""
    name = folder.name
    bench = Workbench(real.load(name))
    bench.add(["<audio>", "<extra>"])
    bench.set_role("audio_token", "<audio>")
    bench.configure(padding_side="left", chat_template=TEMPLATES)
    if name in RENAMES:
        bench.rename(RENAMES[name], "<renamed>")
    if name in ("llama3", "mistral"):
        bench.configure(add_eos=True)
    bench.save(folder)
    _expect(folder, bench.tokenizer)


def _check_switches():
    wrong = wrong_switches()
    assert not wrong, wrong


def _check_patterns():
    broken = broken_patterns()
    assert not broken, "; ".join(broken)


def _needs_tokview(folder):
    """Tells whether a folder may need `Workbench` to load whole.

    transformers alone must load what tokview saved, but for the case in docs/save.md.
    """
    is_early_v5 = DROPS_LIST_BESIDE_ROLES or (folder / "written-by-early-v5").exists()
    return folder.name == "save_pretrained" or (folder.name == "wav2vec2" and is_early_v5)


def _load(folder):
    """Loads a folder, and compares the tokenizer with what its writer expected."""
    expected = json.loads((folder / "expected").read_text())
    if _needs_tokview(folder):
        tok = Workbench(folder).tokenizer
    else:
        tok = AutoTokenizer.from_pretrained(str(folder))
    loaded = portable(folder.name, tok)
    if not CUSTOM_ROLES:
        del expected["audio"]
    wrong = {key: (value, loaded[key]) for key, value in expected.items() if loaded[key] != value}
    assert not wrong, wrong


def _failures(jobs):
    """Runs the jobs, and yields the name and the error of each that fails."""
    for name, job in jobs.items():
        try:
            job()
        except Exception as error:
            yield name, f"{type(error).__name__}: {error}"[:1000]


def main(verb, *folders):
    if verb == "load":
        jobs = {folder: partial(_load, Path(folder)) for folder in folders}
    else:
        [folder] = map(Path, folders)
        jobs = {
            "switches": _check_switches,
            "patterns": _check_patterns,
            "readme": partial(_readme_job, folder),
        }
        jobs |= {name: partial(_real_job, folder / name) for name in REAL}
    print(json.dumps(dict(_failures(jobs))))


if __name__ == "__main__":
    main(*sys.argv[1:])
