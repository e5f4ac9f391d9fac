"""Run another's server for a test, with a cleared environment."""

import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.programs import program
from tests.world import wait_until


@contextmanager
def running_server(name, argv, folder, is_up, ending, settings):
    argv = [program("setpriv"), f"--pdeathsig={ending.name}", *argv]
    environ = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder), **settings}
    path = folder / f"{name}.log"
    with (
        path.open("wb") as log,
        subprocess.Popen(argv, env=environ, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or is_up(), name, 240)
            assert process.poll() is None, path.read_text()
            yield
        finally:
            process.send_signal(ending)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_serving(url):
    """A question for `running_server` to ask."""

    def ask():
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False, timeout=60).is_success

    return ask
