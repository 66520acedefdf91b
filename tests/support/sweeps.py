"""Shares the cases of a slow sweep between `make test` and `make exhaustive`."""

import pytest


def exhaustive(*values):
    """Gives one case of a parametrized test that `make test` leaves out."""
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def sweep(cases, *, quick):
    """Gives all the cases, of which `make test` runs only those in `quick`."""
    assert set(quick) <= set(cases)
    return [case if case in quick else exhaustive(case) for case in cases]


def short_and_whole(names):
    """Gives each real tokenizer twice: short for `make test`, and whole for `make exhaustive`."""
    return [f"{name}-short" for name in names] + [exhaustive(name) for name in names]
