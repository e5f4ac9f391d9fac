"""Runs on a remote workspace's machine, and confines one command there as on the worker's own.

The machine holds its Coder agent's token, which would fetch its owner's other tokens, so no command
runs unconfined. This file is copied there with the modules that it imports. They may use only the
standard library, of any Python 3.11 or later.

A request is one line of JSON on standard input. The command is ended when that input closes.
"""

import json
import select
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from harness.base.errors import NeedsOperatorError, OpenFlowsError, PlatformError
from harness.sandbox.protocol import OutputSink, ResourceLimits, SandboxCommand, WorkspaceLayout
from harness.sandbox.providers.bubblewrap_sandbox import BubblewrapSandbox

ROOT = Path("/var/tmp/openflows")
WORKSPACE = ROOT / "workspace"
# ssh's own status for a failure. The truth is then in the file that the request names.
SEE_REPORT = 255
_JSON_FIELDS = ("argv", "sockets", "read_only", "is_plumbing")
_BYTE_ENCODING = "latin-1"  # maps each byte to a character, and back


def encode_request(
    command: SandboxCommand, layout: WorkspaceLayout, resources: ResourceLimits, report: Path
) -> bytes:
    message = {
        "command": {name: getattr(command, name) for name in _JSON_FIELDS},
        "env": dict(command.env),
        "stdin": command.stdin.decode(_BYTE_ENCODING),
        "files": {path: data.decode(_BYTE_ENCODING) for path, data in command.files.items()},
        "tools": dict(command.tools),
        "mixed": command.stderr is None,
        "layout": asdict(layout),
        "resources": asdict(resources),
        "report": report,
    }
    return json.dumps(message, default=str).encode() + b"\n"


def read_report(text: str) -> int:
    """Return the command's own status, or raise the error that kept it from starting."""
    name, _, message = text.partition(" ")
    if message:
        kind = NeedsOperatorError if name == NeedsOperatorError.__name__ else PlatformError
        raise kind(f"In the workspace: {message}")
    return SEE_REPORT


def main() -> None:
    message = json.loads(sys.stdin.buffer.readline())
    try:
        status, report = _run(message), ""
    except (OpenFlowsError, OSError) as error:
        status, report = SEE_REPORT, f"{type(error).__name__} {error}"
    if status == SEE_REPORT:
        Path(message["report"]).write_text(report)
    sys.exit(status)


def _run(message: dict[str, Any]) -> int | None:
    layout = WorkspaceLayout(**message["layout"] | {"objects": Path(message["layout"]["objects"])})
    sandbox = BubblewrapSandbox(WORKSPACE, layout, ResourceLimits(**message["resources"]), ROOT)
    if not sandbox.sockets.exists():
        sandbox.create()
    for path in sandbox.sockets.iterdir():
        path.chmod(0o666)  # the SSH server made them, for its own user
    command = SandboxCommand(
        **message["command"],
        env=message["env"],
        stdin=message["stdin"].encode(_BYTE_ENCODING),
        files={inside: text.encode(_BYTE_ENCODING) for inside, text in message["files"].items()},
        tools={inside: Path(path) for inside, path in message["tools"].items()},
        stdout=_make_sink(sys.stdout.buffer),
        stderr=None if message["mixed"] else _make_sink(sys.stderr.buffer),
        watch=_check_worker_alive,
    )
    return sandbox.run(command)


def _make_sink(stream: BinaryIO) -> OutputSink:
    def write(chunk: bytes) -> None:
        stream.write(chunk)
        stream.flush()

    return write


def _check_worker_alive() -> None:
    if select.select([sys.stdin], [], [], 0)[0]:
        raise PlatformError("The worker hung up.")
