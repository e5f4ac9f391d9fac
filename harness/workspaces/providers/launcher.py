"""Runs inside a sandbox: starts the heartbeat and the loopback forwarders, then the command.

Usage: launcher.py [init] [PORT=SOCKET]... [heartbeat] -- COMMAND...
It is copied there as one file, and may use only the standard library of any Python 3.8 or later.
"""

import contextlib
import os
import signal
import socket
import sys
import threading


def copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def join(inner: socket.socket, path: str) -> None:
    with inner, socket.socket(socket.AF_UNIX) as outer, contextlib.suppress(OSError):
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outer.connect(path)
        upward = threading.Thread(target=copy, args=(inner, outer), daemon=True)
        upward.start()
        copy(outer, inner)
        upward.join()


def in_background() -> bool:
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


def as_init() -> None:
    """Returns in a child. Process 1 stays, and ends the container with it or with the worker.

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

    threading.Thread(target=follow_the_worker, daemon=True).start()
    while True:
        child, how = os.wait()
        if child == command:
            os._exit(128 + os.WTERMSIG(how) if os.WIFSIGNALED(how) else os.WEXITSTATUS(how))


def main() -> None:
    split = sys.argv.index("--")
    for job in sys.argv[1:split]:
        if job == "init":
            as_init()
            continue
        if job == "heartbeat":
            if in_background():
                os.execv("/opt/openflows/bin/openflows-harness", ["harness", "heartbeat", "start"])
            continue
        port, path = job.split("=")
        listener = socket.create_server(("127.0.0.1", int(port)), backlog=128)
        if in_background():
            while True:
                inner, _ = listener.accept()
                threading.Thread(target=join, args=(inner, path), daemon=True).start()
        listener.close()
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
