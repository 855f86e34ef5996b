import pytest

from tests.dashboard.shop import NOW, SETTINGS, orders, store_records


@pytest.fixture
def server(start_server):
    """It knows the shop's settings, and its clock stands at the end of Tuesday."""
    return start_server(lambda: NOW, datasets={"orders": SETTINGS})


@pytest.fixture
def shop(store):
    writer = store_records(store, orders())
    writer.merge()
    return writer
