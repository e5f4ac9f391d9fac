"""What an attempt is doing, as another process reads it."""

import json

import pytest

from harness.runner.activity import ActivityTracker, CommandTracker
from harness.runtimes.catalog import RUNTIMES
from harness.tickets.events import Cancelled
from nexus.daemon.reconciler import reconcile
from tests.unit.harness.store.helpers import claim, submit


@pytest.fixture
def lease(engine):
    return claim(engine, submit(engine))


@pytest.fixture
def tracker(store, lease):
    return ActivityTracker(store, lease, 30)


@pytest.fixture
def read(store, tracker):
    def publish_and_read():
        tracker.publish()
        return store.leases.find_activities([store.tickets.get("T-1")]).get("T-1")

    return publish_and_read


def test_the_latest_is_shown_and_then_the_one_that_it_interrupted(store, tracker, read):
    with tracker.report("command", "openflows-harness tests red"):
        command = read()
        with tracker.report("check", "unit"):
            assert (read().kind, read().subject) == ("check", "unit")
        assert read() == command
    assert read().kind == "working"
    assert read().since < command.since == pytest.approx(store.now(), abs=20)


def test_only_a_change_or_a_renewal_is_written_and_it_expires(redis, lease, tracker, read):
    first = read()
    assert 0 < redis.ttl(lease.activity_key) <= 30
    redis.delete(lease.activity_key)  # as its expiry would

    assert read() is None
    tracker.publish(renew=True)
    assert read() == first


def test_it_goes_with_the_lease(engine, redis, lease, read):
    assert read()
    engine.apply(engine.store.tickets.get("T-1"), Cancelled(actor="me"), "me")

    assert read() is None
    assert not redis.exists(lease.activity_key)


def test_a_superseded_attempt_is_not_shown(engine, lease, tracker, read):
    engine.store.leases.expire(lease)
    reconcile(engine)
    claim(engine, engine.store.tickets.get("T-1"))

    with tracker.report("model"):
        assert read() is None


def from_claude_code(**block):
    return json.dumps({"message": {"content": [block]}})


def asks(name, command):
    return from_claude_code(type="tool_use", id=name, name="Bash", input={"command": command})


def test_of_claude_codes_commands_the_first_unfinished_one_is_running(tracker, read):
    commands = CommandTracker(RUNTIMES["claude-code"], tracker)
    for line in asks("a", "make"), asks("b", "make test"), "[]", "{", '{"message": {"content": 1}}':
        commands.read_line(line)
    assert read().subject == "make"

    commands.read_line(from_claude_code(type="tool_result", tool_use_id="a"))
    assert read().subject == "make test"
    commands.end_all()
    assert read().kind == "working"


def test_of_codexs_the_latest_is_shown(tracker, read):
    commands = CommandTracker(RUNTIMES["codex"], tracker)

    def tell(event, command):
        item = {"type": "command_execution", "id": command, "command": command}
        commands.read_line(json.dumps({"type": event, "item": item}))
        return read().subject

    assert tell("item.started", "serve") == "serve"
    assert tell("item.started", "curl") == "curl"
    assert tell("item.completed", "curl") == "serve"


def test_a_command_is_one_short_line_that_a_terminal_will_not_obey(tracker, read):
    commands = CommandTracker(RUNTIMES["claude-code"], tracker)
    commands.read_line(asks("a", "\x1b[2Jls\nNext: \u202e\ud800" + "x" * 9000))

    assert read().subject == "ls Next: \ufffd\ufffd".ljust(199, "x") + "…"
