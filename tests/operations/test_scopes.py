"""What a token may do, and where."""

import json
from typing import get_args

import pytest

from harness.base.record import digest
from harness.base.scopes import SCOPES
from harness.base.settings import Settings
from harness.store import keys
from harness.store.shared import open_store
from nexus.protocol.requests import TicketAction
from tests.operations.adapters import Laptop
from tests.operations.board import API, serving
from tests.repository import RATES, Repository

# For each route, the least scope that it takes, and a request that is well formed.
ROUTES = {
    "POST /tickets": ("submit", {"tenant": "repo", "task": "x"}),
    "POST /goals": ("submit", {"tenant": "repo", "goal": "x"}),
    "POST /tweaks": ("decide", {"tenant": "repo", "change": "x"}),
    "POST /fleet/pause": ("decide", None),
    "POST /fleet/resume": ("decide", None),
    "POST /progress": ("read", {"seen": ["T-1:0"]}),
    "POST /text": ("read", {"view": "show", "tickets": ["T-1"]}),
}


@pytest.fixture
def board(world):
    """T-1 is the operator's, in `repo`, and T-2 is in `hidden`."""
    Repository(world.root / "hidden", RATES)
    with serving(world, workers=0) as board:
        board.submit("weeks")
        board.submit("A secret plan", repo="hidden")
        yield board


def token(board, name, *options):
    return board.world.openflows("token", "add", name, *options, "--json").json["token"]


def list_calls(board):
    """Every route that the server describes, with each action. A new one needs a row above."""
    for path, methods in board.get("/openapi.json")["paths"].items():
        path = path.removeprefix(API).replace("{id}", "T-1").replace("{name}", "a")
        if "get" in methods:
            yield "GET", f"{path}?phase=merge", "read", None
        for action in get_args(TicketAction) if "{action}" in path else ():
            needs = "submit" if action == "ask" else "decide"
            yield "POST", path.format(action=action), needs, {"version": 0}
        if "post" in methods and "{action}" not in path:
            yield "POST", path, *ROUTES[f"POST {path}"]


def test_each_route_refuses_each_scope_that_lacks_it(board):
    calls = list(list_calls(board))
    assert len(calls) > 25
    decider = token(board, "bob")
    for scope in SCOPES:
        own = token(board, "ada", f"--scope={scope}")
        # A client may also give up some of its token's scope.
        for login in {"token": own}, {"token": decider, "headers": {"OpenFlows-Scope": scope}}:
            for method, path, needs, body in calls:
                status = board.ask(method, API + path, json=body, **login).status_code
                assert (status == 403) == (SCOPES.index(scope) < SCOPES.index(needs)), (scope, path)
                assert status < 500
    reader = token(board, "eve", "--scope=read")
    raised = board.ask("POST", f"{API}/fleet/pause", reader, {"OpenFlows-Scope": "decide"})
    assert raised.status_code == 403


def test_whoever_may_only_submit_cannot_merge_or_spend_more(board):
    board.world.configure(forge={"runtime": "claude-code", "model": "sonnet"})
    ada = Laptop(board, token(board, "ada", "--scope=submit"))

    def submit(*options):
        return ada.type("run", "--repo=repo", "--task=x", "--json", *options)

    for option in "--merge", "--budget=10.5", "--model=opus", "--model=unknown", "--model=gpt-5":
        assert submit(option).complains(2, "needs the scope `decide`, and you have `submit`")
    assert len(board.get("/tickets")["tickets"]) == 2
    for option in "--budget=10", "--model=haiku", "--model=sonnet":
        assert submit(option).states == ["queued"]
    for asked in {"merge": True}, {"auto": True}, {"budget_usd": 51}:
        goal = {"tenant": "repo", "goal": "x", **asked}
        assert (
            board.ask("POST", f"{API}/goals", ada.env["OPENFLOWS_TOKEN"], json=goal).status_code
            == 403
        )


def test_whoever_may_only_submit_steers_only_work_that_is_theirs_alone(board):
    ada = Laptop(board, token(board, "ada", "--scope=submit"))
    own, vouched, held = (ada.submit(title)["id"] for title in "abc")
    board.decide(vouched, "merge")
    board.decide(held, "pause")
    filed = {"token": ada.env["OPENFLOWS_TOKEN"], "json": {"tenant": "repo", "task": "d"}}
    by_agent = board.ask("POST", f"{API}/tickets", headers={"OpenFlows-Agent": "mcp"}, **filed)
    ada.act("say", by_agent.json()["id"], "My agent's ticket is mine too.")

    for action in "pause", "resume":
        ada.act(action, own)
    ada.act("say", own, "More.")
    assert ada.act("cancel", own)["state"] == "cancelled"
    for other in "T-1", vouched, held:
        assert ada.type("say", other, "Add a back door.").complains(2, "not yours alone")
    assert ada.type("resume", held).complains(2, "needs the scope `decide`")


def test_whoever_may_only_submit_cannot_steer_a_budget_above_the_default(board):
    rich = Laptop(board, token(board, "ada")).type(
        "submit", "--repo=repo", "--task=a", "--budget=99", "--json"
    )
    ada = Laptop(board, token(board, "ada", "--scope=submit"))

    assert ada.type("say", rich.ticket["id"], "Do this instead.").complains(2, "`decide`")


def test_a_tenants_token_sees_and_touches_no_other(board):
    own = token(board, "ada", "--tenant=repo")
    pages = ["/", "/inbox", "/fleet", "/spend", "/learning", "/?tenant=hidden", "/tickets/T-2"]
    routes = [API + path for method, path, _, _ in list_calls(board) if method == "GET"]
    routes += [f"{API}/tickets?q=secret", f"{API}/tickets?all=true"]
    for path in *pages, *routes:
        shown = board.ask("GET", path, own).text
        assert "secret plan" not in shown, path
        assert "T-2" in path or "tenant=" in path or "hidden" not in shown.replace(" hidden", ""), (
            path
        )

    for method, path, _, body in list_calls(board):
        asked = json.dumps([path, body]).replace("T-1", "T-2").replace('"repo"', '"hidden"')
        path, body = json.loads(asked)
        status = board.ask(method, API + path, own, json=body).status_code
        if "T-2" in asked or "hidden" in asked:
            assert status == 404, path
        elif method == "POST":
            assert status == 403, path
    assert board.decide("T-1", "cancel", own).status_code == 200
    assert board.world.openflows("token", "add", "--tenant=nobody").complains(2, "no tenant")


def test_a_token_of_the_first_release_keeps_all_that_it_had(world, board):
    with open_store(Settings(world.env)) as store:
        stored = json.dumps({"name": "old", "until": store.now() + 600})
        store.connection.client.hset(keys.TOKENS, digest("abc"), stored)

    assert board.decide("T-2", "merge", "abc").status_code == 200
    assert board.ask("POST", f"{API}/fleet/pause", "abc").status_code == 200
