"""A private `redis-server` that runs for as long as some command needs it.

It has its own session, so killing a command loses nothing. Each client holds a shared lock; the
last one out stops the server, and the next command adopts one that was left behind.
"""

import fcntl
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.errors import Fault
from harness.locks import locked
from harness.sockets import short_name
from harness.text import tail

PATIENCE_SECONDS = 120
_OPTIONS = {
    "port": "0",
    "unixsocket": "redis.sock",
    "unixsocketperm": "700",
    "appendonly": "yes",
    "appendfsync": "always",
    "save": "",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
}


def find_server() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    raise Fault(
        "redis-server is not installed. Run `sudo apt-get install redis-server`, "
        "or set OPENFLOWS_REDIS_URL to a Redis that you already have."
    )


@contextmanager
def embedded_server(folder: Path) -> Iterator[str]:
    """Yields the address of the server's socket."""
    clients = folder / "clients.lock"
    clients.touch()
    with short_name(folder / "redis.sock") as address, ExitStack() as stack:
        # The folder's lock makes starting and stopping take turns.
        with locked(folder):
            membership = stack.enter_context(locked(clients, fcntl.LOCK_SH))
            child = None if _server_pid(address) else _start(folder, address)
        try:
            yield address
        finally:
            with locked(folder):
                if _is_last(membership):
                    _stop(address)
                stack.close()
            if child:
                os.waitpid(child, os.WNOHANG)


def _start(folder: Path, address: str) -> int:
    arguments = [word for name, value in _OPTIONS.items() for word in (f"--{name}", value)]
    log = folder / "redis.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [find_server(), *arguments],
            cwd=folder,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not _server_pid(address):
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            process.wait()
            said = tail(log.read_text(errors="replace"), 400)
            raise Fault(f"The private Redis in {folder} did not start: {said}")
        time.sleep(0.002)
    process.returncode = 0  # it may outlive this command, so Popen must not look after it
    return process.pid


def _server_pid(address: str) -> int | None:
    """The kernel says who listens; a pid file could name some other process by now."""
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(address):
            return None
        credentials = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("3i", credentials)[0])


def _is_last(membership: int) -> bool:
    try:
        fcntl.flock(membership, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _stop(address: str) -> None:
    """SHUTDOWN acts at once, where SIGTERM waits for Redis's next tick."""
    if not (pid := _server_pid(address)):
        return
    process = os.pidfd_open(pid)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            connection.sendall(b"SHUTDOWN\r\n")
            if not select.select([process], [], [], PATIENCE_SECONDS)[0]:
                signal.pidfd_send_signal(process, signal.SIGKILL)  # every write is on disk already
    finally:
        os.close(process)
