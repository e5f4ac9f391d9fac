"""`deploy/`, each file by its own tool. Grafana alone is never started."""

import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.docker_daemon import PROMETHEUS_IMAGE, ROOT, SERVICES, private_daemon
from tests.programs import program, require
from tests.world import OPENFLOWS, wait_until

COMPOSE = ROOT / ".tools/compose/bin/docker-compose"
PASSWORDS = ["REDIS_PASSWORD", "GRAFANA_PASSWORD", "GRAFANA_SECRET_KEY"]
FETCH = """import sys, urllib.request as web
url, token, body = sys.argv[1:]
headers = {"Authorization": "Bearer " + token, "Content-Type": "application/json"}
print(web.urlopen(web.Request(url, body.encode() or None, headers)).read().decode())
"""


class Deployment:
    """A copy of `deploy/`, with the three files that its manual asks for."""

    def __init__(self, folder):
        require(COMPOSE.exists(), "Docker Compose, from `make tools` with micromamba")
        own = shutil.ignore_patterns("*.env", "registry.json", "*.override.yaml")
        self.folder = Path(shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=own))
        self.env = {"PATH": os.defpath, "HOME": str(folder), "DOCKER_HOST": "unix:///nowhere"}
        self.passwords = {name: secrets.token_hex(16) for name in PASSWORDS}
        self.write(".env", "".join(f"{name}={value}\n" for name, value in self.passwords.items()))
        self.write("openflows.env", "")
        self.write("registry.json", "{}")

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def attempt(self, *words):
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True}
        return subprocess.run([COMPOSE, *words], input="", **options)

    def with_a_file(self, path, stream, *words):
        with path.open("rb" if stream == "stdin" else "wb") as file:
            streams = {"stdin": subprocess.DEVNULL, stream: file}
            subprocess.run([COMPOSE, *words], cwd=self.folder, env=self.env, check=True, **streams)

    def __call__(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stdout + done.stderr + self.attempt("logs").stdout
        return done.stdout


def test_compose_has_no_default_secret_and_publishes_only_on_loopback(tmp_path):
    compose = Deployment(tmp_path)
    services = json.loads(compose("config", "--format=json"))["services"]

    ports = {
        name: [p["host_ip"] for p in s["ports"]] for name, s in services.items() if "ports" in s
    }
    assert ports == {"nexus": ["127.0.0.1"], "grafana": ["127.0.0.1"]}
    assert not any(
        service.get("privileged") or service.get("cap_add") for service in services.values()
    )
    for missing in PASSWORDS:
        compose.write(".env", "".join(f"{name}=x\n" for name in PASSWORDS if name != missing))
        assert f"{missing} is missing a value: put it in .env" in compose.attempt("config").stderr


@pytest.mark.live
def test_the_containers_merge_a_ticket_and_a_backup_brings_it_back(tmp_path, world):
    compose = Deployment(tmp_path)
    world.play("weeks")
    forge = {"runtime": "command", "command": ["bash", "/plays/actor.sh"]}
    agents = {"forge": forge, "sentinel": {"runtime": "none"}}
    compose.write(
        "registry.json", json.dumps({"agents": agents, "workspace": {"mounts": ["/plays"]}})
    )
    subprocess.run(["chown", "-R", "10001", world.repo.path], check=True)
    mounts = [f"{world.plays}:/plays:ro", f"{world.repo.path}:/repo"]
    override = {"worker": {"volumes": mounts}, "prometheus": {"image": PROMETHEUS_IMAGE}}
    compose.write("compose.override.yaml", json.dumps({"services": override}))

    def openflows(service, *words):
        return json.loads(compose("exec", "-T", service, "openflows", *words, "--json"))

    def fetch(url, token="", body=""):
        return json.loads(compose("exec", "-T", "nexus", "python3", "-c", FETCH, url, token, body))

    def ticket():
        return fetch("http://localhost:8040/api/v1/tickets/T-1", token)

    with private_daemon(SERVICES, bridges=True) as daemon:
        compose.env |= daemon.environ
        try:
            demo = json.loads(compose("run", "--rm", "-T", "worker", "demo", "--json"))
            assert demo["tickets"][0]["state"] == "merged"
            compose("up", "--detach", "--no-build", "--wait", "nexus", "worker", "prometheus")
            assert compose.attempt("exec", "-T", "nexus", "openflows", "demo").returncode == 4

            token = openflows("nexus", "token", "add", "maintainer")["token"]
            openflows("worker", "submit", "--repo=/repo", "--task=weeks")
            wait_until(lambda: ticket()["state"] == "approved", "the review")
            order = json.dumps({"version": ticket()["version"]})
            fetch("http://localhost:8040/api/v1/tickets/T-1/approve", token, order)
            merged = "http://prometheus:9090/api/v1/query?query=openflows_ticket_rounds_count==1"
            wait_until(lambda: fetch(merged)["data"]["result"], "a scrape after the merge")
            assert (world.repo.path / "weeks.py").exists()

            no_password = ("exec", "-T", "worker", "redis-cli", "-h", "redis", "ping")
            assert "NOAUTH" in compose.attempt(*no_password).stdout
            published = ["nsenter", f"--net=/proc/{daemon.pid}/ns/net", program("ss"), "-Hltn"]
            assert "127.0.0.1:8040" in subprocess.check_output(published, text=True)
            assert compose.passwords["REDIS_PASSWORD"] not in compose("logs") + compose("top")

            compose("kill", "redis")
            compose("down", "--timeout=1")
            tar = ("run", "--rm", "-T", "--entrypoint=tar", "redis")
            compose.with_a_file(tmp_path / "redis.tar", "stdout", *tar, "-c", ".")
            compose("down", "--volumes")
            compose.with_a_file(tmp_path / "redis.tar", "stdin", *tar, "-x")
            compose("up", "--detach", "--no-build", "--wait", "nexus")
            assert ticket()["state"] == "merged"
            doctor = compose.attempt("exec", "-T", "nexus", "openflows", "doctor", "--json")
            [store] = [c for c in json.loads(doctor.stdout)["checks"] if c["name"] == "store"]
            assert (store["ok"], store["warning"]) == (True, False)
        finally:
            compose.attempt("down", "--volumes", "--timeout=1")


@pytest.mark.parametrize("unit", ["openflows.service", "openflows-worker.service"])
def test_systemd_accepts_each_unit(tmp_path, unit):
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/openflows").symlink_to(OPENFLOWS)
    argv = [program("systemd-analyze"), "--user", "verify", ROOT / "deploy/systemd" / unit]
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    done = subprocess.run(argv, env=env, capture_output=True, text=True)

    assert (done.returncode, unit in done.stderr) == (0, False), done.stderr
