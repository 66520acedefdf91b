import pytest

from tokview.widgets.rpc.request import WidgetState


@pytest.fixture
def widget(bench):
    state = WidgetState(bench)
    yield state
    state.jobs.stop_reads()
