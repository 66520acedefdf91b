"""Real text in four languages, from Debian's fortune packages."""

import random
import re
from functools import cache
from pathlib import Path

_FOLDER = Path("/usr/share/games/fortunes")
_HELD_OUT = 2000
#: These come with another package, fortunes-min.
_LEFT_OUT = ("fortunes", "literature", "riddles")


@cache
def sayings(language):
    """The held-out texts, and those to learn from."""
    files = _FOLDER.glob("*") if language == "en" else _FOLDER.glob(f"{language}/**/*")
    plain = [file for file in files if file.is_file() and not file.is_symlink()]
    texts = set()
    for file in plain:
        if file.suffix not in (".dat", ".u8") and file.name not in _LEFT_OUT:
            uncoloured = re.sub(r"\x1b\[[0-9;]*m", "", file.read_text("utf-8"))
            texts.update(text.strip() for text in re.split(r"\n%\s*\n", uncoloured))
    if len(texts) < 2 * _HELD_OUT:
        raise SystemExit("This needs text: apt-get install fortunes fortunes-{cs,de,ru}")
    shuffled = sorted(texts - {""})
    random.Random(0).shuffle(shuffled)
    return shuffled[:_HELD_OUT], shuffled[_HELD_OUT:]
