import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        if status == 200:
            self.server.posts.append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    """Has `url`, the `posts` that it took, and the `status` with which it answers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/the-secret"
        server.posts, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
