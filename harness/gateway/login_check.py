"""Try a credential with a request that costs nothing."""

import json
from contextlib import closing
from dataclasses import replace

from harness.base.text import one_line
from harness.gateway.failures import AccountError, ProviderOutageError
from harness.gateway.provider_client import ProviderClient
from harness.gateway.upstream import ModelUpstream

_TIMEOUT_SECONDS = 15


def try_login(upstream: ModelUpstream, model: str) -> tuple[bool, str]:
    """Return whether the provider took it, and what it answered. Raise if it is refused.

    A proxy may serve none of the free requests, and then nothing is known.
    """
    answers: list[str] = []
    with closing(ProviderClient(upstream, _TIMEOUT_SECONDS)) as client:
        for method, path, headers, document in upstream.api.list_free_requests(model):
            body = json.dumps(document).encode() if document else b""
            sent = {**headers, "content-type": "application/json"}
            try:
                with client.send(method, path, sent, body) as reply:
                    answer = f"{method} {path} answered {reply.status}"
                    is_json = "json" in reply.headers.get("content-type", "")
                    if reply.is_success and is_json:
                        if method == "GET" and _is_public(upstream, path, sent):
                            answers.append(f"{answer}, but needs no credential")
                            continue
                        return True, f"{', and '.join([*answers, answer])}."
                    said, error = reply.read_error()
            except ProviderOutageError as outage:
                return False, str(outage)
            # A key may be limited to model calls, and so be forbidden the list of models.
            if isinstance(error, AccountError) and (reply.status, method) != (403, "GET"):
                raise error
            answers.append(f"{answer} ({one_line(said.decode(errors='replace'), 120)})")
    return False, f"{', and '.join(answers)}."


def _is_public(upstream: ModelUpstream, path: str, headers: dict[str, str]) -> bool:
    """Some servers, such as llama.cpp's, list their models to anyone, whatever the key."""
    if not upstream.key:
        return False
    with (
        closing(ProviderClient(replace(upstream, key=""), _TIMEOUT_SECONDS)) as client,
        client.send("GET", path, headers, b"") as reply,
    ):
        return reply.is_success
