"""The part of Coder's REST API that starts and deletes workspaces."""

import time
from collections.abc import Container, Mapping
from typing import Any

import httpx

from harness.base.errors import NeedsOperatorError, PlatformError, UnavailableError
from harness.base.http import create_client
from harness.base.text import one_line
from harness.sandbox.protocol import Watch

START_SECONDS = 900
_POLL_SECONDS = 0.5
_ACTIVE = ("pending", "starting", "stopping")
# If this host is gone for good, nobody deletes the workspace. Coder then at least stops it.
_AUTOSTOP_MS = 12 * 3600 * 1000
# Without `--lifetime`, a token lasts a week.
_NEW_TOKEN = "`coder tokens create --lifetime 8760h`"


class CoderServerClient:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.url = environ.get("CODER_URL", "").strip().rstrip("/")
        token = environ.get("CODER_SESSION_TOKEN", "").strip()
        if not (self.url.startswith(("http://", "https://")) and token and token.isascii()):
            raise NeedsOperatorError(
                "The `coder` provider needs CODER_URL, as in https://coder.example.com, and "
                f"CODER_SESSION_TOKEN, which {_NEW_TOKEN} makes."
            )
        self._auth = {"Coder-Session-Token": token}

    def find_template(self, name: str) -> str | None:
        return next((t["id"] for t in self._call("GET", "templates") if t["name"] == name), None)

    def create(self, name: str, template: str) -> None:
        body = {"name": name, "template_id": template, "ttl_ms": _AUTOSTOP_MS}
        self._call("POST", "users/me/workspaces", body)

    def await_agent(self, name: str, watch: Watch) -> None:
        """Wait until the agent is ready. A `running` build has only created the machine."""
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            workspace = self._find(name)
            if workspace is None:
                raise PlatformError("The Coder workspace was deleted while it started.")
            build = workspace["latest_build"]
            if build["status"] not in ("pending", "starting", "running"):
                why = one_line(build["job"].get("error") or f"it is {build['status']}", 400)
                raise PlatformError(f"Coder did not start the workspace: {why}")
            if build["status"] == "running" and _is_ready(build):
                return
            watch()
            time.sleep(_POLL_SECONDS)
        raise PlatformError(
            f"Coder's workspace was not ready in {START_SECONDS // 60} minutes. If its agent never "
            "connected, see that it can reach the server."
        )

    def delete(self, name: str, wait_seconds: float = 0) -> bool:
        """Start deleting the workspace, and return whether it is gone. It is safe to repeat."""
        deadline = time.monotonic() + wait_seconds
        while workspace := self._find(name):
            build = workspace["latest_build"]
            if build["status"] not in (*_ACTIVE, "canceling", "deleting"):
                self._call("POST", f"workspaces/{workspace['id']}/builds", {"transition": "delete"})
                return False
            if build["transition"] == "delete":
                return False
            if build["status"] in _ACTIVE:
                # The template may forbid it, or the build may have just ended.
                self._call("PATCH", f"workspacebuilds/{build['id']}/cancel", allow=(400, 403, 412))
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def _find(self, name: str) -> Any:
        found = self._call("GET", f"users/me/workspace/{name}", allow=(404, 410))
        return found if found and found["latest_build"]["status"] != "deleted" else None

    def _call(self, method: str, path: str, body: object = None, allow: Container[int] = ()) -> Any:
        """Return the reply's JSON, or None for one of the error statuses in `allow`."""
        url = self.url
        try:
            with create_client(url, timeout=15, verify=httpx.create_ssl_context()) as client:
                reply = client.request(
                    method, f"{url}/api/v2/{path}", json=body, headers=self._auth
                )
            if reply.status_code in (429, 502, 503, 504):
                raise UnavailableError(f"Coder answers with status {reply.status_code}.")
            if reply.status_code in allow:
                return None
            data = reply.json()
        except httpx.LocalProtocolError:
            message = "CODER_SESSION_TOKEN holds a character that no header can carry."
            raise NeedsOperatorError(message) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise PlatformError(f"Cannot reach Coder at {url}: {one_line(str(error))}") from error
        except ValueError as error:
            raise PlatformError(f"{url} does not answer as Coder does. Check CODER_URL.") from error
        if reply.is_success:
            return data
        fields = (f"{row['field']}: {row['detail']}" for row in data.get("validations") or ())
        why = one_line(" ".join([data.get("message", ""), data.get("detail", ""), *fields]), 400)
        if reply.status_code == 401:
            raise NeedsOperatorError(
                f"Coder refuses CODER_SESSION_TOKEN: {why} Make a new one with {_NEW_TOKEN}, and "
                "restart the workers with it."
            )
        kind = PlatformError if reply.is_server_error else NeedsOperatorError
        raise kind(f"Coder refuses: {why}")


def _is_ready(build: Any) -> bool:
    agents = [agent for resource in build["resources"] for agent in resource.get("agents") or ()]
    if len(agents) != 1:
        raise NeedsOperatorError(f"The Coder template must have one agent, and has {len(agents)}.")
    [agent] = agents
    # Its status is `timeout` after two minutes, and it may connect all the same.
    if agent["lifecycle_state"] not in ("created", "starting", "ready"):
        raise PlatformError(f"The Coder workspace's agent reports `{agent['lifecycle_state']}`.")
    return bool(agent["status"] == "connected" and agent["lifecycle_state"] == "ready")
