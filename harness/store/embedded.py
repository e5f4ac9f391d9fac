"""A private `redis-server` that runs for as long as some command needs it.

It has its own session, so killing a command loses nothing. Each client holds a shared lock; the
last one out stops the server, and the next command adopts one that was left behind. If it dies, a
command that waits for it starts it again.
"""

import fcntl
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.base.disk import require_space_for_redis
from harness.base.errors import PlatformError
from harness.base.linux import open_process, signal_process
from harness.base.locks import locked
from harness.base.sockets import short_socket_path
from harness.base.text import one_line, tail
from harness.store.aof import AppendOnlyFiles, DamagedStoreError, UnrepairableStoreError

TIMEOUT_SECONDS = 120
_MAX_RESTARTS, _WITHIN_SECONDS = 5, 60
OPTIONS = {
    "port": "0",
    "unixsocket": "redis.sock",
    "unixsocketperm": "700",
    "appendonly": "yes",
    "appendfsync": "always",
    "aof-load-truncated": "no",
    "save": "",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
}
# What Redis logs when it will not load its files, and the cause in our words.
_LOAD_ERRORS = {
    r"Unexpected end of file reading the append only": "it was cut short, in the middle of a write",
    r"(Bad file format|Unknown command .*) reading the append only": "Redis cannot parse it",
    r"RDB (base|preamble|CRC|checksum)|reading RDB|RDB reading": "its snapshot does not load",
    r"(?i)AOF manifest|Unable to obtain the AOF file": "its manifest does not fit its files",
}


def find_server() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    raise PlatformError(
        "redis-server is not installed. Run `sudo apt-get install redis-server`, "
        "or set OPENFLOWS_REDIS_URL to a Redis that you already have."
    )


class EmbeddedRedis:
    def __init__(self, folder: Path, address: str) -> None:
        self._folder, self.address = folder, address
        self._child: int | None = None
        self._restarts: list[float] = []

    def start(self) -> None:
        """Start the server unless it is running. Call it under the folder's lock."""
        if not _server_pid(self.address):
            self.reap()
            AppendOnlyFiles(self._folder).require_intact()
            self._child = _start(self._folder, self.address)

    def revive(self) -> None:
        with locked(self._folder):
            if _server_pid(self.address):
                return
            require_space_for_redis(self._folder)
            now = time.monotonic()
            self._restarts = [now, *(at for at in self._restarts if now - at < _WITHIN_SECONDS)]
            if len(self._restarts) > _MAX_RESTARTS:
                raise PlatformError(
                    f"The private Redis in {self._folder} keeps dying. Is this machine out of "
                    f"memory? Its last words: {_log_tail(self._folder) or 'none'}"
                )
            self.start()

    def reap(self) -> None:
        child, self._child = self._child, None
        if child:
            os.waitpid(child, os.WNOHANG)


@contextmanager
def embedded_redis(folder: Path) -> Iterator[EmbeddedRedis]:
    clients = folder / "clients.lock"
    clients.touch()
    with short_socket_path(folder / "redis.sock") as address, ExitStack() as stack:
        server = EmbeddedRedis(folder, address)
        # The folder's lock makes starting and stopping take turns.
        with locked(folder):
            client_lock = stack.enter_context(locked(clients, fcntl.LOCK_SH))
            server.start()
        try:
            yield server
        finally:
            with locked(folder):
                if _is_last_client(client_lock):
                    _stop(address)
                with suppress(OSError):  # the disk is full, or Redis has just replaced a file
                    AppendOnlyFiles(folder).save_checksums()
                stack.close()
            server.reap()


def repair(folder: Path) -> Path | None:
    """If the store is damaged, leave it repaired and paused, and return a copy of what it was."""
    with short_socket_path(folder / "redis.sock") as address, locked(folder):
        if _server_pid(address) or not _load_error(folder, address):
            return None
        copy = AppendOnlyFiles(folder).repair(find_server())
        if error := _load_error(folder, address):
            raise UnrepairableStoreError(folder, error.cause) from error
        return copy


def _load_error(folder: Path, address: str) -> DamagedStoreError | None:
    server = EmbeddedRedis(folder, address)
    try:
        server.start()
    except DamagedStoreError as error:
        return error
    _stop(address)
    server.reap()
    return None


def _start(folder: Path, address: str) -> int:
    arguments = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
    with (folder / "redis.log").open("wb") as output:
        process = subprocess.Popen(
            [find_server(), *arguments],
            cwd=folder,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not _has_loaded(address):
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            process.wait()
            require_space_for_redis(folder)
            log = (folder / "redis.log").read_text(errors="replace")
            for pattern, cause in _LOAD_ERRORS.items():
                if re.search(pattern, log):
                    raise DamagedStoreError(folder, cause)
            raise PlatformError(f"The private Redis in {folder} did not start: {_log_tail(folder)}")
        time.sleep(0.002)
    process.returncode = 0  # it may outlive this command, so Popen must not look after it
    return process.pid


def _has_loaded(address: str) -> bool:
    """Redis listens before it reads its files, and may yet refuse them."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(TIMEOUT_SECONDS)
        probe.connect(address)
        probe.sendall(b"EXISTS nothing\r\n")
        return probe.recv(1) == b":"
    return False


def _log_tail(folder: Path) -> str:
    return one_line(tail((folder / "redis.log").read_text(errors="replace"), 400), 400)


def _server_pid(address: str) -> int | None:
    """Ask the kernel who listens. A pid file could name some other process by now."""
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(address):
            return None
        credentials = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("3i", credentials)[0])


def _is_last_client(client_lock: int) -> bool:
    try:
        fcntl.flock(client_lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _stop(address: str) -> None:
    """SHUTDOWN acts at once, where SIGTERM waits for Redis's next tick."""
    if not (pid := _server_pid(address)):
        return
    process = open_process(pid)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            connection.sendall(b"SHUTDOWN\r\n")
            if not select.select([process], [], [], TIMEOUT_SECONDS)[0]:
                signal_process(process, signal.SIGKILL)  # every write is on disk already
    finally:
        os.close(process)
