"""Run the snapshot programs in a workspace. What they print is the workspace's word, and no more.

The worker never opens a pack. It stores the bytes, and hands them to the next sandbox.
"""

import json
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, ValidationError

from harness.base.errors import InputError, PlatformError
from harness.base.record import Record
from harness.base.text import tail
from harness.sandbox.protocol import PYTHON, OutputBuffer, SandboxCommand, Watch
from harness.tickets.checkpoint import MAX_PACK_BYTES
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.snapshot import restore, save

_SAVE_SECONDS, _RESTORE_SECONDS = 120, 600
_SANDBOX_PATH = "/opt/openflows-snapshot"

Reply = TypeVar("Reply", bound=Record)


class SavedSnapshot(Record):
    snapshot: Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]
    fingerprint: Annotated[str, Field(max_length=64)]
    is_increment: bool  # its pack adds to those of the previous snapshot
    is_empty: bool
    has_commits: bool
    left_out: tuple[str, ...]


class RestoredSnapshot(Record):
    extras: tuple[str, ...]
    lost: tuple[str, ...]  # files that a rewriting of history has changed too
    has_a_patch: bool  # of edits that no longer apply


def save_snapshot(
    clone: WorkspaceClone, request: save.SaveSnapshotRequest, watch: Watch
) -> tuple[SavedSnapshot, bytes] | None:
    """With its pack. None if nothing has changed."""
    printed, said = OutputBuffer(MAX_PACK_BYTES), OutputBuffer()
    stdin = json.dumps(request._asdict()).encode()
    status = clone.run(_build_command("save", stdin, printed, said, _SAVE_SECONDS, watch))
    if status != 0 or printed.overflowed:
        raise InputError(f"git cannot read the workspace: {tail(said.text, 300)}")
    header, _, pack = printed.data.partition(b"\n")
    return (_parse(SavedSnapshot, header), pack) if header else None


def restore_snapshot(
    clone: WorkspaceClone, request: restore.RestoreSnapshotRequest, packs: list[bytes], watch: Watch
) -> RestoredSnapshot:
    """BadInput if the snapshot is at fault, and Fault if the sandbox is."""
    printed, said = OutputBuffer(), OutputBuffer()
    stdin = b"".join([json.dumps(request._asdict()).encode(), b"\n", *packs])
    status = clone.run(_build_command("restore", stdin, printed, said, _RESTORE_SECONDS, watch))
    if status == restore.DAMAGED:
        raise InputError(f"git cannot restore it: {tail(said.text, 300)}")
    if status != 0:
        advice = "If that lasts, `retry --fresh` goes on without it."
        raise PlatformError(f"Could not restore the checkpoint: {tail(said.text, 400)} {advice}")
    return _parse(RestoredSnapshot, printed.data)


def _build_command(
    program: str,
    stdin: bytes,
    printed: OutputBuffer,
    said: OutputBuffer,
    seconds: float,
    watch: Watch,
) -> SandboxCommand:
    sources = (Path(__file__).with_name(f"{name}.py") for name in ("plumbing", program))
    files = {f"{_SANDBOX_PATH}/snapshot/{source.name}": source.read_bytes() for source in sources}
    code = f"import sys; sys.path.append('{_SANDBOX_PATH}'); from snapshot.{program} import main; main()"
    argv = [PYTHON, "-I", "-S", "-c", code]
    return SandboxCommand(
        argv, {}, stdin, printed, said, seconds, watch, files=files, is_plumbing=True
    )


def _parse(kind: type[Reply], line: bytes) -> Reply:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        raise InputError("The workspace's account of its own state is malformed.") from error
