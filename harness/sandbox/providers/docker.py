"""Workspaces under Docker: three private folders, and a fresh container for every command."""

import os
import select
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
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
from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.config.registry import WorkspacePolicy
from harness.sandbox.protocol import (
    REPO,
    SOCKETS,
    OutputBuffer,
    OutputSink,
    SandboxCommand,
    Watch,
    Workspace,
    WorkspaceLayout,
    ignore,
)
from harness.sandbox.providers.cgroups import PERIOD_MICROSECONDS
from harness.sandbox.providers.folders import WorkspaceFolders, remove_tree
from harness.sandbox.providers.kit import CA_BUNDLES
from harness.sandbox.providers.mounts import MountTable, get_scratch_limit
from harness.sandbox.providers.quota import describe, with_quota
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


class DockerProvider:
    def __init__(self, settings: Settings, policy: WorkspacePolicy) -> None:
        self._settings, self._policy = settings, policy
        self._folders = WorkspaceFolders(settings, "containers")
        self._owner = digest(str(settings.home))[:16]

    def check(self, mounts: Sequence[str]) -> None:
        said = OutputBuffer()
        with self.open(WorkspaceLayout(self._settings.folder("empty"), mounts)) as workspace:
            if (
                workspace.run(SandboxCommand(["git", "init", "--quiet"], stdout=said, timeout=60))
                == 0
            ):
                return
        raise PlatformError(
            f"git does not run in a container of {self._policy.image} ({one_line(said.text)}). "
            f"The image needs git and {_PYTHON}. The daemon must run on this host, neither "
            "rootless nor with `userns-remap`."
        )

    def describe_limits(self) -> str:
        with self._connect(REQUEST_SECONDS) as client, _translate_errors():
            about = client.info()
        policy = self._policy
        said = (
            f"Each command is limited to {policy.memory_mb} MB, {policy.cpus:g} CPUs, "
            f"{policy.processes} processes. {describe(policy.disk_mb)}"
        )
        lacking = [name for key, name in _NEEDS_LIMITS.items() if not about.get(key)]
        return said + f" This daemon ignores the limit on {' and '.join(lacking)}." * bool(lacking)

    @contextmanager
    def open(self, layout: WorkspaceLayout, watch: Watch = ignore) -> Iterator[Workspace]:
        with (
            guard_disk(self._settings.folder("")),
            self._connect(REQUEST_SECONDS) as client,
            self._folders.create() as folder,
        ):
            try:
                ids = (os.geteuid(), os.getegid()) if os.geteuid() else (UNPRIVILEGED_ID,) * 2
                image = self._inspect_image(client)
                environment = dict(pair.partition("=")[::2] for pair in image.get("Env") or ())
                interior = SandboxRoot(
                    folder, layout, _PYTHON, *ids, self._settings.home, environment
                )
                interior.create()
                labels = {OWNER_LABEL: self._owner, WORKSPACE_LABEL: folder.name}
                volumes = list(image.get("Volumes") or ())
                containers = _DockerWorkspace(client, self._policy, interior, labels, volumes)
                resources = self._policy.resources
                with with_quota(containers, folder, resources, containers.run_privileged) as held:
                    yield held
            finally:
                remove_tree(folder)

    def sweep(self) -> None:
        for folder in self._folders.claim_orphans():
            remove_tree(folder)
        with (
            suppress(PlatformError, NeedsOperatorError),
            self._connect(SWEEP_SECONDS) as client,
            _translate_errors(),
        ):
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
                "DOCKER_HOST must be a unix:// socket: containers mount this host's files."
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
        said = getattr(error, "explanation", None) or str(error)
        raise PlatformError(f"Docker failed: {one_line(said, 400)}") from error


