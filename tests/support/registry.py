"""The part of Schema Registry's HTTP API that serializers and deserializers use, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest


class Registry:
    def __init__(self):
        self.schemas = []
        self.subjects = {}
        self.requests = []
        self.authorization = None
        """The header that requests must have, if any."""
        self.failure = None
        """A status and a body with which to answer everything."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def register(self, schema, type="AVRO", subject="test", references=()):
        """Returns the frame that a message of the schema starts with, message indexes aside."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        body = {"schema": text, "schemaType": type, "references": list(references)}
        return b"\0" + self._register(subject, body)["id"].to_bytes(4)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def answer(self, method, url, authorization, body):
        self.requests.append(url)
        if self.failure:
            return self.failure
        if self.authorization not in (None, authorization):
            return 401, {"error_code": 401, "message": "Unauthorized"}
        parts = urlsplit(url)
        serialized = parse_qs(parts.query).get("format") == ["serialized"]
        match method, [unquote(step) for step in parts.path.split("/")[1:]]:
            case "POST", ["subjects", subject] | ["subjects", subject, "versions"]:
                return 200, self._register(subject, body)
            case "GET", ["schemas", "ids", number] if 0 < int(number) <= len(self.schemas):
                return 200, _served(self.schemas[int(number) - 1], serialized)
            case "GET", ["schemas", "ids", _]:
                return 404, {"error_code": 40403, "message": "Schema not found"}
            case "GET", ["subjects", subject, "versions", version] if subject in self.subjects:
                return 200, _served(self.subjects[subject][int(version) - 1], serialized)
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _register(self, subject, body):
        versions = self.subjects.setdefault(subject, [])
        if known := [version for version in versions if version["schema"] == body["schema"]]:
            return known[0]
        place = {"subject": subject, "version": len(versions) + 1, "id": len(self.schemas) + 1}
        versions.append(body | place)
        self.schemas.append(versions[-1])
        return versions[-1]


def _served(schema, serialized):
    """As the real one does, it names no type for Avro, and serves Protobuf as source by default."""
    if schema.get("schemaType") == "AVRO":
        return {key: value for key, value in schema.items() if key != "schemaType"}
    if schema.get("schemaType") == "PROTOBUF" and not serialized:
        return schema | {"schema": 'syntax = "proto3";'}
    return schema


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer = self.server.registry.answer(
            self.command, self.path, self.headers.get("Authorization"), body
        )
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def registry():
    with Registry() as running:
        yield running
