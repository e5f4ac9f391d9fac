"""Perform a command's operations on a server, and follow the work that its workers do."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from json import dumps
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
from pydantic import BaseModel, JsonValue, ValidationError

from harness.base import errors
from harness.base.http import ExternalHttpService, create_client, is_http_url, read_within
from harness.base.scopes import Scope
from harness.base.text import clip, one_line, printable
from nexus.cli import env, terminal
from nexus.cli.client import NamedRepository, print_tickets, wait_while_saving
from nexus.cli.main import INTERRUPTED
from nexus.protocol.operations import (
    AGENT_HEADER,
    API_ROOT,
    FIND_TENANT,
    FOLLOW,
    GET_TICKET,
    SCOPE_HEADER,
    Asked,
    Given,
    Operation,
)
from nexus.protocol.requests import DetailsRequest, ProgressRequest, TenantRequest
from nexus.protocol.responses import ActionResponse, ProgressResponse

MAX_REPLY_BYTES = 128 << 20
_MAX_DETAIL_CHARACTERS = 20_000
_TIMEOUT_SECONDS = 600  # a first ticket waits for the server to copy its repository
_POLL_SECONDS = 0.5
_OUTAGE_SECONDS = 120  # that a command waits for a server which it is following
_LOGIN = re.compile("://[^/]*@")  # a remote's address may hold a token
_ERRORS = {
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    409: errors.NotAllowedError,
    413: errors.InputError,
    422: errors.InputError,
    503: errors.UnavailableError,
}


class _Refusal(BaseModel):
    detail: JsonValue


class RemoteBackend(ExternalHttpService):
    NAME, EXAMPLE_URL = "OpenFlows", "https://openflows.example.com"
    URL_VARIABLE, TOKEN_VARIABLE = env.URL_VARIABLE, "OPENFLOWS_TOKEN"

    def __init__(self, url: str, scope: Scope, *, by_agent: bool = False) -> None:
        if not is_http_url(url) or urlsplit(url).query or "@" in urlsplit(url).netloc:
            raise self._bad_url_error()
        self.server, self.token = url.rstrip("/"), os.environ.get(self.TOKEN_VARIABLE, "").strip()
        if not (self.token.isascii() and self.token.isalnum()):
            raise errors.NeedsOperatorError(
                f"Set {self.TOKEN_VARIABLE} to a token of {self.server}. On the server's host, "
                "`openflows token add NAME --json` prints one."
            )
        self._followed: dict[tuple[str, ...], ProgressRequest] = {}  # so no line is printed twice
        headers = {"Authorization": f"Bearer {self.token}", SCOPE_HEADER: scope}
        if by_agent:
            headers[AGENT_HEADER] = "mcp"
        options = {"headers": headers, "timeout": httpx.Timeout(_TIMEOUT_SECONDS, connect=10)}
        with self._translate_errors():
            self._http = create_client(url, base_url=self.server + API_ROOT, **options)

    def close(self) -> None:
        self._http.close()

    def call(self, operation: Operation[Asked, Given], request: Asked) -> Given:
        # Without defaults, so that an older server takes whatever needs none of the newer fields.
        fields = request.model_dump(mode="json", exclude_defaults=True)
        in_path = {name: _quote_segment(fields.pop(name)) for name in operation.path_fields}
        sent = _encode_query(fields) if operation.method == "GET" else _encode_body(fields)
        path = operation.path.format(**in_path)
        with self._translate_errors(), self._http.stream(operation.method, path, **sent) as reply:
            content = read_within(reply.iter_bytes(), MAX_REPLY_BYTES)
        if content is None:
            limit = f"the limit of {MAX_REPLY_BYTES >> 20} MiB"
            raise errors.NeedsOperatorError(f"The reply of {self.server} is larger than {limit}.")
        try:
            if reply.is_success:
                # A newer server may send more fields, at any depth.
                return operation.response.model_validate_json(content, extra="allow")
            detail = str(_Refusal.model_validate_json(content).detail)
        except ValidationError:
            raise self._explain_foreign_reply(reply) from None
        if detail == reply.reason_phrase:  # a generic error, so this is not our API
            raise self._unexpected_response()
        said = clip(detail.replace(self.token, f"[{self.TOKEN_VARIABLE}]"), _MAX_DETAIL_CHARACTERS)
        raise _ERRORS.get(reply.status_code, errors.NeedsOperatorError)(said)

    def _explain_foreign_reply(self, reply: httpx.Response) -> errors.OpenFlowsError:
        """A proxy in front of the server answers in words of its own."""
        said = f"{self.server} answers {reply.status_code}."
        if reply.is_server_error or reply.status_code == 429:
            return errors.UnavailableError(said)
        if reply.status_code == 413:
            return errors.InputError(f"{said} The request is too large for a proxy in front of it.")
        return self._unexpected_response()

    def find_tenant(self, repository: NamedRepository, *, for_new_work: bool) -> str:
        if repository.config:
            raise errors.InputError(f"--config changes a tenant, so it {env.NEEDS_THE_HOST}")
        repo = _LOGIN.sub("://", _identify(repository.repo))
        return self.call(FIND_TENANT, TenantRequest(repo=repo)).name

    def require_agents(self) -> None:
        """The server's workers have checked their own."""

    def follow(self, tenant: str, tickets: Sequence[str], json: bool) -> int:
        progress = self._watch(self._followed.get(tuple(tickets)) or _start_request(tickets), json)
        self._followed[tuple(tickets)] = ProgressRequest(seen=tuple(progress.seen))
        return progress.exit_status

    def run(self, tenant: str, tickets: Sequence[str], json: bool) -> int:
        return self._report(_start_request(tickets), json)

    def follow_up(self, ticket: ActionResponse, json: bool) -> int:
        request = ProgressRequest(seen=(f"{ticket.id}:{ticket.version}",), agents=False)
        if ticket.needs_no_agent:
            return self._report(request, json)
        if ticket.paused_by:
            wait_while_saving(ticket.id, lambda: self.call(FOLLOW, request).is_busy)
        print_tickets(self, [self.call(GET_TICKET, DetailsRequest(id=ticket.id))], json)
        return 0

    def _report(self, request: ProgressRequest, json: bool) -> int:
        progress = self._watch(request, json)
        if progress.tickets and not json:
            terminal.say()
        print_tickets(self, progress.tickets, json)
        return progress.exit_status

    def _watch(self, request: ProgressRequest, json: bool) -> ProgressResponse:
        """Print progress until the work stops. Ctrl-C ends this command, but not the work."""
        screen, progress = terminal.console(stderr=json), self.call(FOLLOW, request)
        try:
            while True:
                for entry in progress.entries:
                    screen.print(terminal.journal_line(entry), soft_wrap=True)
                if progress.is_still(request):
                    return progress
                time.sleep(_POLL_SECONDS)
                request = request.replace(seen=progress.seen)
                progress = self._poll(request)
        except KeyboardInterrupt:
            terminal.warn("The work goes on, on the server.")
            return progress.replace(exit_status=INTERRUPTED)

    def _poll(self, request: ProgressRequest) -> ProgressResponse:
        """Wait out a restart of the server."""
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(errors.UnavailableError):
                return self.call(FOLLOW, request)
            time.sleep(4 * _POLL_SECONDS)
        return self.call(FOLLOW, request)


def _start_request(tickets: Sequence[str]) -> ProgressRequest:
    return ProgressRequest(seen=tuple(f"{name}:0" for name in tickets))


def _encode_query(fields: dict[str, Any]) -> dict[str, Any]:
    """An argument may hold bytes that are not UTF-8."""
    return {"params": {k: printable(v) if isinstance(v, str) else v for k, v in fields.items()}}


def _encode_body(fields: dict[str, Any]) -> dict[str, Any]:
    """httpx cannot encode invalid UTF-8 or `inf` as JSON, but the server should refuse those."""
    return {"content": dumps(fields), "headers": {"Content-Type": "application/json"}}


def _quote_segment(text: str) -> str:
    """An id stays one segment of the path, whatever it holds."""
    if not re.fullmatch(r"[\w-]+", text.strip()):
        raise errors.NotFoundError(
            f"There is no ticket {one_line(text, 40)}. See `openflows status`."
        )
    return quote(text.strip())


def _identify(repo: str) -> str:
    """A clone is known by its `origin`, or else by its path. Another folder names no repository."""
    if not Path(repo).is_dir():
        return repo
    for words in ("remote", "get-url", "origin"), ("rev-parse", "--show-toplevel"):
        with suppress(FileNotFoundError):
            done = subprocess.run(["git", "-C", repo, *words], capture_output=True)
            if done.returncode == 0:
                return os.fsdecode(done.stdout).strip()
    return "" if repo == "." else repo
