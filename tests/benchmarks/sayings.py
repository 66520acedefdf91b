"""Real text in three languages, from Debian's fortune packages."""

import random
import re
from functools import cache
from pathlib import Path

_FOLDER = Path("/usr/share/games/fortunes")
_HELD_OUT = 2000


@cache
def sayings(language):
    """The held-out texts, and those to learn from."""
    files = _FOLDER.glob("*") if language == "en" else _FOLDER.glob(f"{language}/**/*")
    plain = [file for file in files if file.is_file() and not file.is_symlink()]
    texts = {
        text.strip()
        for file in plain
        if file.suffix not in (".dat", ".u8")
        for text in re.split(r"(?m)^%\s*$", file.read_text("utf-8"))
    }
    if len(texts) < 2 * _HELD_OUT:
        raise SystemExit("This needs text: apt-get install fortunes fortunes-de fortunes-ru")
    shuffled = random.Random(0).sample(sorted(texts - {""}), len(texts - {""}))
    return shuffled[:_HELD_OUT], shuffled[_HELD_OUT:]
