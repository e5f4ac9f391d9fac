"""Start `openflows` as a fork of a process that has already imported it.

Loading is a large part of a scripted ticket's time, and nearly all of `status`. The fork is a
child of the test, with its own arguments, environment, folder and streams. Forks share one hash
seed and skip Python's shutdown, so they cannot show a fault that lies there or in the order of
imports. The manual's examples and the fault suite start afresh; with `--cold` every test does.
"""

import ctypes
import gc
import importlib
import json
import os
import socket
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from harness.base.errors import InputError

OPENFLOWS = str(Path(sys.executable).with_name("openflows"))
_LANG = "C.UTF-8"
_PR_SET_CHILD_SUBREAPER = 36
_MOST_BYTES = 1 << 17
_LOADED_LATE = (
    "nexus.web.server",
    "nexus.cli.screens",
    "nexus.operations.submit",
    "harness.sandbox.providers.bubblewrap",
    "tree_sitter_python",
)


@contextmanager
def warm_starts():
    """A stand-in for `Popen`. Whatever depends on how Python itself starts is started afresh."""
    line, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    class Warm(subprocess.Popen):
        def _execute_child(self, argv, *usual):
            cwd, env, pipes = usual[4], usual[5], usual[9:15]
            request = json.dumps([argv, cwd, env], default=str).encode()
            is_plain = env.get("LANG") == _LANG and not any(
                name.startswith(("PYTHON", "LC_")) for name in env
            )
            if argv[0] != OPENFLOWS or not is_plain or len(request) > _MOST_BYTES:
                return super()._execute_child(argv, *usual)
            with _adopting():
                socket.send_fds(line, [request], [pipes[0], pipes[3], pipes[5]])
                # The fork gives its id, and the server a dot once the fork is an orphan.
                self.pid, self._child_created = int(max(line.recv(20), line.recv(20))), True
            return self._close_pipe_fds(*pipes)

    with far_end:
        argv = [sys.executable, "-P", __file__]
        server = subprocess.Popen(argv, stdin=far_end, env={"LANG": _LANG}, cwd="/")
    with server, line:
        yield Warm


@contextmanager
def _adopting():
    """Meanwhile, an orphan among this process's descendants becomes its child."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, 0)


def _load():
    """All that every command and every job would work out for itself, to the same result."""
    from harness.contracts.contract import parse_contract
    from harness.hosts.factory import load_adapters
    from harness.prompts.snapshot import is_template, shipped_prompts
    from harness.prompts.templates import PromptEnvironment
    from nexus.app import COMMANDS
    from nexus.cli.main import build_cli
    from nexus.daemon.worker import build_validators

    build_cli(COMMANDS)  # which imports every command
    for module in _LOADED_LATE:
        importlib.import_module(module)
    load_adapters()
    importlib.import_module("tests.catalog")
    build_validators()
    with suppress(InputError):
        parse_contract(b"# Goal")  # for its patterns

    compile_each_template_once()
    shipped = shipped_prompts()
    for path in filter(is_template, shipped.files):
        PromptEnvironment().compile(shipped.text(path), path, path)  # as a prompt does
        PromptEnvironment().compile(shipped.text(path))  # as lint does


def compile_each_template_once():
    """Every `Language` gives the same code for the same text, and that is most of lint's time."""
    from harness.prompts.templates import PromptEnvironment

    compiled = cache(partial(PromptEnvironment.compile, PromptEnvironment()))
    PromptEnvironment.compile = lambda _, *text: compiled(*text)


def _serve():
    _load()
    gc.freeze()
    line = socket.socket(fileno=os.dup(0))
    while (message := socket.recv_fds(line, _MOST_BYTES, 3))[0]:
        request, streams = message[:2]
        if not (between := os.fork()):
            if not os.fork():
                os.setsid()
                line.send(b"%d" % os.getpid())
                line.close()
                _become(*json.loads(request), streams)
            os._exit(0)
        for stream in streams:
            os.close(stream)
        os.waitpid(between, 0)
        line.send(b".")


def _become(argv, cwd, env, streams):
    from nexus.app import main

    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w", errors="surrogateescape")
        sys.stderr, sys.argv = os.fdopen(2, "w", 1, errors="backslashreplace"), argv
        os.chdir(cwd)
        os.environ.update(env)
        time.tzset()
        main()
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


if __name__ == "__main__":
    _serve()
