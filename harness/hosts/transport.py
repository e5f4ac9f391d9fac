"""git over HTTP, between a mirror and a server. The credential is in no file and no argument."""

import base64
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from harness.errors import Obstacle, Outage
from harness.git import GitError, configured
from harness.hosts.api import HostApi
from harness.text import one_line
from harness.workspaces.mirror import Mirror

_NETWORK = ("https_proxy", "http_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY")
_NO_LOGIN = re.compile(r"could not read Username|Authentication failed|error: 40[13]")
_REFUSED = re.compile(r"not found|error: 30\d|rejected|not our ref|certificate")
_SERVERS_OWN_FAILURE = re.compile(r"commit_refs|\(failure\)|Internal Server Error")

Value = TypeVar("Value")


def is_a_refusal(said: str) -> bool:
    """As opposed to an outage, in which GitHub also says `rejected`."""
    words = re.sub(r"https?://\S+", "", said)  # a repository may have any name
    return bool(_REFUSED.search(words)) and not _SERVERS_OWN_FAILURE.search(words)


class Transport:
    def __init__(self, mirror: Mirror, api: HostApi, url: str, environ: Mapping[str, str]) -> None:
        self._mirror, self._api, self._url, self._environ = mirror, api, url, environ

    def tip(self, ref: str) -> str:
        """Empty if there is no such ref."""
        listed = self._call(lambda env: self._mirror.git("ls-remote", self._url, ref, env=env))
        rows = (row.split("\t") for row in listed.splitlines())
        return next((commit for commit, name in rows if name == ref), "")

    def fetch(self, commit: str) -> None:
        self._call(lambda env: self._mirror.fetch(commit, source=self._url, env=env))

    def push(self, ref: str, commit: str, over: str) -> bool:
        """With no commit, delete it. False if it is no longer at `over`."""
        words = ("--quiet", "--no-signed", "--no-follow-tags", f"--force-with-lease={ref}:{over}")

        def send(env: Mapping[str, str]) -> bool:
            try:
                self._mirror.git("push", *words, self._url, f"{commit}:{ref}", env=env)
            except GitError as error:
                if re.search("stale info|cannot lock ref", error.said):
                    return False
                raise
            return True

        return self._call(send)

    def _call(self, action: Callable[[Mapping[str, str]], Value], renew: bool = False) -> Value:
        try:
            return action(self._environment(renew))
        except GitError as error:
            said = one_line(error.said, 600)
            if not _NO_LOGIN.search(said):
                kind = Obstacle if is_a_refusal(said) else Outage
                raise kind(f"git could not use {self._url}: {said}") from error
            if renew:
                raise Obstacle(
                    f"{self._url} refused git's login. Check that the token is set, still valid, "
                    f"and may read and write the repository. git said: {said}"
                ) from error
        return self._call(action, renew=True)

    def _environment(self, renew: bool) -> dict[str, str]:
        settings = {
            "credential.helper": "",  # the user's own logins are not the platform's
            "http.followRedirects": "false",  # the header would go along
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
        }
        user, password = self._api.git_login(renew=renew)
        if password:
            login = base64.b64encode(f"{user}:{password}".encode()).decode()
            settings[f"http.{self._url}.extraHeader"] = f"Authorization: Basic {login}"
        if authorities := self._environ.get("SSL_CERT_FILE"):
            settings["http.sslCAInfo"] = authorities
        network = {name: self._environ[name] for name in _NETWORK if name in self._environ}
        return network | configured(settings)
