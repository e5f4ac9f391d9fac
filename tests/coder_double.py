"""Stands in for a Coder server and its CLI, after Coder's source and API reference.

Builds and agents move one stage on each time that they are looked at. A workspace is a real
container, with the privileges that the shipped template gives, and a real SSH server.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.shipped import TEMPLATES
from tests.docker_daemon import CODER_IMAGE
from tests.programs import program

TOKEN, AGENT_TOKEN = "dummy-session-token", "dummy-agent-token"
ACTIVE = ("pending", "starting", "canceling", "deleting")
CLI = """#!/bin/sh
[ "$CODER_URL $CODER_SESSION_TOKEN" = "{url} {token}" ] || {{ echo 'Not logged in.' >&2; exit 1; }}
[ "$1 $2 $#" = "ssh --stdio 3" ] || {{ echo "Unknown command: $*" >&2; exit 1; }}
exec {docker} --host {daemon} exec --interactive "$3" \\
    /usr/sbin/sshd -i -o SetEnv=CODER_AGENT_TOKEN={agent_token}
"""


def from_the_template(name):
    return json.loads(
        re.search(rf"{name} *= (\[.*\])", (TEMPLATES / "coder/main.tf").read_text())[1]
    )


class CoderDouble:
    def __init__(self, daemon):
        self._docker, self._lock = daemon.client, threading.Lock()
        self.templates = {str(uuid.uuid4()): f"openflows-{role}" for role in ("forge", "sentinel")}
        self.workspaces, self.environ, self._mounts = [], {}, []
        self.privileges = {
            "cap_add": from_the_template("add"),
            "security_opt": from_the_template("security_opts"),
        }
        # What a test can make go wrong.
        self.start_error = self.delete_error = self.required_parameter = ""
        self.agent_ends_as = ("connected", "ready")
        self.stuck = self.loses_replies = False
        self.status = None

    def share(self, mounts):
        """As if the template had put these on the machine."""
        self._mounts = [str(mount) for mount in mounts]

    def running(self):
        """Those that nobody has asked it to delete, or that it failed to."""
        statuses = {w["name"]: w["latest_build"]["status"] for w in self.workspaces}
        return {name for name, status in statuses.items() if status not in ("deleting", "deleted")}

    def unplug(self, name):
        for container in self._docker.containers.list(all=True, filters={"name": name}):
            container.remove(force=True)

    def answer(self, method, path, token, body):
        if self.status:
            return self.status, {"message": "Try again."}
        if token != TOKEN:
            return 401, {"message": "You are signed out or your session has expired."}
        routes = {
            "GET templates": self._list_templates,
            "POST users/me/workspaces": lambda: self._create(**body),
            "GET users/me/workspace/([^/]+)": self._look,
            "POST workspaces/([^/]+)/builds": lambda id: self._transition(id, **body),
            "PATCH workspacebuilds/([^/]+)/cancel": self._cancel,
        }
        for pattern, handler in routes.items():
            if found := re.fullmatch(pattern.replace(" ", " /api/v2/"), f"{method} {path}"):
                with self._lock:
                    return handler(*found.groups())
        return 404, {"message": "Route not found."}

    def _list_templates(self):
        return 200, [{"id": id, "name": name} for id, name in self.templates.items()]

    def _create(self, name, template_id, ttl_ms=None):
        well_named = len(name) <= 32 and re.fullmatch("[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*", name)
        if not well_named or template_id not in self.templates or (ttl_ms or 60_000) < 60_000:
            return 400, {"message": "Validation failed."}
        if self.required_parameter:
            missing = {
                "field": self.required_parameter,
                "detail": "Required parameter not provided",
            }
            return 400, {"message": "Unable to validate parameters", "validations": [missing]}
        if self._live(name):
            return 409, {"message": f'Workspace "{name}" already exists.'}
        workspace = {"id": str(uuid.uuid4()), "name": name, "latest_build": _build("start")}
        self.workspaces.append(workspace | {"template_name": self.templates[template_id]})
        return (None, None) if self.loses_replies else (201, self.workspaces[-1])

    def _look(self, name):
        if workspace := self._live(name):
            self._advance(name, workspace["latest_build"])
        return (200, workspace) if self._live(name) else (404, {"message": "Resource not found."})

    def _transition(self, id, transition):
        [workspace] = (w for w in self.workspaces if w["id"] == id)
        if workspace["latest_build"]["status"] in ACTIVE:
            return 409, {"message": "A workspace build is already active."}
        workspace["latest_build"] = _build(transition) | {"status": "deleting"}
        return 201, workspace["latest_build"]

    def _cancel(self, id):
        [build] = (w["latest_build"] for w in self.workspaces if w["latest_build"]["id"] == id)
        if build["status"] not in ("pending", "starting"):
            return 400, {"message": "Job has already completed!"}
        build["status"] = "canceling"
        return 200, {"message": "Job has been marked as canceled..."}

    def _live(self, name):
        named = (w for w in self.workspaces if w["name"] == name)
        return next((w for w in named if w["latest_build"]["status"] != "deleted"), None)

    def _advance(self, name, build):
        status = build["status"]
        error = {"pending": self.start_error, "deleting": self.delete_error}.get(status)
        if error:
            build.update(status="failed", job={"error": error})
        elif status == "pending" and not self.stuck:
            agent = {"status": "connecting", "lifecycle_state": "created"}
            build.update(status="running", resources=[{"name": "volume"}, {"agents": [agent]}])
        elif status == "running" and build["resources"][1]["agents"][0]["status"] == "connecting":
            self._start(name)
            agent = dict(zip(("status", "lifecycle_state"), self.agent_ends_as, strict=True))
            build["resources"][1]["agents"] = [agent]
        elif status == "canceling":
            build["status"] = "canceled"
        elif status == "deleting":
            self.unplug(name)
            build["status"] = "deleted"

    def _start(self, name):
        self._docker.containers.run(
            CODER_IMAGE,
            ["sleep", "infinity"],
            name=name,
            detach=True,
            init=True,
            network_mode="none",
            environment={"CODER_AGENT_TOKEN": AGENT_TOKEN},
            volumes={mount: {"bind": mount, "mode": "ro"} for mount in self._mounts},
            **self.privileges,
        )


def _build(transition):
    return {
        "id": str(uuid.uuid4()),
        "transition": transition,
        "status": "pending",
        "job": {},
        "resources": [],
    }


@contextmanager
def coder_double(daemon, folder):
    program("ssh")
    double = CoderDouble(daemon)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            token, body = self.headers["coder-session-token"], json.loads(sent or "null")
            status, reply = double.answer(self.command, self.path, token, body)
            if status:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        names = {"url": url, "token": TOKEN, "agent_token": AGENT_TOKEN, "daemon": daemon.address}
        folder.mkdir()
        (folder / "coder").write_text(CLI.format(docker=program("docker"), **names))
        (folder / "coder").chmod(0o755)
        path = f"{folder}:/usr/bin:/bin"
        double.environ = {"CODER_URL": url, "CODER_SESSION_TOKEN": TOKEN, "PATH": path}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield double
        finally:
            server.shutdown()
            for workspace in double.workspaces:
                double.unplug(workspace["name"])
