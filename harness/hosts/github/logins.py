"""The sources of a GitHub token: an App, a command, a variable, or none."""

import re
import shlex
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from github.Auth import AppAuth

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.hosts.address import GITHUB_LOGINS
from harness.hosts.api import NotFoundOnHostError
from harness.hosts.github.replies import Json, check_status
from harness.hosts.github.transport import GitHubTransport

COMMAND_SECONDS = 30
_RENEW_EARLY_SECONDS = 600  # a token that git is handed must outlast a long clone
_TOKEN = re.compile(r"[!-~]+")
_LOGIN_URL = re.compile(r"(?m)^https?://[\w.:-]+/external-auth/[\w-]+")


class GitHubLogin(ABC):
    advice: str  # what to do about a refusal

    @abstractmethod
    def get_token(self) -> str: ...

    def forget(self) -> bool:
        """Drop the cached token. Returns whether a new one can be fetched."""
        return False


def choose_login(transport: GitHubTransport, repo: str, environ: Mapping[str, str]) -> GitHubLogin:
    name = next((name for name in GITHUB_LOGINS if environ.get(name, "").strip()), "")
    if name == "GITHUB_APP_ID":
        return GitHubAppLogin(transport, repo, environ)
    if name == "GITHUB_TOKEN_COMMAND":
        return TokenCommandLogin(environ)
    return TokenLogin(name, environ[name].strip()) if name else AnonymousLogin()


class AnonymousLogin(GitHubLogin):
    advice = (
        "Set GITHUB_TOKEN, or GITHUB_TOKEN_COMMAND, or GITHUB_APP_ID and "
        "GITHUB_APP_PRIVATE_KEY_FILE."
    )

    def get_token(self) -> str:
        return ""


class TokenLogin(GitHubLogin):
    def __init__(self, name: str, token: str) -> None:
        self._name, self._token = name, token
        self.advice = f"Check that the token in {name} is still valid, and what it may do."

    def get_token(self) -> str:
        if not _TOKEN.fullmatch(self._token):
            raise NeedsOperatorError(f"{self._name} must hold a token and nothing else.")
        return self._token


class TokenCommandLogin(GitHubLogin):
    advice = "Check that the token from GITHUB_TOKEN_COMMAND is still valid, and what it may do."

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ, self._token = environ, ""

    def get_token(self) -> str:
        self._token = self._token or self._run()
        return self._token

    def forget(self) -> bool:
        self._token = ""
        return True

    def _run(self) -> str:
        """Run the command. No error quotes its arguments or output, which may hold a secret."""
        try:
            done = subprocess.run(
                shlex.split(self._environ["GITHUB_TOKEN_COMMAND"]),
                env=self._environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=COMMAND_SECONDS,
            )
        except subprocess.TimeoutExpired:
            message = f"GITHUB_TOKEN_COMMAND gave no token in {COMMAND_SECONDS} s."
            raise UnavailableError(message) from None
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise NeedsOperatorError(f"GITHUB_TOKEN_COMMAND cannot be run: {why}.") from None
        if status := done.returncode:
            url = _LOGIN_URL.search(f"{done.stdout}\n{done.stderr}")
            fix = f"Log in at {url[0]}" if url else "Run it by hand to see why."
            raise NeedsOperatorError(f"GITHUB_TOKEN_COMMAND exited with status {status}. {fix}")
        if not _TOKEN.fullmatch(token := done.stdout.strip()):
            raise NeedsOperatorError("GITHUB_TOKEN_COMMAND must print a token and nothing else.")
        return token


class GitHubAppLogin(GitHubLogin):
    advice = "Check the GitHub App's permissions, and that it is installed on the repository."
    _KEY_ADVICE = "Check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY_FILE and this machine's clock."

    def __init__(self, transport: GitHubTransport, repo: str, environ: Mapping[str, str]) -> None:
        self._transport, self._repo, self._environ = transport, repo, environ
        self._token, self._expires, self._id = "", 0.0, 0

    def get_token(self) -> str:
        if time.time() > self._expires - _RENEW_EARLY_SECONDS:
            # Looked up each time, since installing the App again gives it another number.
            found = self.get_installation(self._repo)
            granted = self._request("POST", f"/app/installations/{found['id']}/access_tokens")
            self._token, self._id = granted["token"], found["app_id"]
            self._expires = datetime.fromisoformat(granted["expires_at"]).timestamp()
        return self._token

    def forget(self) -> bool:
        self._expires = 0
        return True

    def get_app_id(self) -> int:
        """Return the numeric id, since GITHUB_APP_ID may hold the client ID instead."""
        self.get_token()
        return self._id

    def get_installation(self, repository: str) -> Json:
        try:
            return self._request("GET", f"/repos/{repository}/installation")
        except NotFoundOnHostError:
            message = f"The GitHub App is not installed on {repository}. Install it."
            raise NotFoundOnHostError(message) from None

    def _request(self, method: str, path: str) -> Json:
        reply = self._transport.send(method, path, self._create_jwt())
        return check_status(reply, "the App's login", self._KEY_ADVICE).parse_object()

    def _create_jwt(self) -> str:
        try:
            key = Path(self._environ["GITHUB_APP_PRIVATE_KEY_FILE"]).read_text()
            return AppAuth(self._environ["GITHUB_APP_ID"].strip(), key).create_jwt()
        except Exception:  # three libraries refuse a key, each in its own way; none is quoted
            raise NeedsOperatorError(
                "GITHUB_APP_PRIVATE_KEY_FILE must name a readable file that holds the App's "
                "private key, in PEM form."
            ) from None
