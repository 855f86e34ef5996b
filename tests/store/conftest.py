import pytest

from tests.store.writer import Writer


@pytest.fixture
def writer(store):
    return Writer(store, sinks=["platform"])
