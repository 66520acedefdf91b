"""A bug of ours comes out as itself, never as a refusal, and changes nothing."""

import pytest

from tests.support.oracle import refused

PLACES = [
    "edits.rename.Rename.plan",
    "backends.rust_driver.build_backend",
    "backends.rust_driver.write_attributes",
    "guards.behaviour.BehaviourGuard.check_kept",
    "session.transaction.check_kept_on_reload",
    "backends.snapshot_delta.SnapshotDelta.between",
]


def bug(*_arguments, **_options):
    raise AttributeError("a bug of ours")


@pytest.mark.parametrize("place", PLACES)
def test_in_an_edit(tok, bench, monkeypatch, place):
    with refused(tok, "a bug of ours", AttributeError), monkeypatch.context() as patch:
        patch.setattr(f"tokview.{place}", bug)
        bench.rename("<|reserved_0|>", "<a>")


def test_in_an_undo(tok, bench, monkeypatch):
    bench.add("<a>")
    with refused(tok, "a bug of ours", AttributeError), monkeypatch.context() as patch:
        patch.setattr("tokview.guards.behaviour.BehaviourGuard.check_kept", bug)
        bench.undo()
