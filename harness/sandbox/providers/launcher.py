"""Runs inside a sandbox: starts the heartbeat and the loopback forwarders, then the command.

Usage: launcher.py [init] [PORT=SOCKET]... [heartbeat] -- COMMAND...
It is copied there as one file, and may use only the standard library of any Python 3.8 or later.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from threading import Thread


def copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        try:
            while chunk := source.recv(1 << 16):
                target.sendall(chunk)
        finally:
            target.shutdown(socket.SHUT_WR)


def relay(inner: socket.socket, path: str) -> None:
    """Copy both ways between a connection and a Unix socket. Each closes when both copies end."""
    with suppress(OSError):
        outer = socket.socket(socket.AF_UNIX)
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outer.connect(path)
        Thread(target=copy, args=(inner, outer), daemon=True).start()
        copy(outer, inner)


def forward(port: int, path: str) -> None:
    """Forward a loopback port to a Unix socket in the background. Returns once it listens."""
    with socket.create_server(("127.0.0.1", port), backlog=128) as listener:
        if fork_daemon():
            while True:
                Thread(target=relay, args=(listener.accept()[0], path), daemon=True).start()


def fork_daemon() -> bool:
    """Fork twice, so that the command does not find a child that it never started."""
    if child := os.fork():
        os.waitpid(child, 0)
        return False
    if os.fork():
        os._exit(0)
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    return True


def run_as_init() -> None:
    """Fork, and return in the child. Process 1 exits when the child or the worker does.

    The worker holds standard input open. The command's own comes from a file.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # with no handler, process 1 gets no signal
    command = os.fork()
    if not command:
        os.setsid()
        os.dup2(os.open("/run/openflows/stdin", os.O_RDONLY), 0)
        return

    def follow_the_worker() -> None:
        while os.read(0, 1 << 16):
            pass
        os._exit(137)

    Thread(target=follow_the_worker, daemon=True).start()
    while True:
        child, how = os.wait()
        if child == command:
            os._exit(128 + os.WTERMSIG(how) if os.WIFSIGNALED(how) else os.WEXITSTATUS(how))


def main() -> None:
    split = sys.argv.index("--")
    for job in sys.argv[1:split]:
        if job == "init":
            run_as_init()
        elif job == "heartbeat":
            if fork_daemon():
                os.execv("/opt/openflows/bin/openflows-harness", ["harness", "heartbeat", "start"])
        else:
            port, path = job.split("=")
            forward(int(port), path)
    command = sys.argv[split + 1 :]
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)  # ignoring a signal is inherited
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main()
