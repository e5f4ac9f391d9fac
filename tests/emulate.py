"""Vercel's `emulate`, on loopback."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.programs import require
from tests.server_process import is_listening
from tests.world import wait_until

FOLDER = Path(__file__).parents[1] / ".tools/emulate"


@contextmanager
def emulating(folder, options):
    """Yields its URL, which `{url}` stands for in `options`."""
    require((FOLDER / ".installed").exists(), "Vercel's emulate, from `make tools`")
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [FOLDER / "node/bin/node", FOLDER / "node_modules/emulate/dist/index.js", "start"]
    command += f"--host 127.0.0.1 -p {port} {options.format(url=url)}".split()
    environ = {"HOME": str(folder), "DO_NOT_TRACK": "1"}

    def listens():
        assert process.poll() is None, "emulate has exited"
        return is_listening(port)

    with subprocess.Popen(command, cwd=folder, env=environ, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(listens, "emulate's port")
            yield url
        finally:
            process.kill()
