"""The two APIs that a run may deliver to. Each listens on `port`, and is reached at a `url`."""

from contextlib import ExitStack
from urllib.parse import urlsplit

from stream.profile.keys import Granularity, ProfileKey
from stream.profile.report import roll_up
from stream.profile.whylogs import from_whylogs
from stream.store.keys import DatasetKeys, Namespace
from stream.store.queries import Query, read_profiles
from tests.support.flawed_whylabs import FlawedWhyLabs
from tests.support.waiting import free_port


class Serve:
    """`streamprofile serve` on the consumers' own store, so that it suffers the store's faults."""

    api_key = "0123456789.chaos-key"

    def __init__(self, stack: ExitStack):
        self.port = free_port()

    def start(self, system, url):
        system.start("serve", "--port", self.port)

    def entries(self, store, dataset):
        query = Query(granularity=Granularity.HOUR, by_segment=True)
        return read_profiles(store, DatasetKeys(dataset, Namespace.UPLOADED), query).report.entries


class Original:
    """A server with the original's flaws. It adds up whatever it gets."""

    def __init__(self, stack: ExitStack):
        self._server = FlawedWhyLabs()
        stack.callback(self._server.stop)
        self.api_key = self._server.api_key
        self.port = urlsplit(self._server.url).port

    def start(self, system, url):
        self._server.url = url

    def entries(self, store, dataset):
        files = ((start, from_whylogs(file)) for _, start, file in self._server.received())
        pairs = ((ProfileKey(start, file.segment), file.profile) for start, file in files)
        return roll_up(pairs, Granularity.HOUR, by_segment=True).entries


RECEIVERS = {"serve": Serve, "original": Original}
