import pytest

from tokview.widgets.rpc.request import WidgetState


@pytest.fixture
def widget(bench):
    return WidgetState(bench)
