"""The interface of a sandbox provider, and the paths inside every workspace."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # this module is also copied to machines that have only the standard library
    from harness.config.registry import WorkspacePolicy

REPO = "/workspace/repo"
HOME = "/workspace/home"
OUT = "/workspace/out"  # reports, and other files that do not belong in the repository
OBJECTS = "/workspace/objects"  # the mirror's, read-only
KIT = "/opt/openflows"
PYTHON = f"{KIT}/python"  # the interpreter that OpenFlows' own programs run on
TOOLS = "/opt/openflows-tools"
SOCKETS = "/run/openflows"

HARNESS_SOCKET, MODEL_SOCKET, EGRESS_SOCKET = "harness.sock", "model.sock", "egress.sock"
LOOPBACK_PORTS = {MODEL_SOCKET: 28787, EGRESS_SOCKET: 28788}

KILLED = 137
KILLED_HINT = "It was killed, perhaps for going over `workspace.memory_mb`."

OutputSink = Callable[[bytes], None]
Watch = Callable[[], None]  # called often while a command runs; it raises to end the command


def ignore(*_: object) -> None:
    """A sink or a watch that does nothing."""


@dataclass(frozen=True)
class WorkspaceLayout:
    """What a workspace sees of its host."""

    objects: Path
    mounts: Sequence[str] = ()
    # Where the person's own checkout is, and its top-level names. They lead to the workspace's
    # tree, so that an editable install in a mounted environment runs the code under test.
    origin: str = ""
    origin_names: Sequence[str] = ()
    builds: bool = False  # FORGE works here; elsewhere, code is only read and run


@dataclass(frozen=True)
class ResourceLimits:
    memory_mb: int
    cpus: float
    processes: int  # threads count too
    disk_mb: int

    @classmethod
    def from_policy(cls, policy: "WorkspacePolicy") -> "ResourceLimits":
        return cls(policy.memory_mb, policy.cpus, policy.processes, policy.disk_mb)


@dataclass(frozen=True)
class SandboxCommand:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: bytes = b""
    stdout: OutputSink = ignore
    stderr: OutputSink | None = None  # None: mixed into stdout, in order
    timeout: float | None = None
    watch: Watch = ignore
    sockets: Sequence[str] = ()  # the only ways out
    tools: Mapping[str, Path] = field(default_factory=dict)  # inside -> on the host, read-only
    files: Mapping[str, bytes] = field(default_factory=dict)  # read-only and executable
    read_only: bool = False  # the repository
    uses: Sequence[str] = ()  # tools of the catalogue; `WorkspaceClone.run` provides them
    is_plumbing: bool = False  # only git, tar and coreutils, so a provider may show it less


class Workspace(Protocol):
    @property
    def sockets(self) -> Path:
        """The folder on the host in which to listen for `SandboxCommand.sockets`."""

    def run(self, command: SandboxCommand) -> int | None:
        """Return the exit status, or None after a timeout. No child process outlives it.

        Raises DiskLimitExceeded if the workspace holds too much. After that, only plumbing runs.
        """


class SandboxProvider(Protocol):
    """Opens workspaces. A workspace is a step's files; each command runs on them in a sandbox."""

    def check(self, mounts: Sequence[str]) -> None:
        """Raise a PlatformError that names the fix, if no sandbox can be started."""

    def describe_limits(self) -> str:
        """Say which resource limits are enforced here."""

    def open(
        self, layout: WorkspaceLayout, watch: Watch = ignore
    ) -> AbstractContextManager[Workspace]:
        """Create an empty workspace, destroyed on exit. `watch` is called while it starts."""

    def sweep(self) -> None:
        """Destroy the workspaces whose owners have died. What fails is left for the next."""


class OutputBuffer:
    """A sink that keeps the last `limit` bytes."""

    def __init__(self, limit: int = 64 * 1024) -> None:
        self._limit, self._data, self._total = limit, bytearray(), 0

    def __call__(self, chunk: bytes) -> None:
        self._total += len(chunk)
        self._data += chunk
        del self._data[: -self._limit]

    @property
    def overflowed(self) -> bool:
        return self._total > self._limit

    @property
    def data(self) -> bytes:
        return bytes(self._data)

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")
