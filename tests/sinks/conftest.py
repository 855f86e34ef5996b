from contextlib import ExitStack

import pytest

from tests.sinks.depot import Depot


@pytest.fixture
def depot(store):
    with ExitStack() as resources:
        yield Depot(store, resources)


@pytest.fixture
def receiver(flawed_whylabs, depot):
    """The flawed server, on the depot's clock."""
    flawed_whylabs.clock = depot.clock
    return flawed_whylabs
