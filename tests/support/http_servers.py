"""Small HTTP servers on loopback that note what they were asked."""

import http.server
import threading
from contextlib import contextmanager


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.asked, self.headers = pages, [], []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(" ".join(filter(None, [self.command, self.path, body.decode()])))
        self.server.headers.append(self.headers)
        kind, page = self.server.pages.get(self.path, ("text/plain", b"served"))
        self.send_response(200)
        if self.command != "CONNECT":
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        if self.command != "CONNECT":  # As a proxy it serves the tunnel's requests itself.
            self.wfile.write(page)

    do_GET = do_POST = do_CONNECT = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(pages=None):
    """`pages` maps a path to its content type and bytes."""
    with Server(pages or {}) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
