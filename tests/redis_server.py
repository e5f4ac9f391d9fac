"""A Redis or Valkey of a test's own, with the settings that OpenFlows ships."""

import subprocess
from pathlib import Path

import redis

from harness.store.embedded import OPTIONS
from tests.programs import program, require
from tests.world import wait_until

BRANDS = ["redis", "valkey"]
PASSWORD = "a-planted-password"
_VALKEY = Path(__file__).parents[1] / ".tools/valkey/bin/valkey-server"


def server_program(brand):
    if brand == "redis":
        return program("redis-server")
    return require(_VALKEY.exists() and str(_VALKEY), "Valkey, from `make tools` with micromamba")


def certificate(folder, address):
    """The paths of a certificate that is its own authority, and of its key."""
    cert, key = folder / "tls.crt", folder / "tls.key"
    words = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=redis -addext"
    command = [program("openssl"), *words.split(), f"subjectAltName=IP:{address}"]
    subprocess.run([*command, "-keyout", key, "-out", cert], check=True, capture_output=True)
    return cert, key


class RedisServer:
    """Its folder's path must be short enough for a socket."""

    def __init__(self, folder, brand="redis", prefix=(), lacks=(), **options):
        self.folder, self._process = Path(folder), None
        named = {name.replace("_", "-"): str(value) for name, value in options.items()}
        settings = OPTIONS | {"requirepass": PASSWORD} | named
        words = [word for name, value in settings.items() for word in (f"--{name}", value)]
        words += [word for command in lacks for word in ("--rename-command", command, "gone")]
        self._command = [*prefix, server_program(brand), *words]
        self.url = f"unix://:{PASSWORD}@{self.folder}/redis.sock"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        if not self.is_up:
            with (self.folder / "redis.log").open("ab") as log:
                self._process = subprocess.Popen(
                    self._command, cwd=self.folder, env={}, stdout=log, stderr=log
                )
            wait_until(self._answers, f"Redis in {self.folder}", 20)

    @property
    def is_up(self):
        return self._process is not None and self._process.poll() is None

    def _answers(self):
        assert self.is_up, (self.folder / "redis.log").read_text()
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.client.close()
        self.kill()
