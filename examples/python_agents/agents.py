"""Three agents in plain Python. Each takes an envelope as a JSON POST, and answers {"content": ...}."""

import json
import os
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

TICKETS = [
    {"id": 1, "queue": "billing", "paid": 80, "days_late": 9},
    {"id": 2, "queue": "billing", "paid": 120, "days_late": 12},
    {"id": 3, "queue": "billing", "paid": 60, "days_late": 1},
    {"id": 4, "queue": "shipping", "paid": 30, "days_late": 8},
]
# Slow enough to watch, and to kill hermes in the middle of.
SECONDS_TO_ASSESS = float(os.environ.get("SECONDS_TO_ASSESS", "2"))


def helpdesk(request: Json) -> Json:
    return {"tickets": [ticket for ticket in TICKETS if ticket["queue"] == request["queue"]]}


def assessor(ticket: Json) -> int:
    time.sleep(SECONDS_TO_ASSESS)
    return int(ticket["paid"]) if ticket["days_late"] > 7 else 0


def cashier(refund: Json) -> Json:
    return {"refunded": refund["amount"]}


AGENTS: dict[str, Callable[[Json], object]] = {agent.__name__: agent for agent in (helpdesk, assessor, cashier)}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        envelope = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        agent = AGENTS.get(self.path.strip("/"))
        if agent is None:
            return self.send_error(404)
        # One write, so that the threads' lines do not mix.
        print(f"{agent.__name__} {json.dumps(envelope['content'])}\n", end="", flush=True)
        try:
            reply = {"content": agent(envelope["content"])}
        except (KeyError, TypeError) as error:
            reply = {"error": {"kind": "bad_input", "message": repr(error), "retryable": False}}
        body = json.dumps(reply).encode()
        try:
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # hermes has gone, and will ask again if that is safe.

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("AGENTS_PORT", "9000"))), Handler)
    print("listening on port", server.server_port, flush=True)
    server.serve_forever()
