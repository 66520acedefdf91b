"""Installed away from the checkout, with only its declared dependencies and no Node."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.browser import ROOT
from tests.support.needs import unavailable

pytestmark = pytest.mark.exhaustive

JOB = """
import pathlib, sys, tokview, transformers
assert pathlib.Path(tokview.__file__).is_relative_to(sys.prefix)
view = tokview.TokenizerView(tokview.example_tokenizer())
assert view._esm == pathlib.Path(sys.argv[1]).read_text(encoding="utf-8")
panels = pathlib.Path(sys.argv[1]).with_name("panels.js").read_text(encoding="utf-8")
assert tokview.Playground(view.workbench)._panels == panels
bench = view.workbench
assert len(bench.vocab("hello", script="Latin")) and len(bench.check()) == 2
assert bench.encode_chat([{"role": "user", "content": "hi"}]).ids
bench.add(["<audio>"])
bench.set_role("audio_token", "<audio>")
assert bench.extend(["qz", "qz"], 1) == [1015] and bench.pruned(["qz"]).tokens_lost
assert bench.measure(["qz"]).measurements[0].tokens == 1 and bench.check(runtime="llama.cpp")
bench.save("out")
assert transformers.AutoTokenizer.from_pretrained("out").audio_token_id == 1014
"""


def test_from_a_wheel_and_from_a_git_url(tmp_path):
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        unavailable("This test installs from the checkout's git history; clone the project.")
    tools = tmp_path / "env" / "bin"
    # Only our environment and git are on the path, so a build step could not find Node.
    environment = {**os.environ, "PATH": str(tools), "PYTHONPATH": ""}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-4000:]

    run(sys.executable, "-m", "venv", "env")
    for tool in ("git", "git-upload-pack"):
        (tools / tool).symlink_to(shutil.which(tool))
    run("pip", "wheel", "--no-deps", ROOT)
    for source in (next(tmp_path.glob("tokview-*.whl")), f"git+{ROOT.as_uri()}"):
        run("pip", "install", "--no-compile", source)
        run("python", "-c", JOB, ROOT / "src/tokview/widgets/static/widget.js")
        run("pip", "uninstall", "--yes", "tokview")
