"""The check of the searches in transformers' code passes here, and fails when one is broken."""

import re

import pytest

from tests.releases import code_patterns
from tests.releases.code_patterns import MATCHES, broken_patterns
from tokview.backends.compat import model_code
from tokview.backends.compat.model_code import find_model_quirks


@pytest.fixture(autouse=True)
def empty_cache():
    """Keeps the answers of a broken regex from other tests, and theirs from it."""
    find_model_quirks.cache_clear()
    yield
    find_model_quirks.cache_clear()


def test_every_search_works_on_the_installed_release():
    assert broken_patterns() == []


@pytest.mark.parametrize("name", MATCHES)
@pytest.mark.parametrize(
    ("regex", "problem"), [("no such code", "no longer matches"), (r"(\d)", "wrongly matches")]
)
def test_a_broken_regex_is_reported(monkeypatch, name, regex, problem):
    monkeypatch.setattr(model_code, name, re.compile(regex))
    assert any(line.startswith(f"{name} {problem}") for line in broken_patterns())


def test_a_new_regex_needs_examples(monkeypatch):
    monkeypatch.setattr(model_code, "_NEW", re.compile("new"), raising=False)
    assert broken_patterns() == ["_NEW has no examples"]


def test_a_release_without_any_example_is_reported(monkeypatch):
    names = set(code_patterns.CONFIG_MAPPING_NAMES) - {"fsmt", "paligemma"}
    monkeypatch.setattr(code_patterns, "CONFIG_MAPPING_NAMES", names)
    assert broken_patterns() == [
        "_FAIRSEQ_POSITIONS_FUNCTION has no example to match in this release",
        "find_spelled_out has no example of a module's constant in this release",
    ]
