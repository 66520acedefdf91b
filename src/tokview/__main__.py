"""The `tokview` program."""

import os
import sys

from tokview.cli import main


def run() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    may_need_torch = not {"--trust-remote-code", "--fix", "--run"}.isdisjoint(sys.argv)
    if not may_need_torch:
        # transformers imports torch if it finds it, which takes seconds and is of no use here.
        sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main())


if __name__ == "__main__":
    run()
