"""One OpenSSH connection to another machine, which carries commands, files and sockets."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.text import one_line, tail
from harness.sandbox.protocol import OutputBuffer, SandboxCommand, Watch
from harness.sandbox.providers.process import supervise

_CONNECT_SECONDS = 180
_TRANSFER_SECONDS = 1800
# Paths are relative to the connection's folder, since a socket's name has only 108 bytes.
_OPTIONS = ("-F", "none", "-S", "./control", "-o", "LogLevel=ERROR", "-o", "BatchMode=yes")
# The transport has proved who the other end is.
_MASTER = (
    *("-M", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"),
    *("-o", "PubkeyAuthentication=no", "-o", "ServerAliveInterval=10"),
)


def find_ssh() -> str:
    if found := shutil.which("ssh"):
        return found
    raise NeedsOperatorError("OpenSSH is not installed. Run `sudo apt-get install openssh-client`.")


@contextmanager
def connect(
    folder: Path, transport: Sequence[str], environ: Mapping[str, str], watch: Watch
) -> Iterator["SshConnection"]:
    """Connect through `transport`, a command that speaks SSH on stdio and alone gets `environ`."""
    proxy = f"ProxyCommand={shlex.join(transport).replace('%', '%%')}"
    # `cat` ends when its input does, so the connection cannot outlive this process.
    argv = [find_ssh(), *_OPTIONS, *_MASTER, "-o", proxy, "root@workspace", "cat"]
    with (folder / "ssh.log").open("wb") as log:
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
        master = subprocess.Popen(argv, cwd=folder, env=environ, start_new_session=True, **streams)
    with master:
        try:
            connection = SshConnection(folder, watch)
            deadline = time.monotonic() + _CONNECT_SECONDS
            while not (folder / "control").exists():
                if master.poll() is not None or time.monotonic() > deadline:
                    raise connection.lost_error()
                watch()
                time.sleep(0.02)
            yield connection
        finally:
            with suppress(ProcessLookupError):
                os.killpg(master.pid, signal.SIGKILL)


@dataclass(frozen=True)
class SshConnection:
    _folder: Path
    _watch: Watch

    def run(self, command: SandboxCommand) -> int | None:
        """Run a command that ends when its input does. Status 255 may be a lost connection."""
        argv = self._remote_argv(command.argv)
        return supervise(argv, command, cwd=str(self._folder), lifeline=True)

    def check_output(self, *argv: str, stdin: bytes = b"") -> str:
        return self._run_local(self._remote_argv(argv), stdin)

    def forward(self, remote: str, local: str) -> None:
        """Forward the socket `remote` to `local`, a path in the connection's folder."""
        route = f"{remote}:./{local}"
        self._run_local([*self._ssh_argv(), "-O", "forward", "-R", route, "workspace"])

    def upload(self, source: Path, remote: str) -> None:
        """Put `source` into the folder `remote`, readable by all."""
        # git's unfinished files may come and go meanwhile, which tar reports with status 1.
        pack = [
            *("tar", "--create", "--dereference", "--ignore-failed-read", "--mode=a+rX"),
            *("--exclude=tmp_obj_*", "--exclude=tmp_pack_*", "--exclude=tmp_idx_*"),
            *(f"--directory={source.parent}", f"./{source.name}"),
        ]
        script = 'umask 022; mkdir -p "$0"; tar --extract --no-same-owner --directory "$0"'
        unpack = self._remote_argv(["sh", "-ec", script, remote])
        pipeline = f"{{ {shlex.join(pack)} || [ $? = 1 ]; }} | {shlex.join(unpack)}"
        self._run_local(["/bin/bash", "-o", "pipefail", "-c", pipeline])

    def lost_error(self) -> PlatformError:
        log = one_line(tail((self._folder / "ssh.log").read_text(errors="replace"), 400), 400)
        return PlatformError(f"There is no connection to the workspace. {log}".strip())

    def _ssh_argv(self) -> list[str]:
        # Without the shared connection, ssh must fail, and not look for a host of this name.
        return [find_ssh(), *_OPTIONS, "-o", "ProxyCommand=/bin/false"]

    def _remote_argv(self, argv: Sequence[str]) -> list[str]:
        return [*self._ssh_argv(), "-T", "workspace", shlex.join(argv)]

    def _run_local(self, argv: Sequence[str], stdin: bytes = b"") -> str:
        stdout, stderr = OutputBuffer(), OutputBuffer()
        command = SandboxCommand(argv, {}, stdin, stdout, stderr, _TRANSFER_SECONDS, self._watch)
        status = supervise(argv, command, cwd=str(self._folder))
        if status in (None, 255):
            raise self.lost_error()
        if status != 0:
            why = one_line(tail(stderr.text, 400), 400)
            raise PlatformError(f"A command in the workspace failed: {why}")
        return stdout.text
