import sys

import pytest


@pytest.fixture(autouse=True)
def without_trl(monkeypatch):
    """`peft_options` looks for it, and the trainer tests may have run in this process."""
    monkeypatch.delitem(sys.modules, "trl", raising=False)
