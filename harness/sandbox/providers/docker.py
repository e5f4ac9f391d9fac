"""Workspaces under Docker: three private folders, and a fresh container for every command."""

import os
import select
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import docker
import docker.errors
from docker.types import LogConfig, Mount
from docker.utils import version_lt
from docker.utils.socket import SocketError, next_frame_header, read_exactly
from requests import RequestException

from harness import shipped
from harness.base.disk import guard_disk
from harness.base.errors import NeedsOperatorError, OpenFlowsError, PlatformError
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.config.registry import WorkspacePolicy
from harness.sandbox import protocol
from harness.sandbox.protocol import OutputBuffer, SandboxCommand, Watch, Workspace, WorkspaceLayout
from harness.sandbox.providers.cgroups import PERIOD_MICROSECONDS
from harness.sandbox.providers.folders import WorkspaceFolders, remove_tree
from harness.sandbox.providers.kit import CA_BUNDLES
from harness.sandbox.providers.mounts import MountTable, get_scratch_limit
from harness.sandbox.providers.quota import DiskLimitedWorkspace, describe
from harness.sandbox.providers.sandbox_root import UNPRIVILEGED_ID, SandboxRoot

OWNER_LABEL, WORKSPACE_LABEL = "openflows.owner", "openflows.workspace"
_PYTHON = "/usr/bin/python3"
_TICK_SECONDS = 0.1
REQUEST_SECONDS = 120
SWEEP_SECONDS = 10  # NEXUS schedules nothing meanwhile
_NEEDS_LIMITS = {"MemoryLimit": "memory", "CpuCfsQuota": "CPUs", "PidsLimit": "processes"}
_ISOLATION = {
    "network_mode": "none",
    "cap_drop": ["ALL"],
    # SELinux would deny the worker's folders, and its sockets even if relabelled.
    "security_opt": ["no-new-privileges", "label=disable"],
    "read_only": True,
    "init": False,
}


class DockerSandboxProvider:
    def __init__(self, settings: Settings, policy: WorkspacePolicy) -> None:
        self._settings, self._policy = settings, policy
        self._folders = WorkspaceFolders(settings, "containers")
        self._owner = digest(str(settings.home))[:16]

    def check(self, mounts: Sequence[str]) -> None:
        output = OutputBuffer()
        probe = SandboxCommand(["git", "init", "--quiet"], stdout=output, timeout=60)
        with self.open(WorkspaceLayout(self._settings.folder("empty"), mounts)) as workspace:
            if workspace.run(probe) == 0:
                return
        raise PlatformError(
            f"git does not run in a container of {self._policy.image} ({one_line(output.text)}). "
            f"The image needs git and {_PYTHON}. The daemon must run on this host, neither "
            "rootless nor with `userns-remap`."
        )

    def describe_limits(self) -> str:
        with self._connect(REQUEST_SECONDS) as client, _translate_errors():
            info = client.info()
        policy = self._policy
        output = (
            f"Each command is limited to {policy.memory_mb} MB, {policy.cpus:g} CPUs, "
            f"{policy.processes} processes. {describe(policy.disk_mb)}"
        )
        if lacking := [name for key, name in _NEEDS_LIMITS.items() if not info.get(key)]:
            output += f" This daemon ignores the limit on {' and '.join(lacking)}."
        return output

    @contextmanager
    def open(self, layout: WorkspaceLayout, watch: Watch = protocol.ignore) -> Iterator[Workspace]:
        with ExitStack() as stack:
            stack.enter_context(guard_disk(self._settings.folder("")))
            client = stack.enter_context(self._connect(REQUEST_SECONDS))
            folder = stack.enter_context(self._folders.create())
            stack.callback(remove_tree, folder)
            ids = (os.geteuid(), os.getegid()) if os.geteuid() else (UNPRIVILEGED_ID,) * 2
            image = self._inspect_image(client)
            env = dict(pair.partition("=")[::2] for pair in image.get("Env") or ())
            root = SandboxRoot(folder, layout, _PYTHON, *ids, self._settings.home, env)
            root.create()
            labels = {OWNER_LABEL: self._owner, WORKSPACE_LABEL: folder.name}
            volumes = list(image.get("Volumes") or ())
            workspace = _DockerWorkspace(client, self._policy, root, labels, volumes)
            quota = DiskLimitedWorkspace(
                workspace, folder, self._policy.disk_mb, workspace.run_privileged
            )
            yield stack.enter_context(quota)

    def sweep(self) -> None:
        for folder in self._folders.claim_orphans():
            remove_tree(folder)
        with suppress(OpenFlowsError), self._connect(SWEEP_SECONDS) as client, _translate_errors():
            ours = {"label": f"{OWNER_LABEL}={self._owner}"}
            for container in client.containers(all=True, filters=ours):
                if not (self._folders.root / container["Labels"][WORKSPACE_LABEL]).exists():
                    # Another sweep may be first, and one that is stuck must hold up no other.
                    with suppress(docker.errors.APIError):
                        client.remove_container(container["Id"], v=True, force=True)

    @contextmanager
    def _connect(self, timeout: int) -> Iterator[Any]:
        address = self._settings.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
        if not address.startswith("unix://"):
            raise NeedsOperatorError(
                "DOCKER_HOST must be a unix:// socket, for bind mounts to work."
            )
        try:
            with socket.socket(socket.AF_UNIX) as probe:  # the SDK buries the cause
                probe.settimeout(timeout)
                probe.connect(address.removeprefix("unix://"))
        except OSError as error:
            raise PlatformError(
                f"Cannot reach Docker at {address}: {error.strerror or error}. "
                "Start it, and let this user use that socket; or set DOCKER_HOST."
            ) from error
        with _translate_errors():
            client: Any = docker.APIClient(base_url=address, timeout=timeout)
        client.post = partial(client.post, timeout=timeout)  # the SDK attaches without one
        with closing(client):
            yield client

    def _inspect_image(self, client: Any) -> dict[str, Any]:
        name = self._policy.image
        with _translate_errors():
            try:
                return client.inspect_image(name)["Config"] or {}
            except docker.errors.NotFound as error:
                raise NeedsOperatorError(
                    f"Docker has no image {name}. Pull it, or build it: "
                    f"`docker build --tag {name} {shipped.TEMPLATES / 'image'}`."
                ) from error


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (docker.errors.DockerException, RequestException, SocketError) as error:
        output = getattr(error, "explanation", None) or str(error)
        raise PlatformError(f"Docker failed: {one_line(output, 400)}") from error


