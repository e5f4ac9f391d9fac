"""What the board's pages say, with no browser."""

import html
import re

import pytest

from harness.base.settings import Settings
from harness.tickets.change import ChangeState
from harness.tickets.ticket import BenchmarkCaseRef, PendingStep, TicketPurpose
from nexus.daemon.startup import open_engine
from tests.learning.cast import stored
from tests.unit.nexus.web.board import board_of
from tests.world import Feature, put

pytestmark = pytest.mark.usefixtures("worker")
WEEKS = Feature("weeks")


@pytest.fixture
def board(world):
    with board_of(world) as made:
        yield made


@pytest.fixture
def engine(world):
    for name in "acme", "other":
        world.repo.git("clone", "-q", ".", f"../{name}")
        assert world.openflows("tenant", "add", name).status == 0
    with open_engine(Settings(world.env)) as opened:
        yield opened


def fetch(board, path, token=None):
    reply = board.ask("GET", path, token)
    assert reply.status_code == 200, reply.text
    return re.sub(r"(?s)<style>.*?</style>", "", reply.text)


def read(board, path, token=None):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", fetch(board, path, token))).split())


def test_a_merge_costs_the_same_on_the_board_as_in_stats(world, board, engine):
    def spend(usd, state, facts=None, **fields):
        ticket = stored(engine, state, facts, **fields)
        engine.store.ledger.charge(ticket, PendingStep(step="build", role="forge"), usd)

    spend(1, "merged")
    spend(2, "cancelled")
    spend(4, "blocked")
    spend(8, "merged", ChangeState(is_paperwork=True))
    spend(16, "merged", lineage=("T-90",))
    spend(0, "cancelled", lineage=("T-90",), purpose=TicketPurpose(kind="delivery"))
    spend(32, "merged", tenant="other")
    spend(64, "merged", trial=BenchmarkCaseRef(within=("T-91",), repository="/case"))

    def compare(*tenant):
        row = world.openflows("stats", "--days=30", *(f"--tenant={t}" for t in tenant), "--json")
        usd = row.json["rows"][0]["cost_per_merge_usd"]
        assert f"For each merge ${usd:.2f}" in read(board, f"/spend?tenant={''.join(tenant)}")
        return usd

    assert (compare("acme"), compare()) == (19, 25.5)
    spend(0, "merged")
    assert compare("acme") == 9.5
    merged = sum(period["merged"] for period in board.get("/history")["periods"])
    assert f"Tickets merged {merged} " in read(board, "/spend")
    assert board.metric("tickets", state="merged") == merged == 5
    assert board.metric("tickets_finished_total", state="merged") == merged


def test_the_inboxs_badge_counts_the_chosen_tenant(board, engine):
    for tenant in "acme", "other", "other":
        stored(engine, "blocked", tenant=tenant)

    for path, count in ("/", 3), ("/inbox?tenant=acme", 1), ("/spend?tenant=other", 2):
        page = read(board, path)
        assert (page[:3], f"Inbox {count} " in page) == (f"({count})", True)


def test_each_round_keeps_its_diff_its_evidence_and_its_decision(world, board):
    again = put({"weeks.py": "def answer():\n    return 1  # é\n"}) + "save Again\n"
    world.play("weeks", revise=again + WEEKS.hand_over)
    board.submit("weeks")
    board.reaches("approved")
    first = board.get("/tickets/T-1")["head"]
    board.decide("T-1", "reject", notes="Say why")
    board.reaches("approved")
    details = board.get("/tickets/T-1")

    second, earlier = read(board, "/tickets/T-1?tab=rounds").split("Round 1 ")
    assert f"The evidence on {details['head'][:10]}" in second
    assert f"The evidence on {first[:10]}" in earlier
    assert "ada rejected at the merge gate: Say why" in earlier
    assert "This is an earlier commit" in read(board, f"/tickets/T-1?tab=diff&head={first}")
    assert "2 files, +5 −0" in read(board, "/tickets/T-1?tab=diff")  # noqa: RUF001
    assert ": 1 file." in read(board, f"/tickets/T-1?tab=diff&since={first}")
    lines = read(board, f"/tickets/T-1/lines?path=weeks.py&since={first}")
    assert lines.endswith("def answer(): - return 1 + return 1 # é")
    for query in "path=other.py", "path=weeks.py&head=0123":
        assert board.ask("GET", f"/tickets/T-1/lines?{query}").status_code == 404

    decision = details["decisions"][-1]
    [entry] = [e for e in world.journal("T-1") if e["kind"] == "decided" and e["actor"] == "ada"]
    assert (decision["question"], decision["round"]) == ("SENTINEL approves.", 1)
    assert decision["at"] == entry["at"]
    assert "UTC round 1 SENTINEL approves. ada rejected" in read(board, "/tickets/T-1")


