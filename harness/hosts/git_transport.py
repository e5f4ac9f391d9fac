"""git over HTTP, between a mirror and a server. The credential is in no file and no argument."""

import base64
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.text import one_line
from harness.git.command import Git, GitError, config_as_env
from harness.git.mirror import GitMirror
from harness.hosts.api import HostApi, HostRedirectError, WorkflowPushRefusedError
from harness.hosts.provenance import Refs, parse_refs

_PROXY_VARIABLES = re.compile("(https?|all|no)_proxy|(HTTPS|ALL|NO)_PROXY")
_NO_LOGIN = re.compile(r"could not read Username|Authentication failed|error: 40[13]")
_REDIRECT = re.compile(r"error: 30\d")
_REFUSED = re.compile(
    r"not found|error: 30\d|rejected|not our ref|unadvertised object|support shallow|certificate"
)
_NO_WORKFLOW_PERMISSION = re.compile(r"refusing to allow .* update workflow (`[^`]*`)")
_SERVER_FAILURE = re.compile(r"commit_refs|\(failure\)|Internal Server Error")

Value = TypeVar("Value")


def is_refusal(stderr: str) -> bool:
    """Tell a refusal from an outage, during which GitHub also says `rejected`."""
    args = re.sub(r"https?://\S+", "", stderr)  # a repository may have any name
    return bool(_REFUSED.search(args)) and not _SERVER_FAILURE.search(args)


class GitTransport:
    def __init__(self, api: HostApi | None, url: str, environ: Mapping[str, str]) -> None:
        """With no `api`, no login is sent."""
        self._api, self.url, self._environ = api, url, environ

    def list_refs(self) -> Refs:
        """List the server's branches and tags."""
        git = Git(Path("/"), isolated=True)  # outside any repository, so for any object format
        args = ("ls-remote", "--heads", "--tags", self.url)
        return parse_refs(self._call(lambda env: git(*args, env=env)))

    def fetch(self, mirror: GitMirror, commit: str, depth: int = 0) -> None:
        self._call(lambda env: mirror.fetch(commit, source=self.url, env=env, depth=depth))

    def sync_tags(self, mirror: GitMirror, refs: Refs) -> list[str]:
        return self._call(lambda env: mirror.sync_tags(refs, env))

    def push(self, mirror: GitMirror, ref: str, commit: str, over: str) -> bool:
        """Push `commit`, or delete `ref` if that is empty. False if `ref` is not at `over`."""
        args = ("--quiet", "--no-signed", "--no-follow-tags", f"--force-with-lease={ref}:{over}")

        def send(env: Mapping[str, str]) -> bool:
            try:
                mirror.git("push", *args, self.url, f"{commit}:{ref}", env=env)
            except GitError as error:
                if re.search("stale info|cannot lock ref", error.said):
                    return False
                if refused := _NO_WORKFLOW_PERMISSION.search(error.said):
                    raise WorkflowPushRefusedError(
                        f"GitHub refuses the push, since {one_line(refused[1], 200)} is on no "
                        "branch there as it is here, and the login may not push workflows. Give "
                        "it that permission, or press `Sync fork` if a fork is behind. Then retry.",
                        public=True,
                    ) from error
                raise
            return True

        return self._call(send)

    def _call(self, action: Callable[[Mapping[str, str]], Value], renew: bool = False) -> Value:
        try:
            return action(self._build_env(renew))
        except GitError as error:
            stderr = one_line(error.said, 600)
            if _REDIRECT.search(stderr):
                raise HostRedirectError(f"git could not use {self.url}: {stderr}") from error
            if not _NO_LOGIN.search(stderr):
                kind = NeedsOperatorError if is_refusal(stderr) else UnavailableError
                raise kind(f"git could not use {self.url}: {stderr}") from error
            if not self._api:
                message = f"{self.url} needs a login, and the token is only for the code host."
                raise NeedsOperatorError(message) from error
            if renew:
                raise NeedsOperatorError(
                    f"{self.url} refused git's login. Check that the token is set, still valid, "
                    f"and may read and write the repository. git said: {stderr}"
                ) from error
        return self._call(action, renew=True)

    def _build_env(self, renew: bool) -> dict[str, str]:
        settings = {
            "http.followRedirects": "false",  # the header would go along
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
        }
        user, password = self._api.get_git_login(renew=renew) if self._api else ("", "")
        if password:
            login = base64.b64encode(f"{user}:{password}".encode()).decode()
            settings[f"http.{self.url}.extraHeader"] = f"Authorization: Basic {login}"
        if authorities := self._environ.get("SSL_CERT_FILE"):
            settings["http.sslCAInfo"] = authorities
        network = {k: v for k, v in self._environ.items() if _PROXY_VARIABLES.fullmatch(k)}
        return network | config_as_env(settings)
