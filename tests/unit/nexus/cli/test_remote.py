"""The client of a server, when something else answers, or answers too much."""

import json
import os
import subprocess
from contextlib import closing

import httpx
import pytest

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError, UnavailableError
from nexus.cli import remote
from nexus.cli.client import NamedRepository
from nexus.protocol.operations import FOLLOW, RENDER
from nexus.protocol.requests import ProgressRequest, TextRequest

INBOX = TextRequest(view="inbox")


@pytest.fixture
def replies():
    return []


@pytest.fixture
def client(replies, monkeypatch):
    transport = httpx.MockTransport(lambda request: replies.pop(0)(request))
    monkeypatch.setattr(
        remote, "create_client", lambda _, **how: httpx.Client(transport=transport, **how)
    )
    monkeypatch.setenv("OPENFLOWS_TOKEN", "dummy0123")
    with closing(remote.RemoteBackend("https://openflows.invalid", "read")) as made:
        yield made


def answer(status, content):
    return lambda _: httpx.Response(status, content=content)


@pytest.mark.parametrize(
    ("status", "content", "error", "words"),
    [
        (200, b"<html>", NeedsOperatorError, "does not answer as OpenFlows does"),
        (400, b"[" * 5000, NeedsOperatorError, "does not answer as OpenFlows does"),
        (413, b"<html>", InputError, "too large for a proxy"),
        (429, b"Slow down", UnavailableError, "answers 429"),
        (502, b"", UnavailableError, "answers 502"),
    ],
    ids=["page", "nested", "too large", "rate limit", "outage"],
)
def test_a_reply_that_is_not_ours_is_explained(client, replies, status, content, error, words):
    replies.append(answer(status, content))

    with pytest.raises(error, match=words):
        client.call(RENDER, INBOX)


def test_a_reply_is_read_only_up_to_the_limit(client, replies, monkeypatch):
    whole = b'{"text": "Nothing waits."}'
    monkeypatch.setattr(remote, "MAX_REPLY_BYTES", len(whole))
    spaces = iter([b" "] * 100)
    replies += [answer(200, whole), answer(200, spaces)]

    assert client.call(RENDER, INBOX).text == "Nothing waits."
    with pytest.raises(NeedsOperatorError, match="larger than the limit"):
        client.call(RENDER, INBOX)
    assert len(list(spaces)) == 100 - len(whole) - 1


def test_a_newer_server_may_send_more_fields_at_any_depth(client, replies):
    words = dict.fromkeys(("tenant", "ticket", "kind", "actor", "state", "text", "mood"), "new")
    entries = [words | {"at": 1, "data": {}}]
    reply = {"entries": entries, "seen": [], "is_busy": False, "tickets": [], "exit_status": 0}
    replies.append(answer(200, json.dumps(reply)))

    assert client.call(FOLLOW, ProgressRequest(seen=("T-1:1",))).entries[0].text == "new"


def test_a_long_refusal_is_shortened(client, replies):
    replies.append(answer(409, json.dumps({"detail": "x" * 30_000})))

    with pytest.raises(NotAllowedError, match=r"^x{19999}…$"):
        client.call(RENDER, INBOX)


def test_a_position_that_could_not_be_sent_back_is_refused(client, replies):
    progress = {"entries": [], "seen": ["junk"], "is_busy": True, "tickets": [], "exit_status": 0}
    replies.append(answer(200, json.dumps(progress)))

    with pytest.raises(NeedsOperatorError, match="does not answer as OpenFlows does"):
        client.call(FOLLOW, ProgressRequest(seen=("T-1:0",)))


def test_a_clone_whose_path_is_not_utf_8_is_asked_about(client, replies, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    tenant = {"open_tickets": [], "how_to_add_work": ""}
    replies.append(lambda r: httpx.Response(200, json={"name": r.url.params["repo"], **tenant}))

    assert client.find_tenant(NamedRepository(str(folder)), for_new_work=True).endswith(
        "/caf\ufffd"
    )
