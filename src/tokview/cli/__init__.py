"""The command line: its arguments and its exit codes."""

import argparse
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import NoReturn

import tokview
from tokview.cli.output import say

_UNUSABLE = 2
#: Errors name Python's keywords. These are the options that stand for them here.
_AS_OPTIONS = {
    "trust_remote_code=True": "--trust-remote-code",
    "Workbench(path, pattern=…)": "`tokview check --pattern`",
}
_EXIT_CODES = "Exits with 0 if all is well, 1 for {}, and 2 if the input cannot be used."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message}. See {self.prog} --help.", file=sys.stderr)
        sys.exit(_UNUSABLE)


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tokview", description="Checks and compares tokenizers and their checkpoints."
    )
    parser.add_argument("--version", action="version", version=f"tokview {tokview.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser(
        "check",
        allow_abbrev=False,
        help="find what will go wrong with a tokenizer and its model",
        epilog=_EXIT_CODES.format("errors"),
    )
    check.add_argument(
        "source", metavar="SOURCE", help="a folder, a tokenizer's file or a hub name"
    )
    check.add_argument("--model", help="the model's folder or hub name, if it is not SOURCE")
    check.add_argument("--runtime", choices=["llama.cpp"], help="add the checks for that runtime")
    check.add_argument("--run", action="store_true", help="load the model, and run it too")
    check.add_argument("--pattern", help="how a file of tiktoken ranks splits text")
    check.add_argument("--strict", action="store_true", help="exit with 1 for warnings too")
    check.add_argument("--fix", action="store_true", help="apply the fixes, and save in place")
    check.add_argument(
        "--fixable", action="append", metavar="CODE", help="fix only this check; may be repeated"
    )
    diff = commands.add_parser(
        "diff",
        allow_abbrev=False,
        help="show what changes from one tokenizer to another",
        epilog=_EXIT_CODES.format("a difference"),
    )
    diff.add_argument("a", metavar="A", help="a folder, a tokenizer's file or a hub name")
    diff.add_argument("b", metavar="B", help="another")
    for command in (check, diff):
        command.add_argument("--json", action="store_true", help="print JSON")
        command.add_argument(
            "--trust-remote-code", action="store_true", help="let a tokenizer run its own code"
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit code."""
    options = vars(_build_parser().parse_args(arguments))
    from tokview.cli import commands  # Only now, so that --help is instant.

    options["as_json"] = options.pop("json")
    command = getattr(commands, options.pop("command"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", tokview.TokviewWarning)
        warnings.showwarning = lambda note, *_: say(f"note: {note}", file=sys.stderr)
        try:
            has_failed = command(**options)
            return 1 if has_failed else 0
        except tokview.TokviewError as error:
            reason = " ".join(error.reason.split())
            for keyword, option in _AS_OPTIONS.items():
                reason = reason.replace(keyword, option)
            say(f"tokview: {reason}", file=sys.stderr)
        except BrokenPipeError:
            pass
        except Exception:  # Python would exit with 1, which means that the checks found an error.
            say(*traceback.format_exc().splitlines(), file=sys.stderr)
    return _UNUSABLE
