"""Through the real Apprise, to servers of the test's own."""

import json
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.config.registry import build_registry
from harness.runner.engine import Engine, FlowCatalog
from harness.tickets.events import Retried, Submitted
from harness.tickets.flow import Flow, Transition, finish
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import PendingStep, Ticket, TicketReason, public_reason
from nexus.daemon.notifier import Notification, Notifier
from nexus.demo.scripted_model import ScriptedModel
from nexus.host_sync.redaction import REDACTED
from nexus.views.fleet import STUCK_SECONDS, FleetSnapshot
from tests.operations import overnight
from tests.operations.board import serving
from tests.scanning import share_scanner_cache, token
from tests.world import wait_until

ASKS = "h status set blocked --reason 'Which unit, @everyone <!channel>?'"


@pytest.fixture
def endpoint():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status
            (server.heard if status == 200 else server.refused).append(message)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.status, server.heard, server.refused = 200, [], []
        server.url = f"json://127.0.0.1:{server.server_port}/a-planted-secret"
        server.text = lambda: "\n".join(message["message"] for message in server.heard)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_each_need_is_told_once_across_restarts_whatever_another_endpoint_does(world, endpoint):
    world.play("weeks")
    world.play("asks", plan=ASKS)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        world.env["OPENFLOWS_NOTIFY"] = (
            f"json://127.0.0.1:{silent.getsockname()[1]}?rto=600 {endpoint.url}"
        )
        with serving(world) as board:
            board.submit("weeks")
            [first] = wait_until(lambda: endpoint.heard, "the notification")
            assert first["title"] == "OpenFlows: T-1 needs you: weeks (repo)"
            assert first["message"].endswith(f"SENTINEL approves.\n{board.url}/tickets/T-1")
            wait_until(lambda: board.metric("notifications_total", outcome="sent"), "its count")

        with serving(world) as board:
            board.submit("asks")
            wait_until(lambda: "T-2" in endpoint.text(), "the second")
            board.decide("T-2", "retry")
            wait_until(lambda: endpoint.text().count("T-2 needs you") == 2, "the same need again")

    assert endpoint.text().count("T-1 needs you") == 1
    assert "Which unit" in endpoint.text()
    assert not any(call in endpoint.text() for call in ("@everyone", "<!channel>"))


def test_what_failed_is_sent_later_unless_it_has_been_decided(world, endpoint):
    world.env["OPENFLOWS_NOTIFY"], endpoint.status = endpoint.url, 500
    for title in "ab":
        world.play(title, plan=ASKS)
    world.run("a", "b")
    with serving(world, workers=0) as board:
        wait_until(lambda: board.metric("notifications_total", outcome="failed"), "a failure")
        assert endpoint.refused[0]["title"] == "OpenFlows: 2 notices"

        board.decide("T-1", "cancel")
        endpoint.status = 200

        wait_until(lambda: endpoint.heard, "the next try")
        assert ("T-1" in endpoint.text(), "T-2" in endpoint.text()) == (False, True)
        log = str(board.stop())
    assert "URL 1 of OPENFLOWS_NOTIFY failed" in log
    assert "planted" not in log


def test_a_budget_that_runs_out_is_told(world, endpoint):
    model = ScriptedModel({}, overnight.USAGE)
    world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
    world.env["OPENFLOWS_NOTIFY"] = endpoint.url
    world.configure(limits={"day_usd": 0.25})
    world.play("weeks", plan=overnight.ASK * 2)
    with model.running(), serving(world) as board:
        board.submit("weeks")

        wait_until(lambda: "T-1 needs you" in endpoint.text(), "the ticket that it stopped")
        assert endpoint.text().count("Today's budget is spent: $0.3") == 1
        assert board.metric("budget_left_usd") == 0
        assert board.metric("person_requests_total", reason="budget") == 1


def test_a_flows_announced_end_and_a_step_that_nobody_takes_are_news(home, store):
    ends = Transition(
        ["queued"],
        Retried,
        lambda ticket, *_: finish(ticket, "delivered", public_reason("It runs.")),
    )
    flow = Flow(
        "goal", "busy", PendingStep(step="plan", role="forge"), [ends], announced=["delivered"]
    )
    engine = Engine(home, build_registry({}), FlowCatalog([flow], []), store)
    store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
    goal = Ticket(id="T-1", tenant="acme", flow="goal", title="A waitlist", base="b", branch="b")
    engine.apply(goal, Submitted(), "me")

    notifier = Notifier("http://board")

    def news(later=0, engine=engine):
        fleet = FleetSnapshot(engine)
        fleet.now += later
        return [notifier.render(home, each) for each in notifier.collect(engine, fleet).values()]

    assert news(5000) == []  # however long it had been in the queue when the workers left
    assert "No worker is running for 1 ticket of acme" in news(5001 + STUCK_SECONDS)[0]
    engine.apply(goal, Retried(), "me")
    assert news() == ["T-1 is delivered: A waitlist (acme)\nIt runs.\nhttp://board/tickets/T-1"]
    assert news(2 * 24 * 3600) == []
    assert (
        news(engine=replace(engine, catalog=FlowCatalog([replace(flow, announced=())], []))) == []
    )


@pytest.mark.integration
def test_a_notification_has_nothing_private_and_no_secret(home):
    share_scanner_cache(home.home)
    ticket = Ticket(id="T-1", tenant="acme", flow="change", title="weeks", base="b", branch="b")

    def sent(ticket):
        return (
            Notifier("http://board").render(home, Notification("needs you", ticket)).split("\n")[:2]
        )

    pointer, quote = "`openflows show T-1` has the details.", f"Is {token()} still valid?"
    assert sent(ticket.with_reason("Its last output: /home/ada"))[1] == pointer
    assert (
        sent(ticket.with_reason(TicketReason("/home/ada", "It failed.")))[1]
        == f"It failed. {pointer}"
    )
    assert sent(ticket.with_reason(public_reason(quote)))[1] == REDACTED
    assert sent(ticket.replace(title=quote))[0] == f"T-1 needs you: {REDACTED} (acme)"


def test_an_answer_is_announced_counted_and_shown_on_the_board(world, endpoint):
    world.env["OPENFLOWS_NOTIFY"] = endpoint.url
    world.play("weeks", plan="h conclude --notes 'It is <b>20</b>.'")
    with serving(world) as board:
        board.submit("weeks")
        board.reaches("answered")
        wait_until(lambda: "T-1 is answered" in endpoint.text(), "the notification")

        assert "It is <b>20</b>." in endpoint.text()
        page = board.ask("GET", "/tickets/T-1").text
        assert "It is &lt;b&gt;20&lt;/b&gt;." in page
        assert "The platform saw no command or check run." in page
        assert "If you disagree" in page
        assert board.metric("tickets_finished_total", state="answered") == 1