class _DockerWorkspace:
    def __init__(
        self,
        client: Any,
        policy: WorkspacePolicy,
        interior: SandboxRoot,
        labels: dict[str, str],
        volumes: Sequence[str],
    ) -> None:
        self._client, self._policy, self._root, self._labels = client, policy, interior, labels
        self._volumes = volumes
        self.sockets = interior.sockets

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
        """As root, with no right but to read, and no sight of the host but the workspaces."""
        client, root = self._client, str(self._root.folder.parent)
        with _translate_errors():
            container = client.create_container(
                self._policy.image,
                entrypoint=list(argv),
                user="0",
                labels=self._labels,
                healthcheck={"test": ["NONE"]},
                host_config=client.create_host_config(
                    **_ISOLATION,
                    cap_add=["DAC_READ_SEARCH"],
                    log_config=LogConfig(type="json-file"),
                    mounts=[Mount(root, root, type="bind", read_only=True)],
                ),
                use_config_proxy=False,
            )["Id"]
            try:
                client.start(container)
                client.wait(container, timeout=REQUEST_SECONDS)
                return bytes(client.logs(container, stderr=False))
            finally:
                client.remove_container(container, v=True, force=True)

    def _create(self, command: SandboxCommand, scratch: Path) -> str:
        policy, interior = self._policy, self._root
        view = self._build_mounts(command, scratch)
        memory = policy.memory_mb << 20
        mounts, size = list(_to_docker_mounts(view, scratch)), get_scratch_limit(policy.disk_mb)
        options = f"exec,mode=1777,size={size}" if size else "exec,mode=1777"
        if version_lt(self._client.api_version, "1.44"):
            # Before Docker 25, what is mounted below a read-only folder would be writable.
            for mount in mounts:
                mount["BindOptions"] = {"NonRecursive": True}
        confinement = self._client.create_host_config(
            **_ISOLATION,
            mem_limit=memory,
            memswap_limit=memory,
            cpu_period=PERIOD_MICROSECONDS,
            cpu_quota=round(policy.cpus * PERIOD_MICROSECONDS),
            pids_limit=policy.processes,
            log_config=LogConfig(type="none"),
            mounts=mounts,
            tmpfs={str(at): options for at, p in view.list_mounts() if p.kind == "scratch"},
        )
        errors = f"{SOCKETS}/stderr" if command.stderr else "&1"
        piping = ["/bin/sh", "-c", f'exec "$@" >{SOCKETS}/stdout 2>{errors}', "sh"]
        created = self._client.create_container(
            policy.image,
            entrypoint=[*piping, *interior.build_argv(command, init=True)],
            hostname="openflows",
            user=f"{interior.user}:{interior.group}",
            working_dir=REPO,
            stdin_open=True,
            labels=self._labels,
            healthcheck={"test": ["NONE"]},
            host_config=confinement,
            use_config_proxy=False,  # the operator's proxies may have passwords
        )
        return str(created["Id"])

    def _build_mounts(self, command: SandboxCommand, scratch: Path) -> MountTable:
        view = MountTable()
        for volume in self._volumes:  # or Docker would make each a folder on the host's disk
            view.add_scratch(volume)
        (scratch / "stdin").write_bytes(command.stdin)
        (scratch / "stdin").chmod(0o644)
        for name in ("stdin", *_list_outputs(command)):
            view.bind(f"{SOCKETS}/{name}", scratch / name)
        for bundle in filter(Path.exists, map(Path, CA_BUNDLES)):
            view.bind(str(bundle), bundle)
        if any(mount.startswith("/root/") for mount in self._root.layout.mounts):
            view.add_empty("/root")  # an image's is closed to other users
        self._root.add_mounts(view, command)
        return view


def _to_docker_mounts(view: MountTable, scratch: Path) -> Iterator[Mount]:
    """Docker cannot make links, so each empty folder is one of the host's, with its links in it."""
    made: dict[PurePosixPath, Path | None] = {}
    for number, (inside, place) in enumerate(view.list_mounts()):
        source = Path(place.source)
        made[inside] = None
        if place.kind == "empty":
            source = made[inside] = _make_public_folder(scratch / str(number))
        around = next((parent for parent in inside.parents if parent in made), None)
        if around and (folder := made[around]):
            entry = folder / inside.relative_to(around)
            _make_public_folder(entry.parent)
            if place.kind == "link":
                entry.symlink_to(place.source)
            elif source.is_dir():
                entry.mkdir()
            else:
                entry.touch()
        if place.kind in ("read", "write", "empty"):
            yield Mount(str(inside), str(source), type="bind", read_only=place.kind != "write")


def _make_public_folder(path: Path) -> Path:
    """Whatever the umask is."""
    if not path.exists():
        _make_public_folder(path.parent)
        path.mkdir()
        path.chmod(0o755)
    return path


@contextmanager
def _open_pipes(command: SandboxCommand, scratch: Path) -> Iterator[dict[int, OutputSink]]:
    """Output goes round the daemon, which drops what is unread two seconds after the exit."""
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


def _list_outputs(command: SandboxCommand) -> dict[str, OutputSink]:
    return {"stdout": command.stdout} | ({"stderr": command.stderr} if command.stderr else {})


def _relay(attached: Any, pipes: dict[int, OutputSink], command: SandboxCommand) -> bool:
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
