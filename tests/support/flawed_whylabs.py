"""A WhyLabs API on loopback, with the flaws of the original server and scriptable faults.

Commit copies files one by one into a folder named after the date, lists only the first 1,000
staged objects, and then forgets the transaction. Nothing is de-duplicated but by path.
"""

import io
import json
import threading
import time
import uuid
import zipfile
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import pytest

DAY = 86400
LISTING = 1000
UNKNOWN = 400, {"message": "Transaction has expired or does not exist"}
CALLS = {
    ("POST", "/v1/transaction"): "start",
    ("POST", "/v1/transaction/log"): "write",
    ("GET", "/v1/transaction"): "status",
    ("POST", "/v1/transaction/commit"): "commit",
    ("POST", "/v1/transaction/abort"): "abort",
}


class Request(NamedTuple):
    call: str
    path: str
    transaction: str
    headers: dict
    body: bytes


@dataclass
class Upload:
    dataset: str
    timestamp: int
    extension: str
    data: bytes | None = None

    def files(self):
        if self.extension != "ZIP":
            return [self.data]
        archive = zipfile.ZipFile(io.BytesIO(self.data))
        return [archive.read(name) for name in archive.namelist()]


@dataclass
class Transaction:
    dataset: str
    names: list = field(default_factory=list)
    aborted: bool = False


# A fault takes the server and a request. It returns (status, body[, headers]), or None to hang up.


def answer(status, message="", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda server, request: (status, {"message": message}, named)


def hang_up(server, request):
    return None


def lose_reply(server, request):
    server.act(request)


def fail_after_copying(count):
    def fault(server, request):
        server.copy(server.listing(request.transaction)[:count])
        return 500, {"message": "Internal error"}

    return fault


class FlawedWhyLabs:
    def __init__(self, clock=time.time):
        self.clock = clock
        self.api_key = "0123456789." + "k" * 53
        self.transactions = {}
        self.uploads = {}
        self.ingested = {}
        self.requests = []
        self.connections = 0
        self.outage = None
        self.serves_traces = True
        self.largest_file = 1 << 30
        self._faults = defaultdict(deque)
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.api = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def on(self, call, *faults):
        """The next calls of this kind meet these faults, one each."""
        self._faults[call].extend(faults)

    def calls(self, call):
        return [request for request in self.requests if request.call == call]

    def received(self):
        """(dataset, epoch seconds, whylogs file) for each file ingested, repeats included."""
        return [
            (upload.dataset, upload.timestamp // 1000, file)
            for upload in list(self.ingested.values())
            for file in upload.files()
        ]

    def handle(self, request):
        self.requests.append(request)
        if self.outage:
            return self.outage(self, request)
        if self._faults[request.call]:
            return self._faults[request.call].popleft()(self, request)
        return self.act(request)

    def act(self, request):
        if request.call != "put" and request.headers.get("x-api-key") != self.api_key:
            return 401, {"message": f"Invalid API key {request.headers.get('x-api-key')}"}
        with self._lock:
            if request.transaction and request.transaction not in self.transactions:
                return UNKNOWN
            return getattr(self, f"_{request.call}")(request)

    def listing(self, transaction):
        """An upload is two objects: its sidecar, and its file once that has been put."""
        objects = []
        for name in self.transactions.get(transaction, Transaction("")).names:
            objects += [None] if self.uploads[name].data is None else [None, name]
        return [name for name in objects[:LISTING] if name]

    def copy(self, names):
        for name in names:
            if self.uploads[name].timestamp / 1000 > self.clock() - 5 * 365.25 * DAY:
                self.ingested[self.clock() // DAY, name] = self.uploads[name]

    def _start(self, request):
        name, dataset = uuid.uuid4().hex, json.loads(request.body)["datasetId"]
        self.transactions[name] = Transaction(dataset)
        expiry = datetime.fromtimestamp(self.clock() + 3 * DAY, UTC).isoformat()
        return 200, {"transactionId": name, "orgId": "org-0", "expirationTime": expiry}

    def _slot(self, request, dataset, prefix):
        name = prefix + uuid.uuid4().hex
        timestamp = json.loads(request.body)["datasetTimestamp"]
        extension = request.headers.get("x-whylabs-file-extension", "BIN")
        self.uploads[name] = Upload(dataset, timestamp, extension)
        return name, f"{self.url}/bucket/{name}?signature=secret-signature"

    def _write(self, request):
        transaction = self.transactions[request.transaction]
        name, url = self._slot(request, transaction.dataset, "staged-")
        transaction.names.append(name)
        return 200, {"id": name, "uploadUrl": url}

    def _reference(self, request):
        count = len(json.loads(request.body).get("segments", [None]))
        urls = [self._slot(request, request.path, "reference-")[1] for _ in range(count)]
        return 200, {"id": "ref-1", "uploadUrl": urls[0], "uploadUrls": urls}

    def _put(self, request):
        if len(request.body) > self.largest_file:
            return 413, {"message": "Too large"}
        name = request.path.rpartition("/")[2]
        self.uploads[name].data = request.body
        return 200, {}

    def _status(self, request):
        return 200, {"files": self.listing(request.transaction)}

    def _commit(self, request):
        if self.transactions[request.transaction].aborted:
            return 404, {"message": "Transaction has been aborted"}
        self.copy(self.listing(request.transaction))
        del self.transactions[request.transaction]
        return 200, {}

    def _abort(self, request):
        self.transactions[request.transaction].aborted = True
        return 200, {}

    def _trace(self, request):
        if not self.serves_traces:
            return 403, {"message": "Forbidden"}
        trace = request.path.rpartition("/")[2].encode()
        return 200, {"traces": [{} for _, _, file in self.received() if trace in file]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.api.connections += 1

    def _serve(self):
        url = urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        transaction = parse_qs(url.query).get("transaction_id", [""])[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self._call(url.path), url.path, transaction, headers, body)
        reply = self.server.api.handle(request) if len(body) == length else None
        if reply is None:
            self.close_connection = True
        else:
            self._reply(*reply)

    do_GET = do_POST = do_PUT = _serve  # noqa: N815

    def _call(self, path):
        if self.command == "PUT":
            return "put"
        return CALLS.get((self.command, path), "trace" if "/trace/" in path else "reference")

    def _reply(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def flawed_whylabs():
    server = FlawedWhyLabs()
    yield server
    server.stop()
