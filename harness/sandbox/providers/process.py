"""Supervises the local process of a command: feeds it, reads its output, and times it out."""

import os
import selectors
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from harness.base.linux import create_memory_file
from harness.sandbox.protocol import OutputSink, SandboxCommand, ignore

_TICK_SECONDS = 0.1
_TEARDOWN_SECONDS = 10


def supervise(
    argv: Sequence[str],
    command: SandboxCommand,
    *,
    cwd: str = "/",
    env: Mapping[str, str] | None = None,
    lifeline: bool = False,
    pass_fds: Sequence[int] = (),
    started: Callable[[int], None] = ignore,
) -> int | None:
    """Run it to its end. With `lifeline`, stdin stays open, and closing it asks for an exit."""
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        with ExitStack() as inherited:

            def pipe_to(sink: OutputSink) -> int:
                reader, writer = os.pipe()
                stack.callback(os.close, reader)
                inherited.callback(os.close, writer)
                os.fchmod(writer, 0o666)  # or `> /dev/stderr` fails for another user
                selector.register(reader, selectors.EVENT_READ, sink)
                return writer

            if lifeline:
                line, far_end = socket.socketpair()
                stack.enter_context(line)
                stdin = inherited.enter_context(far_end).fileno()
                threading.Thread(target=_feed, args=(line, command.stdin), daemon=True).start()
            else:
                file = inherited.enter_context(os.fdopen(create_memory_file("stdin"), "w+b"))
                file.write(command.stdin)
                file.seek(0)
                stdin = file.fileno()
            stdout = pipe_to(command.stdout)
            stderr = pipe_to(command.stderr) if command.stderr else stdout
            process = subprocess.Popen(
                argv,
                env=env or {},
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=pass_fds,
                umask=0o022,
                start_new_session=True,
            )
        try:
            started(process.pid)
            return _wait(process, selector, command)
        finally:
            if lifeline:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_WR)
                _await_pipes_closed(selector)
            if process.returncode is None:
                # The group: a sandbox that is still starting does not yet die with its parent.
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            _await_pipes_closed(selector)


def _feed(line: socket.socket, data: bytes) -> None:
    with suppress(OSError):
        line.sendall(data)


def _await_pipes_closed(selector: selectors.BaseSelector) -> None:
    """Wait for the pipes to close, as they do when the sandbox's last process has gone."""
    deadline = time.monotonic() + _TEARDOWN_SECONDS
    while selector.get_map() and time.monotonic() < deadline:
        _drain(selector, deliver=False)


def _wait(
    process: subprocess.Popen[bytes], selector: selectors.BaseSelector, command: SandboxCommand
) -> int | None:
    started = time.monotonic()
    while selector.get_map() or process.poll() is None:
        command.watch()
        if command.timeout is not None and time.monotonic() - started > command.timeout:
            return None
        if selector.get_map():
            _drain(selector, deliver=True)
        else:
            time.sleep(0.001)
    return process.returncode


def _drain(selector: selectors.BaseSelector, *, deliver: bool) -> None:
    for key, _ in selector.select(_TICK_SECONDS):
        if chunk := os.read(key.fd, 1 << 16):
            (key.data if deliver else ignore)(chunk)
        else:
            selector.unregister(key.fd)
