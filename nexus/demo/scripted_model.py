"""A model server on loopback whose replies are written in advance. It speaks the Messages API."""

import json
import re
import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# The heading of a prompt -> what the model asks for, one a turn: a shell command, or another
# tool's `name` and `input`. A key `HEADING / WORDS` is only for a prompt that has those words.
ModelScript = Mapping[str, Sequence[str | Mapping[str, Any]]]
_RECENT_COMMITS = re.compile(r"## Recent commits.*?```text.*?```")
_NEW_STEP = "## The last step is over"


def since_step_began(messages: Sequence[Any]) -> Sequence[Any]:
    """Leave out the earlier steps of a conversation that was carried from one to the next."""
    starts = (at for at, message in enumerate(messages) if _NEW_STEP in json.dumps(message))
    return messages[max(starts, default=0) :]


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, script: ModelScript, usage: Mapping[str, int] | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _ScriptedModelHandler)
        self.script = script
        self.usage = dict(usage or {"input_tokens": 0, "output_tokens": 0})
        self.requests: list[tuple[dict[str, str], Any]] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield
        finally:
            self.shutdown()
            thread.join()
            self.server_close()

    def answer(self, request: Any) -> str:
        message = self._reply_to(request)
        return "".join(_stream_events(message)) if request.get("stream") else json.dumps(message)

    def _reply_to(self, request: Any) -> dict[str, Any]:
        messages = since_step_began(request["messages"])
        conversation = json.dumps(messages)
        heading = re.search(r"# ([A-Z][A-Z ]+: [a-z ]+)", conversation)
        prompt = json.dumps([request.get("system"), request["messages"][:1], messages[:1]])
        prompt = _RECENT_COMMITS.sub("", prompt)  # which name other tickets
        name = heading[1] if heading else ""
        keys = (key.partition(" / ") for key in self.script)
        fitting = ("".join(key) for key in keys if key[0] == name and key[2] in prompt)
        commands = self.script.get(max(fitting, key=len, default=""), ())
        turn = conversation.count('"type": "tool_result"')
        block: dict[str, Any] = {"type": "text", "text": "Done."}
        if turn < len(commands):
            asked = commands[turn]
            call = (
                {"name": "Bash", "input": {"command": asked}} if isinstance(asked, str) else asked
            )
            block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(8)}", **call}
        return {
            "id": f"msg_{secrets.token_hex(8)}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "tool_use" if turn < len(commands) else "end_turn",
            "usage": self.usage,
        }


class _ScriptedModelHandler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(({k.lower(): v for k, v in self.headers.items()}, request))
        streamed = request.get("stream")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        self.wfile.write(self.server.answer(request).encode())


def _stream_events(message: dict[str, Any]) -> Iterator[str]:
    [block] = message["content"]
    if block["type"] == "text":
        start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
    events: dict[str, dict[str, Any]] = {
        "message_start": {"message": message | opening},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {
            "delta": {"stop_reason": message["stop_reason"]},
            "usage": {"output_tokens": message["usage"]["output_tokens"]},
        },
        "message_stop": {},
    }
    for name, data in events.items():
        yield f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n"
