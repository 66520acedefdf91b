"""The front end's unit tests, which need Node but no browser."""

import shutil
import subprocess
from pathlib import Path

from tests.support.needs import unavailable

JS = Path(__file__).parents[2] / "js"


def test_the_front_ends_unit_tests_pass():
    npm = shutil.which("npm")
    if npm is None:
        unavailable("The front end's unit tests need Node 20 or later, with npm.")
    if not (JS / "node_modules/esbuild").exists():
        installed = subprocess.run([npm, "ci"], cwd=JS, capture_output=True, text=True)
        if installed.returncode:
            unavailable(f"`npm ci` failed in js/. {installed.stderr}")
    tested = subprocess.run([npm, "test"], cwd=JS, capture_output=True, text=True, timeout=300)
    assert tested.returncode == 0, tested.stdout + tested.stderr
