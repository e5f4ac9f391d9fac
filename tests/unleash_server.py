"""A real Unleash of the tests' own, with its PostgreSQL, on loopback, and what an SDK sees."""

import os
import pwd
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from UnleashClient import UnleashClient

from tests.programs import program, require
from tests.server_process import free_port, running_server

SERVER = Path(__file__).parent.parent / ".tools/unleash/node_modules/unleash-server/dist/server.js"
ADMIN_TOKEN = "*:*.admin-only-for-tests"
BACKEND_TOKEN = "default:production.backend-only-for-tests"
FRONTEND_TOKEN = "default:production.frontend-only-for-tests"
_SETTINGS = {
    "HTTP_HOST": "127.0.0.1",
    "NODE_ENV": "production",
    "LOG_LEVEL": "error",
    "CHECK_VERSION": "false",
    "SEND_TELEMETRY": "false",
    "DATABASE_SSL": "false",
    "CLIENT_FEATURE_CACHING_ENABLED": "false",  # so that an SDK sees each change at once
    "INIT_ADMIN_API_TOKENS": ADMIN_TOKEN,
    "INIT_BACKEND_API_TOKENS": BACKEND_TOKEN,
    "INIT_FRONTEND_API_TOKENS": FRONTEND_TOKEN,
}


@contextmanager
def unleash_server():
    require(SERVER.exists(), "the Unleash that `make tools` installs")
    node = program("node")
    # In /tmp, since PostgreSQL's user may be unable to enter the checkout, or TMPDIR.
    with tempfile.TemporaryDirectory(prefix="unleash-", dir="/tmp") as made, ExitStack() as stack:
        folder = Path(made)
        database = stack.enter_context(_postgresql(folder))
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        web = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

        def is_up():
            with suppress(httpx.TransportError):
                return web.get("health").is_success

        settings = _SETTINGS | {"DATABASE_URL": database, "HTTP_PORT": str(port)}
        with running_server("Unleash", [node, SERVER], folder, is_up, signal.SIGKILL, settings):
            yield UnleashServer(url, web)


@contextmanager
def _postgresql(folder):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = require(found, "the package `postgresql`")[-1].parent
    as_user = []
    if os.geteuid() == 0:  # which PostgreSQL refuses to be
        user = pwd.getpwnam("nobody")
        as_user = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        os.chown(folder, user.pw_uid, user.pw_gid)
    data, port = folder / "data", free_port()
    options = ["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8"]
    initdb = [program("setpriv"), *as_user, programs / "initdb", *options, data]
    done = subprocess.run(initdb, env={}, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    def is_up():
        ask = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]
        return subprocess.run(ask, env={}).returncode == 0

    argv = [*as_user, programs / "postgres", "-D", data, "-F", "-h", "127.0.0.1", "-p", str(port)]
    # On SIGQUIT it ends its children and frees its shared memory, which SIGKILL would leave.
    with running_server("PostgreSQL", [*argv, "-k", ""], folder, is_up, signal.SIGQUIT, {}):
        yield f"postgres://postgres@127.0.0.1:{port}/postgres"


@contextmanager
def sdk(api, token):
    """Unleash's Python SDK, once it has fetched the flags. It takes a failure to mean all off."""
    with tempfile.TemporaryDirectory(prefix="unleash-sdk-") as cache:
        client = UnleashClient(
            api,
            "shop",
            instance_id=uuid.uuid4().hex,
            custom_headers={"Authorization": token},
            custom_options={"proxies": {"http": "", "all": ""}},
            cache_directory=cache,
        )
        try:
            client.initialize_client()
            yield client
        finally:
            client.destroy()


class UnleashServer:
    def __init__(self, url, web):
        self.url, self._web = url, web
        self.environ = {
            "UNLEASH_URL": url,
            "UNLEASH_ADMIN_TOKEN": ADMIN_TOKEN,
            "UNLEASH_PROJECT": "default",
            "UNLEASH_ENVIRONMENT": "production",
        }

    def call(self, method, path, /, token=ADMIN_TOKEN, **body):
        """What a person does in Unleash. The path is under /api."""
        headers = {"Authorization": token}
        reply = self._web.request(method, f"api/{path}", json=body or None, headers=headers)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if "json" in reply.headers.get("content-type", "") else None

    def sees(self, flag):
        """Is it on, for a product in production?"""
        self.call("GET", "client/features", token=BACKEND_TOKEN)  # or "off" might mean "away"
        with sdk(f"{self.url}/api", BACKEND_TOKEN) as client:
            return client.is_enabled(flag)
