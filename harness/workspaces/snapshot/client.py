"""Runs the snapshot programs in a workspace. Their output is untrusted.

The worker never opens a pack. It stores the bytes, and hands them to the next sandbox.
"""

import json
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from harness.base.errors import InputError, PlatformError
from harness.base.record import Record
from harness.base.text import tail
from harness.sandbox.protocol import PYTHON, REPO, OutputBuffer, SandboxCommand, Watch
from harness.tickets.checkpoint import MAX_PACK_BYTES
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.snapshot import restore, save

_TIMEOUT_SECONDS = {"save": 120, "restore": 600}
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


def relative_path(path: str) -> str:
    """A path of the sandbox, as a snapshot names it among its extras."""
    return path.removeprefix(f"{PurePosixPath(REPO).parent}/")


def save_snapshot(
    clone: WorkspaceClone, request: save.SaveSnapshotRequest, watch: Watch
) -> tuple[SavedSnapshot, bytes] | None:
    """Return a snapshot and its pack. None if nothing has changed."""
    stdout, stderr = OutputBuffer(MAX_PACK_BYTES), OutputBuffer()
    stdin = json.dumps(request._asdict()).encode()
    status = _run(clone, "save", stdin=stdin, stdout=stdout, stderr=stderr, watch=watch)
    if status is None:
        raise InputError(f"git did not read the workspace in {_TIMEOUT_SECONDS['save']} seconds.")
    if stdout.overflowed:
        raise InputError(f"It is larger than the limit of {MAX_PACK_BYTES >> 20} MiB.")
    if status != 0:
        raise InputError(f"git cannot read the workspace: {tail(stderr.text, 300)}")
    header, _, pack = stdout.data.partition(b"\n")
    return (_parse(SavedSnapshot, header), pack) if header else None


def restore_snapshot(
    clone: WorkspaceClone, request: restore.RestoreSnapshotRequest, packs: list[bytes], watch: Watch
) -> RestoredSnapshot:
    """Restore it. Raises InputError if the snapshot is bad, PlatformError if the sandbox is."""
    stdout, stderr = OutputBuffer(), OutputBuffer()
    stdin = b"".join([json.dumps(request._asdict()).encode(), b"\n", *packs])
    status = _run(clone, "restore", stdin=stdin, stdout=stdout, stderr=stderr, watch=watch)
    if status == restore.DAMAGED:
        raise InputError(f"git cannot restore it: {tail(stderr.text, 300)}")
    if status != 0:
        advice = "If that lasts, `retry --fresh` goes on without it."
        raise PlatformError(f"Could not restore the checkpoint: {tail(stderr.text, 400)} {advice}")
    return _parse(RestoredSnapshot, stdout.data)


def _run(clone: WorkspaceClone, program: str, **options: Any) -> int | None:
    sources = (Path(__file__).with_name(f"{name}.py") for name in ("plumbing", program))
    files = {f"{_SANDBOX_PATH}/snapshot/{source.name}": source.read_bytes() for source in sources}
    code = f"import sys; sys.path.append('{_SANDBOX_PATH}'); from snapshot.{program} import main"
    argv, timeout = [PYTHON, "-I", "-S", "-c", f"{code}; main()"], _TIMEOUT_SECONDS[program]
    return clone.run(
        SandboxCommand(argv, timeout=timeout, files=files, is_plumbing=True, **options)
    )


def _parse(kind: type[Reply], line: bytes) -> Reply:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        raise InputError("The workspace's account of its own state is malformed.") from error