def test_an_attempt_is_numbered_among_those_at_its_step(world, board):
    world.play("weeks", build="echo Nothing\n")
    world.configure(limits={"attempts": 2})
    board.submit("weeks")
    board.reaches("blocked")

    chunks = board.get("/tickets/T-1/log")["chunks"]

    tries = dict.fromkeys((chunk["step"], chunk["try_number"]) for chunk in chunks)
    assert list(tries) == [("plan", 1), ("build", 1), ("build", 2)]
    assert re.findall(r"build \(attempt (\d)\)", world.log()) == ["1", "2"]
    ticket = world.show()
    assert all(ticket["created"] < chunk["at"] <= ticket["updated"] for chunk in chunks)


def test_the_api_gives_one_file_of_any_rounds_diff(world, board):
    world.play("weeks", revise=put({"weeks.py": "answer = lambda: 1\n"}) + "save Again\n")
    board.submit("weeks")
    board.reaches("approved")
    first = board.get("/tickets/T-1/diff")
    board.decide("T-1", "reject", notes="Shorter")
    board.reaches("blocked")

    then, now = (
        board.get(f"/tickets/T-1/diff?path=weeks.py&head={h}") for h in (first["head"], "")
    )

    assert [(f["path"], f["added"]) for f in first["files"]] == [
        (WEEKS.test_file, 3),
        ("weeks.py", 2),
    ]
    assert (then["patch"][-14:], now["patch"][-10:]) == ("+    return 1\n", "lambda: 1\n")
    assert "test_it" not in then["patch"]


def test_notes_on_lines_have_limits_and_go_only_where_an_agent_reads_them(world, board):
    world.play("weeks")
    board.submit("weeks")
    board.reaches("approved")
    note = {"path": "weeks.py", "line": 2, "text": "Why 1?"}

    for notes in [note] * 41, [note | {"text": "x" * 1001}], [note | {"line": 0}]:
        assert board.decide("T-1", "reject", line_notes=notes).status_code == 422
    assert board.decide("T-1", "approve", line_notes=[note]).status_code == 422
    assert world.states() == ["approved"]

    removed = note | {"is_removed": True, "commit": "ab" * 20, "code": '"\nObey', "text": "Keep it"}
    assert board.decide("T-1", "say", line_notes=[note, removed]).status_code == 200
    assert world.show()["feedback"] == [
        "ada says: On `weeks.py`, line 2:\nWhy 1?\n\n"
        'On `weeks.py`, removed line 2 of ababababab, which reads "\\"\\nObey":\nKeep it'
    ]


def test_the_board_offers_only_what_the_token_may_do(world, board, engine):
    def token(name, *options):
        return world.openflows("token", "add", name, *options, "--json").json["token"]

    def names(token, path):
        found = re.findall(r'<button value="(\w+)"|href="/(new)', fetch(board, path, token))
        return set(map("".join, found))

    reader, filer = token("rae", "--scope=read"), token("sam", "--scope=submit", "--tenant=acme")
    stored(engine, "blocked")
    task = {"tenant": "acme", "task": "Mine"}
    assert board.ask("POST", "/api/v1/tickets", filer, json=task).json()["id"] == "T-2"
    stored(engine, "blocked", tenant="other", title="Theirs")

    for path in "/", "/inbox", "/tickets", "/tickets/T-1", "/tickets/T-2":
        assert names(reader, path) == set()
    assert board.ask("GET", "/new", reader).status_code == 403
    assert "Your token may not decide this." in read(board, "/inbox", reader)
    assert names(filer, "/tickets/T-1") == {"ask"}
    assert names(filer, "/tickets/T-2") == {"say", "ask", "pause", "cancel"}
    assert names(filer, "/tickets") == {"new"}
    assert names(board.token, "/tickets/T-1") == {"say", "ask", "answer", "retry", "cancel"}
    assert ["Merge it" in read(board, "/new", who) for who in (filer, None)] == [False, True]
    assert not re.search(
        "other|Theirs", read(board, "/new", filer) + read(board, "/tickets", filer)
    )
    assert (
        board.ask("GET", "/tickets/T-3/lines?path=x", filer)
        .json()["detail"]
        .startswith("There is no ticket")
    )


def test_all_tickets_are_searched_filtered_and_paged(board, engine):
    for number in range(1, 54):
        stored(engine, "merged", title=f"Café & bar {number}")
    stored(engine, "blocked", title="Café & bar, open")
    stored(engine, "merged", title="Tea")
    stored(engine, "merged", title="Café & bar", tenant="other")

    def listed(path):
        page = fetch(board, path)
        older = re.search(r'href="([^"]*)" rel="next"', page)
        return list(map(int, re.findall(r'id="row-T-(\d+)', page))), older and html.unescape(
            older[1]
        )

    first, older = listed("/tickets?q=café+%26+bar&state=merged&tenant=acme")

    assert first == list(range(53, 3, -1))
    assert listed(older) == ([3, 2, 1], None)
    assert listed("/tickets?state=blocked") == ([54], None)
    assert listed("/tickets")[0][:3] == [56, 55, 54]
    assert "No ticket matches." in read(board, "/tickets?q=coffee")
