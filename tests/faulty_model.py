"""A scripted model behind a provider that can fail."""

import json
import threading
from contextlib import suppress

from nexus.demo.scripted_model import ScriptedModel

USAGE = {"input_tokens": 1000, "output_tokens": 100}


def error(status, kind, message="", **headers):
    """A fault that answers with this error."""
    body = json.dumps({"type": "error", "error": {"type": kind, "message": message}})
    return lambda reply: (status, body, {"content-type": "application/json", **headers})


class Faults:
    """Mix it into a scripted model. `choose_fault(headers, request)` gives None or a fault.

    A fault takes the honest reply's text, and gives the status, body and headers in its place.
    """

    def __init__(self, script, usage=USAGE):
        super().__init__(script, usage)
        self.choose_fault, lock, server = lambda headers, request: None, threading.Lock(), self

        class Request(self.RequestHandlerClass):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                with lock:
                    server.requests.append((headers, request))
                    fault = server.choose_fault(headers, request)
                status, body, sent = 200, server.answer(request), {}
                if fault:
                    status, body, sent = fault(body)
                kind = "text/event-stream" if request.get("stream") else "application/json"
                self.send_response(status)
                for name, value in ({"content-type": kind} | sent).items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(body.encode())

        self.RequestHandlerClass = Request

    def always(self, fault):
        self.choose_fault = lambda headers, request: fault


class FaultyModel(Faults, ScriptedModel):
    pass