@dataclass
class _DockerWorkspace:
    _client: Any
    _policy: WorkspacePolicy
    _root: SandboxRoot
    _labels: dict[str, str]
    _volumes: Sequence[str]

    @property
    def sockets(self) -> Path:
        return self._root.sockets

    def run(self, command: SandboxCommand) -> int | None:
        client = self._client
        with (
            tempfile.TemporaryDirectory(dir=self._root.folder) as scratch,
            _open_pipes(command, Path(scratch)) as pipes,
            _translate_errors(),
        ):
            container = self._create(command, Path(scratch))
            try:
                streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
                attached = client.attach_socket(container, streams)
                # Closing this, as the worker's death does too, ends the container.
                with closing(attached._response):
                    client.start(container)
                    if not _relay(attached, pipes, command):
                        return None
                    return int(client.wait(container, timeout=REQUEST_SECONDS)["StatusCode"])
            finally:
                with suppress(docker.errors.NotFound):  # `docker system prune` was first
                    client.remove_container(container, v=True, force=True)

    def run_privileged(self, argv: Sequence[str]) -> bytes:
        """Run as root, with only the right to read, and only the workspaces' folder mounted."""
        client, root = self._client, str(self._root.folder.parent)
        with _translate_errors():
            mount = Mount(root, root, type="bind", read_only=True)
            host = {"cap_add": ["DAC_READ_SEARCH"], "log_config": LogConfig(type="json-file")}
            container = self._create_container(argv, host | {"mounts": [mount]}, user="0")
            try:
                client.start(container)
                client.wait(container, timeout=REQUEST_SECONDS)
                return bytes(client.logs(container, stderr=False))
            finally:
                client.remove_container(container, v=True, force=True)

    def _create(self, command: SandboxCommand, scratch: Path) -> str:
        policy, root = self._policy, self._root
        table = self._build_mounts(command, scratch)
        memory = policy.memory_mb << 20
        mounts, size = list(_to_docker_mounts(table, scratch)), get_scratch_limit(policy.disk_mb)
        options = f"exec,mode=1777,size={size}" if size else "exec,mode=1777"
        if version_lt(self._client.api_version, "1.44"):
            # Before Docker 25, what is mounted below a read-only folder would be writable.
            for mount in mounts:
                mount["BindOptions"] = {"NonRecursive": True}
        host = {
            "mem_limit": memory,
            "memswap_limit": memory,
            "cpu_period": PERIOD_MICROSECONDS,
            "cpu_quota": round(policy.cpus * PERIOD_MICROSECONDS),
            "pids_limit": policy.processes,
            "log_config": LogConfig(type="none"),
            "mounts": mounts,
            "tmpfs": {str(at): options for at, p in table.list_mounts() if p.kind == "scratch"},
        }
        errors = f"{protocol.SOCKETS}/stderr" if command.stderr else "&1"
        piping = ["/bin/sh", "-c", f'exec "$@" >{protocol.SOCKETS}/stdout 2>{errors}', "sh"]
        argv, user = [*piping, *root.build_argv(command, init=True)], f"{root.user}:{root.group}"
        return self._create_container(
            argv, host, user=user, hostname="openflows", working_dir=protocol.REPO, stdin_open=True
        )

    def _create_container(self, argv: Sequence[str], host: dict[str, Any], **options: Any) -> str:
        created = self._client.create_container(
            self._policy.image,
            entrypoint=list(argv),
            labels=self._labels,
            healthcheck={"test": ["NONE"]},
            host_config=self._client.create_host_config(**_ISOLATION, **host),
            use_config_proxy=False,  # the operator's proxies may have passwords
            **options,
        )
        return str(created["Id"])

    def _build_mounts(self, command: SandboxCommand, scratch: Path) -> MountTable:
        table = MountTable()
        for volume in self._volumes:  # or Docker would make each a folder on the host's disk
            table.add_scratch(volume)
        (scratch / "stdin").write_bytes(command.stdin)
        (scratch / "stdin").chmod(0o644)
        for name in ("stdin", *_list_outputs(command)):
            table.bind(f"{protocol.SOCKETS}/{name}", scratch / name)
        for bundle in filter(Path.exists, map(Path, CA_BUNDLES)):
            table.bind(str(bundle), bundle)
        if any(mount.startswith("/root/") for mount in self._root.layout.mounts):
            table.add_empty("/root")  # an image's is closed to other users
        self._root.add_mounts(table, command)
        return table


