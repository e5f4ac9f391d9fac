"""The `review` tool: `openflows review`, in a process of its own on this machine."""

import subprocess
import sys
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import ByteReceiveStream
from anyio.streams.text import TextReceiveStream

from harness.base.errors import PlatformError
from harness.base.text import one_line, tail
from nexus.mcp.arguments import ReviewArguments
from nexus.mcp.pages import shorten

ReportProgress = Callable[[str], Awaitable[None]]

_VERDICT_STATUSES = (0, 1, 3)
_BAD_INPUT = 2
_NOT_REVIEWED = "Nothing was reviewed."
_NEEDS_A_SANDBOX = f"{_NOT_REVIEWED} A review runs in a sandbox on this machine, not on a server."


async def review(asked: ReviewArguments, report: ReportProgress) -> str:
    if sys.platform != "linux":
        raise PlatformError(f"{_NEEDS_A_SANDBOX} This machine has none, since that needs Linux.")
    # Without -P, a package `nexus` in the repository under review would be the one that runs.
    argv = [sys.executable, "-P", "-m", "nexus.mcp.tethered", "review", *_list_flags(asked)]
    # In its own session, so that it can still remove its sandboxes if our process group is killed.
    process = await anyio.open_process(argv, stdin=subprocess.PIPE, start_new_session=True)
    assert process.stdout is not None
    assert process.stderr is not None
    printed: list[str] = []
    said: list[str] = []
    try:
        async with anyio.create_task_group() as readers:
            readers.start_soon(_collect, process.stdout, printed, None)
            readers.start_soon(_collect, process.stderr, said, report)
        status = await process.wait()
    finally:
        with anyio.CancelScope(shield=True):
            await process.aclose()  # this closes its input, and waits for it to stop
    if status in _VERDICT_STATUSES and printed:
        return shorten("\n".join(["".join(printed), tail("".join(said), 1000)]))
    why = "".join(said).rpartition("openflows: ")[2] or f"It ended with status {status}."
    lead = _NOT_REVIEWED if status == _BAD_INPUT else _NEEDS_A_SANDBOX
    raise PlatformError(f"{lead} {tail(why, 2000)}")


def _list_flags(asked: ReviewArguments) -> list[str]:
    flags = [f"--repo={asked.repo}", f"--base={asked.base}"]
    flags.append(f"--head={asked.head}" if asked.head else "--uncommitted")
    if asked.kind:
        flags.append(f"--kind={asked.kind}")
    return flags if asked.critic else [*flags, "--no-model"]


async def _collect(
    stream: ByteReceiveStream, parts: list[str], report: ReportProgress | None
) -> None:
    async for text in TextReceiveStream(stream, errors="replace"):
        parts.append(text)
        if report:
            await report(one_line(text))
