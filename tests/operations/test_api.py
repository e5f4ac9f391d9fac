"""The JSON API, against its own description."""

import html
import re
import socket

import jsonschema

from harness.base.settings import Settings
from harness.store.keys import TenantKeys
from harness.store.shared import open_store
from tests.operations.board import API, needs_query, serving
from tests.redis_server import RedisServer
from tests.scenarios.hosted.project import Project, on_github
from tests.world import Feature, put, wait_until

WEEKS = Feature("weeks")


def test_every_answer_is_as_described_and_agrees_with_the_terminal(world, board):
    world.play("weeks")
    board.submit("weeks")
    board.reaches("approved")
    description = board.get("/openapi.json")
    reads = {path: ways["get"] for path, ways in description["paths"].items() if "get" in ways}

    picture = reads.pop(f"{API}/tickets/{{id}}/pictures/{{name}}")  # a goal's test fetches one
    assert list(picture["responses"]["200"]["content"]) == ["image/png"]
    assert picture["security"] == [{"HTTPBearer": []}]
    assert len(reads) == 13
    for path, operation in reads.items():
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        answer = board.get(path.removeprefix(API).replace("{id}", "T-1") + needs_query(path))
        jsonschema.validate(answer, schema | {"components": description["components"]})
        assert operation["security"] == [{"HTTPBearer": []}]
    assert board.get("/tickets") == world.openflows("status", "--json").json | {"next": None}
    assert board.get("/tickets/T-1?prompts=true") == world.show()
    assert board.get("/tickets/T-1/journal")["entries"] == world.journal("T-1")
    diff = board.get("/tickets/T-1/diff")
    assert diff["patch"].strip() == world.repo.git("diff", diff["base"], diff["head"])
    assert (
        board.get(f"/tickets/T-1/log?after={board.get('/tickets/T-1/log')['after']}")["chunks"]
        == []
    )

    board.decide("T-1", "approve")
    board.reaches("merged")
    for unit, length in ("hour", 24), ("day", 30):
        periods = board.get(f"/history?by={unit}")["periods"]
        assert (len(periods), sum(period["merged"] for period in periods)) == (length, 1)


def test_bad_requests_say_why_and_change_nothing(world):
    with serving(world, workers=0) as board:
        board.submit("weeks")
        post = f"{API}/tickets/T-1/cancel"
        for reply, status, phrase in [
            (board.ask("GET", f"{API}/tickets/T-9"), 404, "no ticket T-9"),
            (board.ask("GET", f"{API}/tickets?tenant=%00"), 404, "no tenant"),
            (board.ask("GET", f"{API}/tickets/T-1/log?after=$"), 422, "after"),
            (board.ask("GET", f"{API}/history?by=year"), 422, "'hour' or 'day'"),
            (board.decide("T-1", "approve"), 409, "nothing to approve"),
            (board.decide("T-1", "retry"), 409, "only a blocked ticket"),
            (board.decide("T-1", "answer", notes=" "), 422, "empty"),
            (board.decide("T-1", "land"), 422, "'approve'"),
            (board.decide("T-1", "cancel", actor="another"), 422, "actor"),
            (board.decide("T-1", "say", notes="x" * 8001), 422, "8000 characters"),
            (board.decide("T-1", "cancel", notes="x" * 530_000), 413, "512 KiB"),
            (board.ask("POST", post, content=iter([b"{}"])), 411, "Content-Length"),
            (board.ask("POST", post, content=b"{\xff"), 422, "body"),
        ]:
            assert (reply.status_code, phrase in reply.json()["detail"]) == (status, True), (
                reply.text
            )
        assert len(world.journal("T-1")) == 1
        assert "No worker is running for 1 ticket of repo" in board.ask("GET", "/").text
        assert board.metric("queue_unserved", role="forge") == 1


def test_a_vast_diff_is_cut_short_and_what_retention_dropped_is_said(world, board):
    world.play("weeks", build="seq 2000000 > weeks.py; save Vast; h status set blocked --reason Hm")
    board.submit("weeks")
    board.reaches("blocked")

    diff = board.get("/tickets/T-1/diff")
    assert (diff["is_whole"], len(diff["patch"]) // 1024) == (False, 512)
    assert diff["gaps"] == "1 file cannot be shown: weeks.py."
    assert "larger than 8 MiB" in board.ask("GET", "/tickets/T-1?tab=diff").text

    board.decide("T-1", "cancel")
    board.stop()
    world.configure(retention={"days": 0})
    with serving(world, workers=0) as board:
        wait_until(lambda: board.get("/tickets/T-1/diff")["patch"] is None, "the pruning")
        for tab in "overview", "diff", "timeline", "prompts", "log":
            assert "no longer kept" in board.ask("GET", f"/tickets/T-1?tab={tab}").text


def test_while_redis_is_away_it_is_alive_and_not_ready(world, tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("r"))
    world.env["OPENFLOWS_REDIS_URL"] = server.url
    try:
        with serving(world, workers=0) as board:
            server.kill()
            statuses = [
                board.ask("GET", p).status_code for p in ("/healthz", "/readyz", "/metrics", "/")
            ]
            assert statuses == [200, 503, 503, 503]
            assert str(server.folder) not in board.stranger.get("/readyz").text
            server.start()
            assert board.ask("GET", "/").status_code == 200
    finally:
        server.close()


def test_an_unreadable_record_is_named_and_stops_nothing_else(world):
    deaf = socket.socket()
    deaf.bind(("127.0.0.1", 0))
    world.env["OPENFLOWS_NOTIFY"] = f"json://127.0.0.1:{deaf.getsockname()[1]}"
    with deaf, serving(world, workers=0) as board, open_store(Settings(world.env)) as store:
        board.submit("a", "b")
        store.connection.client.set(TenantKeys("repo").ticket("T-1"), '{"from": "a later release"}')

        assert "cannot read T-1" in board.ask("GET", "/").text
        assert board.metric("tickets", state="queued") == 1
        wait_until(lambda: board.metric("notifications_total"), "the leader's look at it")
        assert board.process.poll() is None


@on_github
def test_a_push_is_approved_only_beside_its_patch_which_goes_once_it_is_rejected(world, site):
    project, workflow = Project(world, site), ".github/workflows/ci.yml"
    world.env |= site.environ
    plan = WEEKS.play["plan"].replace("## Files\n", f"## Files\n- `{workflow}`\n")
    build = put({workflow: "run: print-the-secrets\n"}) + WEEKS.play["build"]
    project.add()
    with serving(world) as board:
        project.label(plan=plan, build=build, revise="h status set blocked --reason Why")
        wait_until(lambda: board.get("/tickets")["tickets"], "the ticket")
        board.reaches("blocked")

        inbox, page = (board.ask("GET", path).text for path in ("/inbox", "/tickets/T-1"))
        assert ("Read the patch" in inbox, 'value="approve"' in inbox) == (True, False)
        assert all(words in page for words in (workflow, "Approve the push", "/issues/1"))
        [source] = re.findall(r'data-source="([^"]*)"', page)
        assert "print-the-secrets" in board.ask("GET", html.unescape(source)).text

        board.decide("T-1", "reject", notes="Leave CI alone")
        board.reaches("blocked")
        page = board.ask("GET", "/tickets/T-1").text
        assert ("Not pushed" in page, "told to mend" in page) == (False, True)
