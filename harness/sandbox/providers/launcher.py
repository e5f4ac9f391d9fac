"""Runs inside a sandbox: starts the heartbeat and the loopback forwarders, then the command.

Usage: launcher.py [init] [PORT=SOCKET]... [heartbeat] -- COMMAND...
It is copied there as one file, and may use only the standard library of any Python 3.8 or later.
`socket`, `signal` and `threading` would double the time that it takes to start.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket
import _thread
import os
import sys


def copy(source: _socket.socket, target: _socket.socket) -> None:
    try:
        try:
            while chunk := source.recv(1 << 16):
                target.sendall(chunk)
        finally:
            target.shutdown(_socket.SHUT_WR)
    except OSError:
        pass


def relay(inner: _socket.socket, path: str) -> None:
    """Each socket closes when both directions have let go of it."""
    try:
        outer = _socket.socket(_socket.AF_UNIX)
        inner.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        outer.connect(path)
    except OSError:
        return
    _thread.start_new_thread(copy, (inner, outer))
    copy(outer, inner)


def forward(port: int, path: str) -> None:
    """Returns once the port is open."""
    listener = _socket.socket()
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    listener.bind(("127.0.0.1", port))
    listener.listen(128)
    if fork_daemon():
        while True:
            accepted, _ = listener._accept()  # type: ignore[attr-defined]
            _thread.start_new_thread(relay, (_socket.socket(fileno=accepted), path))
    listener.close()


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

    _thread.start_new_thread(follow_the_worker, ())
    while True:
        child, how = os.wait()
        if child == command:
            os._exit(128 + os.WTERMSIG(how) if os.WIFSIGNALED(how) else os.WEXITSTATUS(how))


def main() -> None:
    split = sys.argv.index("--")
    for job in sys.argv[1:split]:
        if job == "init":
            run_as_init()
            continue
        if job == "heartbeat":
            if fork_daemon():
                os.execv("/opt/openflows/bin/openflows-harness", ["harness", "heartbeat", "start"])
            continue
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
