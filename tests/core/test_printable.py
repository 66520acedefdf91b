"""Escape codes in a file's name stay text."""

import sys
import traceback

import pytest

from tokview import InputError, TokviewWarning, Workbench, cli, diff
from tokview.backends.library_errors import failing_as
from tokview.core.errors import LayoutError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="no file can have such a name")
NAME, SHOWN = "a\x1b[2J\x9b\u202eb", r"a\x1b[2J\x9b\u202eb"


def is_safe(text):
    return text.replace("\n", "").isprintable()


def test_in_reports(bench, tmp_path, capsys):
    folder = tmp_path / NAME
    report, opened = bench.save(folder), Workbench(folder)
    (tmp_path / f"{NAME}.txt").write_text("<new>\n")
    opened.import_tokens(tmp_path / f"{NAME}.txt")
    cli.main(["check", str(folder)])
    named = [repr(report), report._repr_html_(), repr(opened), capsys.readouterr().out]
    named.append(repr(opened.compare("a", bench)))
    others = [opened.history, opened.check(), opened.summary(), diff(folder, opened)]
    assert all(SHOWN in text for text in named)
    assert all(map(is_safe, [*named, *map(repr, others), *(one._repr_html_() for one in others)]))


@pytest.mark.parametrize("suffix", [".json", ".gguf", ".model", ".tiktoken"])
def test_in_the_errors_of_readers(tmp_path, suffix):
    (path := tmp_path / f"{NAME}{suffix}").write_text("{ no")
    with pytest.raises(InputError) as caught:
        Workbench(path)
    assert SHOWN in str(caught.value)
    assert SHOWN in caught.value.reason


def test_in_any_error_or_warning():
    error = LayoutError(f"{NAME}\nnext")
    assert str(error) == error.reason == f"{SHOWN}\nnext"
    assert str(TokviewWarning(NAME)) == SHOWN


@pytest.mark.parametrize(("message", "has_cause"), [(NAME, False), ("two\nlines", True)])
def test_in_the_traceback_of_a_librarys_error(message, has_cause):
    with pytest.raises(InputError) as caught, failing_as(InputError, "It failed"):
        raise ValueError(message)
    assert is_safe("".join(traceback.format_exception(caught.value)))
    assert "\n" not in str(caught.value)
    assert (caught.value.__cause__ is not None) == has_cause
