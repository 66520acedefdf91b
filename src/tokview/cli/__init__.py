"""The command line: its arguments and its exit codes."""

import argparse
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import NoReturn

import tokview
from tokview.cli.output import say
from tokview.core.errors import EncodingError, LayoutError

_UNUSABLE = 2
#: Errors name Python's keywords. These are the options that stand for them here.
_AS_OPTIONS = {
    "trust_remote_code=True": "--trust-remote-code",
    "Workbench(path, pattern=…)": "`tokview check --pattern`",
}
#: What to add to an error that an option would end.
_ADVICE = {
    LayoutError: "Use --columns and --layout, as in --columns ask,say --layout prompt_completion.",
    EncodingError: "Name its encoding, as in --encoding cp1252.",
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
    check.add_argument(
        "--ignore", action="append", metavar="CODE", help="leave this check out; may be repeated"
    )
    data = check.add_argument_group("training data")
    data.add_argument(
        "--data", action="append", metavar="FILE", help="scan these rows too; may be repeated"
    )
    data.add_argument("--layout", help="how to read the rows, if their columns do not tell")
    data.add_argument("--columns", metavar="A,B", help="the columns that the layout reads")
    data.add_argument("--split", help="the split to read from a folder")
    data.add_argument("--encoding", help="that of a file which is not Unicode")
    data.add_argument("--max-length", type=int, metavar="N", help="where the trainer cuts rows")
    formats = check.add_mutually_exclusive_group()
    formats.add_argument("--format", choices=["text", "json", "html"], help="text by default")
    formats.add_argument("--json", action="store_true", help="the same as --format json")
    diff = commands.add_parser(
        "diff",
        allow_abbrev=False,
        help="show what changes from one tokenizer to another",
        epilog=_EXIT_CODES.format("a difference"),
    )
    diff.add_argument("a", metavar="A", help="a folder, a tokenizer's file or a hub name")
    diff.add_argument("b", metavar="B", help="another")
    diff.add_argument("--json", action="store_true", help="print JSON")
    for command in (check, diff):
        command.add_argument(
            "--trust-remote-code", action="store_true", help="let a tokenizer run its own code"
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit code."""
    options = vars(_build_parser().parse_args(arguments))
    from tokview.cli import commands  # Only now, so that --help is instant.

    chosen_format = options.pop("format", None) or "text"
    options["output"] = "json" if options.pop("json") else chosen_format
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
            say(f"tokview: {reason} {_ADVICE.get(type(error), '')}".strip(), file=sys.stderr)
        except BrokenPipeError:
            pass
        except Exception:  # Python would exit with 1, which means that the checks found an error.
            say(*traceback.format_exc().splitlines(), file=sys.stderr)
    return _UNUSABLE
