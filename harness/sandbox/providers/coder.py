"""Workspaces on Coder: a machine for each, reached by `coder ssh`, with bubblewrap inside."""

import fcntl
import io
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import shipped
from harness.base.errors import NeedsOperatorError, OpenFlowsError
from harness.base.locks import locked
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.config.registry import WorkspacePolicy
from harness.sandbox import protocol
from harness.sandbox.protocol import OutputBuffer, SandboxCommand, Watch, Workspace, WorkspaceLayout
from harness.sandbox.providers import remote_runner
from harness.sandbox.providers.coder_api import CoderServerClient
from harness.sandbox.providers.folders import WorkspaceFolders, remove_tree
from harness.sandbox.providers.ssh import SshConnection, connect, find_ssh

FORGE_TEMPLATE, SENTINEL_TEMPLATE = "openflows-forge", "openflows-sentinel"
_CANCELLING_SECONDS = 60
_CLI_VARIABLES = ("CODER_", "PATH", "HOME", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_CODE = remote_runner.ROOT / "code"
_REMOTE_MODULES = (
    *("base/errors", "base/linux", "channel/client", "sandbox/protocol"),
    *(f"sandbox/providers/{name}" for name in ("remote_runner", "bubblewrap_sandbox", "cgroups")),
    *(f"sandbox/providers/{name}" for name in ("process", "sandbox_root", "kit", "launcher")),
    *(f"sandbox/providers/{name}" for name in ("mounts", "user_namespace")),
)
_INSTALL = f"""
import io, os, sys, zipfile
if sys.version_info < (3, 11):
    sys.exit("The template's image needs Python 3.11 or later.")
os.mkdir("{remote_runner.ROOT}", 0o700)
os.mkdir("{remote_runner.WORKSPACE}")
zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read())).extractall("{_CODE}")
"""
_START = (
    f"import sys; sys.path.insert(0, '{_CODE}'); from {remote_runner.__name__} import main; main()"
)


class CoderSandboxProvider:
    def __init__(self, settings: Settings, policy: WorkspacePolicy) -> None:
        self._environ = settings.environ
        self._resources = protocol.ResourceLimits.from_policy(policy)
        self._api = CoderServerClient(settings.environ)
        # A folder stays until Coder says that the workspace of its name is gone.
        self._folders = WorkspaceFolders(settings, "coder")

    def check(self, mounts: Sequence[str]) -> None:
        find_ssh()
        self._find_cli()
        for name in (FORGE_TEMPLATE, SENTINEL_TEMPLATE):
            self._require_template(name)

    def describe_limits(self) -> str:
        return f"Limited to {self._resources.processes} processes; the templates set the rest."

    @contextmanager
    def open(self, layout: WorkspaceLayout, watch: Watch = protocol.ignore) -> Iterator[Workspace]:
        template = self._require_template(FORGE_TEMPLATE if layout.builds else SENTINEL_TEMPLATE)
        environ = {k: v for k, v in self._environ.items() if k.upper().startswith(_CLI_VARIABLES)}
        with self._folders.create() as folder:
            transport = [self._find_cli(), "ssh", "--stdio", folder.name]
            try:
                self._api.create(folder.name, template)
                self._api.await_agent(folder.name, watch)
                with connect(folder, transport, environ, watch) as connection:
                    workspace = _CoderWorkspace(connection, folder, layout, self._resources)
                    workspace.prepare(watch)
                    yield workspace
            finally:
                with suppress(OpenFlowsError):  # a sweep tries again
                    self._api.delete(folder.name, _CANCELLING_SECONDS)

    def sweep(self) -> None:
        for folder in self._folders.claim_orphans():
            try:
                if self._api.delete(folder.name):
                    remove_tree(folder)
            except NeedsOperatorError:
                continue
            except OpenFlowsError:
                return  # each would wait for the same timeout

    def _find_cli(self) -> str:
        if found := shutil.which("coder", path=self._environ.get("PATH")):
            return found
        raise NeedsOperatorError(f"`coder` is not on PATH. Install it: {self._api.url}/install")

    def _require_template(self, name: str) -> str:
        if found := self._api.find_template(name):
            return found
        raise NeedsOperatorError(
            f"Coder has no template {name}. Run `coder templates push {name} "
            f"--directory {shipped.TEMPLATES / 'coder'}`."
        )


@dataclass
class _CoderWorkspace:
    _connection: SshConnection
    _folder: Path
    _layout: WorkspaceLayout
    _resources: protocol.ResourceLimits
    _uploaded: dict[Path, Path] = field(default_factory=dict)

    @property
    def sockets(self) -> Path:
        return self._folder / "sockets"

    def prepare(self, watch: Watch) -> None:
        """Upload the runner and the mirror's objects, and forward the sockets."""
        self.sockets.mkdir()
        connection, objects = self._connection, self._layout.objects
        connection.check_output("python3", "-IS", "-c", _INSTALL, stdin=_zip_remote_modules())
        with locked(objects, fcntl.LOCK_SH):  # or packs could be joined under the copy
            self._layout = replace(self._layout, objects=self._upload(objects))
        output = OutputBuffer()
        probe = SandboxCommand(["git", "--version"], stdout=output, timeout=60, watch=watch)
        if self.run(probe) != 0:
            raise NeedsOperatorError(
                f"git does not run under bubblewrap in the workspace ({one_line(output.text)}). "
                "Its Coder template must have both, and allow namespaces, as the shipped one does."
            )
        for name in (protocol.HARNESS_SOCKET, protocol.MODEL_SOCKET, protocol.EGRESS_SOCKET):
            connection.forward(f"{remote_runner.WORKSPACE}/sockets/{name}", f"sockets/{name}")

    def run(self, command: SandboxCommand) -> int | None:
        tools = {inside: self._upload(path) for inside, path in command.tools.items()}
        report = remote_runner.ROOT / f"report-{secrets.token_hex(8)}"
        command = replace(command, tools=tools)
        request = remote_runner.encode_request(command, self._layout, self._resources, report)
        argv = ["python3", "-IS", "-c", _START]
        status = self._connection.run(replace(command, argv=argv, stdin=request))
        if status == remote_runner.SEE_REPORT:
            return remote_runner.read_report(self._connection.check_output("cat", str(report)))
        return status

    def _upload(self, source: Path) -> Path:
        if source not in self._uploaded:
            folder = remote_runner.ROOT / "uploads" / digest(str(source))[:16]
            self._connection.upload(source, str(folder))
            self._uploaded[source] = folder / source.name
        return self._uploaded[source]


def _zip_remote_modules() -> bytes:
    package, archive = Path(__file__).parents[2], io.BytesIO()
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for name in _REMOTE_MODULES:
            packed.write(package / f"{name}.py", f"harness/{name}.py")
    return archive.getvalue()
