"""An agent in the standard library alone. It prints its address."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Shout(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"content": request["content"].upper()}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Shout)
print(f"127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
