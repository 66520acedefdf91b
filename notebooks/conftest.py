import pytest

from tests.support import models, real


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        # The libraries log there, differently with and without torch.
        collector.skip_compare += ("stderr",)


def pytest_itemcollected(item):
    """Keeps the cells of a notebook on one xdist worker, and so in one kernel."""
    item.add_marker(pytest.mark.xdist_group(item.path.name))


def pytest_runtest_setup(item):
    if "dataset" in item.path.name:
        models.need_torch()
    if "model" in item.path.name or "fit" in item.path.name:
        models.need_torch()
        real.folder("smollm2")
