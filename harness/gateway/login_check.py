"""Try a credential with a request that costs nothing."""

import json
from contextlib import closing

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
                        return True, f"{', and '.join([*answers, answer])}."
                    said, error = reply.read_error()
            except ProviderOutageError as outage:
                return False, str(outage)
            # A key may be limited to model calls, and so be forbidden the list of models.
            if isinstance(error, AccountError) and (reply.status, method) != (403, "GET"):
                raise error
            answers.append(f"{answer} ({one_line(said.decode(errors='replace'), 120)})")
    return False, f"{', and '.join(answers)}."
