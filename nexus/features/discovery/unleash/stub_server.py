"""Answers Unleash's SDKs, with the named flags on and others off: stub_server.py PORT FLAG...

It runs alone in a workspace, so it needs only the standard library of Python 3.9.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import unquote


def describe_feature(flag: str) -> dict[str, object]:
    everyone = {"groupId": flag, "rollout": "100", "stickiness": "default"}
    strategy = {"name": "flexibleRollout", "constraints": [], "parameters": everyone}
    return {
        "name": flag,
        "type": "release",
        "enabled": True,
        "project": "default",
        "stale": False,
        "strategies": [{**strategy, "variants": []}],
        "variants": [],
        "description": None,
        "impressionData": False,
    }


def describe_toggle(flag: str) -> dict[str, object]:
    none = {"name": "disabled", "enabled": False, "feature_enabled": True, "featureEnabled": True}
    return {"name": flag, "enabled": True, "variant": none, "impressionData": False}


def build_routes(flags: list[str]) -> dict[str, tuple[int, object]]:
    features = {flag: describe_feature(flag) for flag in flags}
    return {
        "health": (200, {"health": "GOOD"}),
        "api/client/features": (200, {"version": 2, "features": list(features.values())}),
        **{f"api/client/features/{flag}": (200, feature) for flag, feature in features.items()},
        "api/client/register": (202, None),
        "api/client/metrics": (202, None),
        "api/frontend": (200, {"toggles": list(map(describe_toggle, flags))}),
        "api/frontend/client/register": (200, None),
        "api/frontend/client/metrics": (200, None),
    }


class FlagStubServer(ThreadingTCPServer):  # not HTTPServer, which waits for DNS when it starts
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128
    answers: dict[str, tuple[int, object]]

    def handle_error(self, *_: object) -> None:
        pass  # a product that exits hangs up


class FlagStubHandler(BaseHTTPRequestHandler):
    server: FlagStubServer

    def do_GET(self) -> None:
        self.skip_body()
        path = "/".join(filter(None, unquote(self.path.partition("?")[0]).split("/")))
        missing = {"name": "NotFoundError", "message": f"This stand-in has no /{path}."}
        self.reply(*self.server.answers.get(path, (404, missing)))

    do_POST = do_GET

    def do_OPTIONS(self) -> None:
        self.reply(204, None)

    def skip_body(self) -> None:
        """Read the body, since closing with some of it unread would reset the connection."""
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            while size := int(self.rfile.readline().partition(b";")[0], 16):
                self.rfile.read(size + 2)
            self.rfile.readline()
        else:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status: int, data: object) -> None:
        body = b"" if data is None else json.dumps(data).encode()
        self.send_response(status)
        if body:
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("Access-Control-Allow-Origin", self.headers.get("Origin", "*"))
        self.send_header("Access-Control-Allow-Credentials", "true")
        if asked := self.headers.get("Access-Control-Request-Headers"):
            self.send_header("Access-Control-Allow-Headers", asked)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    with FlagStubServer(("127.0.0.1", int(sys.argv[1])), FlagStubHandler) as server:
        server.answers = build_routes(list(dict.fromkeys(sys.argv[2:])))
        server.serve_forever()
