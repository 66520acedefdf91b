"""What Shift-Tab shows: every public call explains itself, and its example runs."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import tokview
from tests.support import models


def public_calls():
    for name in tokview.__all__:
        value = getattr(tokview, name)
        if (
            inspect.isfunction(value)
            or value is tokview.Workbench
            or value.__module__ == "tokview.widgets.views"
        ):
            yield name, value
        if inspect.isclass(value):
            for member, method in inspect.getmembers(value, inspect.isfunction):
                if member[0] != "_" and inspect.unwrap(method).__module__.startswith("tokview"):
                    yield f"{name}.{member}", method


CALLS = {name: call for name, call in public_calls() if "ipython" not in name}
MAIN_CALLS = [name for name in CALLS if "." not in name or name.startswith("Workbench.")]
WITH_EXAMPLES = [name for name in CALLS if name in MAIN_CALLS or ">>>" in CALLS[name].__doc__]


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_is_typed_and_explained(name):
    text, signature = inspect.getdoc(CALLS[name]), inspect.signature(CALLS[name])
    assert text
    for argument in signature.parameters.values():
        if argument.name not in ("self", "unknown"):
            assert argument.annotation is not argument.empty
            assert re.search(rf"^ +\**{argument.name}: |`{argument.name}`", text, re.M), argument


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_main_call_gives_its_result_and_an_example_that_runs(name, tmp_path, monkeypatch):
    call = CALLS[name]
    text = inspect.getdoc(call)
    has_result = inspect.isfunction(call) and inspect.signature(call).return_annotation is not None
    if name in MAIN_CALLS and has_result:
        assert "Returns:" in text
    monkeypatch.chdir(tmp_path)
    Path("tokens.csv").write_text("token\n<audio>\n<image>\n")
    tok = tokview.example_tokenizer()
    names = {name: getattr(tokview, name) for name in tokview.__all__}
    names |= {"tok": tok, "bench": tokview.Workbench(tok), "display": lambda _: None}
    if ", model)" in text:
        names["model"] = models.llama(len(tok))
    example = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_every_exported_class_has_a_docstring_of_its_own():
    classes = [
        value for name in tokview.__all__ if inspect.isclass(value := getattr(tokview, name))
    ]
    generated = [c for c in classes if not c.__doc__ or c.__doc__.startswith(f"{c.__name__}(")]
    assert generated == []