def _to_docker_mounts(table: MountTable, scratch: Path) -> Iterator[Mount]:
    """Convert the mounts. Docker cannot make links, so they go in folders made on the host."""
    made: dict[PurePosixPath, Path | None] = {}
    for number, (inside, mount) in enumerate(table.list_mounts()):
        source = Path(mount.source)
        made[inside] = None
        if mount.kind == "empty":
            source = made[inside] = _make_public_folder(scratch / str(number))
        around = next((parent for parent in inside.parents if parent in made), None)
        if around and (folder := made[around]):
            entry = folder / inside.relative_to(around)
            _make_public_folder(entry.parent)
            if mount.kind == "link":
                entry.symlink_to(mount.source)
            elif source.is_dir():
                entry.mkdir()
            else:
                entry.touch()
        if mount.kind in ("read", "write", "empty"):
            yield Mount(str(inside), str(source), type="bind", read_only=mount.kind != "write")


def _make_public_folder(path: Path) -> Path:
    """Create a folder and its parents with mode 755, whatever the umask is."""
    if not path.exists():
        _make_public_folder(path.parent)
        path.mkdir()
        path.chmod(0o755)
    return path


@contextmanager
def _open_pipes(command: SandboxCommand, scratch: Path) -> Iterator[dict[int, protocol.OutputSink]]:
    """Open FIFOs that bypass the daemon, which drops unread output two seconds after the exit."""
    with ExitStack() as stack:
        pipes = {}
        for name, sink in _list_outputs(command).items():
            os.mkfifo(scratch / name)
            (scratch / name).chmod(0o622)
            # For writing too, or it would read as ended before the container has opened it.
            pipe = os.open(scratch / name, os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, pipe)
            pipes[pipe] = sink
        yield pipes


def _list_outputs(command: SandboxCommand) -> dict[str, protocol.OutputSink]:
    return {"stdout": command.stdout} | ({"stderr": command.stderr} if command.stderr else {})


def _relay(attached: Any, pipes: dict[int, protocol.OutputSink], command: SandboxCommand) -> bool:
    """Pass the container's output on until it ends. False after a timeout."""
    started, poll, has_ended = time.monotonic(), select.poll(), False
    for source in (*pipes, attached):
        poll.register(source, select.POLLIN)
    while command.timeout is None or time.monotonic() - started <= command.timeout:
        command.watch()
        ready = poll.poll(0 if has_ended else _TICK_SECONDS * 1000)
        if has_ended and not ready:
            return True
        for source, _ in ready:
            if source in pipes:
                with suppress(BlockingIOError):
                    pipes[source](os.read(source, 1 << 16))
            elif (size := next_frame_header(attached)[1]) >= 0:  # why it could not start
                (command.stderr or command.stdout)(read_exactly(attached, size))
            else:
                poll.unregister(attached)
                has_ended = True
    return False
