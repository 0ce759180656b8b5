"""A web server on loopback that stands in for a chat service or a webhook."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts = []  # The JSON bodies that it took.
        self.refusals = 0  # It fails this many requests first.
        self.reply = b""
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if refused := self.server.refusals:
            self.server.refusals -= 1
        else:
            self.server.posts.append(body)
        self.send_response(500 if refused else 200)
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass
