"""Turns a reply from GitHub into its data, or into the error that it amounts to."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import parse_retry_after
from harness.base.text import one_line
from harness.hosts.api import HostRedirectError, HostRejectedError, NotFoundOnHostError

Json = dict[str, Any]
Parsed = TypeVar("Parsed")

_THROTTLED = re.compile(r"(?i)rate limit|abuse detection|submitted too quickly")


class UnknownGraphqlFieldError(NeedsOperatorError):
    """The server is older than a GraphQL field."""


class MissingScopeError(NeedsOperatorError):
    """A fine-grained token has not been given a permission, or cannot be."""


class GitHubReply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # with names in lower case
    text: str

    def parse_object(self) -> Json:
        return self._parse(dict)

    def parse_list(self) -> list[Json]:
        return self._parse(list)

    def describe_error(self) -> str:
        try:
            reason = self.parse_object()
        except UnavailableError:
            return f"status {self.status}"
        details = [
            e.get("message") or f"{e.get('field')} {e.get('code')}" if isinstance(e, dict) else e
            for e in reason.get("errors") or ()
        ]
        words = ": ".join(map(str, filter(None, [reason.get("message"), *details])))
        return one_line(words, 400).rstrip(".") or f"status {self.status}"

    def _parse(self, kind: type[Parsed]) -> Parsed:
        with suppress(ValueError):
            if isinstance(found := json.loads(self.text), kind) and found != {}:
                return found
        raise UnavailableError("GitHub's reply was empty, or not the JSON that was asked for.")


def check_status(reply: GitHubReply, request: str, advice: str) -> GitHubReply:
    """Raise unless the reply is a success. `advice` says how to fix the credential."""
    if reply.status < 300:
        return reply
    reason = reply.describe_error()
    if _is_throttled(reply, reason):
        raise _build_rate_limit_error(reply, reason)
    if reply.status >= 500 or reply.status == 408:
        seconds = parse_retry_after(reply.headers)
        raise UnavailableError(f"GitHub answered {reply.status} to {request}.", seconds)
    if reply.status < 400:
        raise HostRedirectError(f"GitHub redirected {request}. If it moved, use its new name.")
    if reply.status in (404, 410):
        raise NotFoundOnHostError(
            f"GitHub found nothing for {request} ({reason}). If it exists, it is hidden. {advice}"
        )
    if reply.status in (401, 403, 451):
        needs = one_line(reply.headers.get("x-accepted-github-permissions", ""))
        needs = f" That needs the permission {needs}." if needs else ""
        lacks_scope = "not accessible by personal access token" in reason
        kind = MissingScopeError if lacks_scope else NeedsOperatorError
        raise kind(f"GitHub refused {request}: {reason}.{needs} {advice}")
    raise HostRejectedError(f"GitHub would not take {request}: {reason}.")


def parse_graphql(reply: GitHubReply, advice: str) -> Json:
    """Return the data or raise the error. GraphQL answers 200 whatever went wrong."""
    answer = check_status(reply, "a GraphQL request", advice).parse_object()
    errors = answer.get("errors") or []
    if not errors and answer.get("data"):
        return dict(answer["data"])
    reason = reply.describe_error()
    kinds = {e.get("type") or e.get("extensions", {}).get("code") for e in errors}
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"} or _THROTTLED.search(reason):
        raise _build_rate_limit_error(reply, reason)
    if "undefinedField" in kinds:
        raise UnknownGraphqlFieldError(f"This GitHub server is too old: {reason}.")
    if "NOT_FOUND" in kinds:
        raise NotFoundOnHostError(f"GitHub says: {reason}.")
    if kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
        raise NeedsOperatorError(f"GitHub refused a GraphQL request: {reason}. {advice}")
    if "UNPROCESSABLE" in kinds:
        raise HostRejectedError(f"GitHub says: {reason}.")
    raise UnavailableError(f"GitHub did not answer a GraphQL request: {reason}.")


def _is_throttled(reply: GitHubReply, reason: str) -> bool:
    spent = reply.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in reply.headers
    worded = reply.status in (403, 422) and bool(_THROTTLED.search(reason))
    return reply.status == 429 or (reply.status == 403 and spent) or worded


def _build_rate_limit_error(reply: GitHubReply, reason: str) -> UnavailableError:
    wait = parse_retry_after(reply.headers) or _count_seconds_to_reset(reply) or 60
    return UnavailableError(f"GitHub's rate limit asks for a wait of {wait:.0f} s: {reason}.", wait)


def _count_seconds_to_reset(reply: GitHubReply) -> float:
    """Return the time until the rate limit resets, or 0 if it is not used up."""
    reset = reply.headers.get("x-ratelimit-reset", "")
    if reply.headers.get("x-ratelimit-remaining") != "0" or not reset.isdecimal():
        return 0
    now = time.time()
    with suppress(ValueError):
        now = parsedate_to_datetime(reply.headers.get("date", "")).timestamp()
    return max(1, int(reset) - now)
