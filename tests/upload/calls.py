"""The upload API's calls, one HTTP request each, and files to send with them."""

import io
import zipfile

from stream.profile.keys import ProfileKey
from stream.profile.whylogs import to_whylogs
from tests.support.profiles import profile_of

TEN_O_CLOCK = 1_798_797_600  # 2027-01-01T10:00:00Z, a Friday
ORG = "/v0/organizations/org-1"
KEY = "0123456789." + "s" * 53


class Clock:
    def __init__(self):
        self.now = TEN_O_CLOCK

    def __call__(self):
        return self.now


def file_of(records, metadata=None, **segment):
    profile = profile_of([{"price": number} for number in range(records)])
    return to_whylogs(ProfileKey(TEN_O_CLOCK, tuple(segment.items())), profile, metadata or {})


def zip_of(*files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for number, file in enumerate(files):
            archive.writestr(f"{number}.bin", file)
    return buffer.getvalue()


def ask_plain(server, time=TEN_O_CLOCK, dataset="orders", headers=None):
    headers = {"X-WHYLABS-RESOURCE": dataset, **(headers or {})}
    body = {"datasetTimestamp": time * 1000, "segmentTags": [], "region": None}
    return server.http.post("/v1/log/async", json=body, headers=headers)


def plain_url(server, **options):
    return ask_plain(server, **options).raise_for_status().json()["uploadUrl"]


def upload(server, file, **options):
    return server.http.put(plain_url(server, **options), content=file)


def reference_url(server, alias):
    body = {"alias": alias, "datasetTimestamp": TEN_O_CLOCK * 1000}
    return server.http.post(f"{ORG}/log/reference/orders", json=body).json()["uploadUrl"]


def traces(server, trace_id):
    path = f"{ORG}/dataset-profiles/models/orders/trace/{trace_id}"
    return server.http.get(path).raise_for_status().json()["traces"]


class Transaction:
    def __init__(self, server):
        self.server = server
        self.started = server.http.post("/v1/transaction", json={"datasetId": "orders"}).json()
        self.id = self.started["transactionId"]

    def write(self, time=TEN_O_CLOCK):
        return self._call("POST", "/log", {"datasetTimestamp": time * 1000})

    def upload(self, file, time=TEN_O_CLOCK):
        url = self.write(time).raise_for_status().json()["uploadUrl"]
        return self.server.http.put(url, content=file)

    def status(self):
        return self._call("GET", "")

    def commit(self):
        return self._call("POST", "/commit", {"verbose": True})

    def abort(self):
        return self._call("POST", "/abort")

    def _call(self, method, path, body=None):
        query = {"transaction_id": self.id}
        return self.server.http.request(method, f"/v1/transaction{path}", params=query, json=body)
