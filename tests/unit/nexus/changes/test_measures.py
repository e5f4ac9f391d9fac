"""What the metrics make of the change flow's waits and stops."""

import pytest

from harness.tickets import change_events, events
from harness.tickets.flow import wait_at_gate
from harness.tickets.measures import find_request, split_wait
from harness.tickets.ticket import BenchmarkCaseRef, Gate
from harness.tickets.transition import apply_event
from tests.catalog import CHANGE
from tests.unit.nexus.changes.test_transitions import Life

LIMITS = dict.fromkeys(["attempts", "faults", "review_rounds", "plan_rounds", "wait_minutes"], 1)
RED = change_events.CiNeedsDecision(checks=("ci",), reason="Red.")


def after(life, event):
    """The ticket before any worker takes its next step."""
    event = event(life) if callable(event) else event
    return event, apply_event(CHANGE, life.ticket, event, life.registry)


def request(life, event):
    return find_request(life.ticket.replace(version=1), *after(life, event))


def reviewed(verdict):
    return lambda life: change_events.Reviewed(judgement=life.judgement(verdict))


@pytest.mark.parametrize(
    ("step", "event", "reason"),
    [
        ("review_plan", lambda life: life.decision("reject", person=False), "rounds"),
        ("review_plan", events.Blocked(reason="r", cause="budget"), "budget"),
        ("build", events.Blocked(reason="Which?", asked=True), "question"),
        ("build", events.Blocked(reason="r", cause="account"), "provider"),
        ("build", events.Blocked(reason="r"), "other"),
        ("build", events.AttemptFailed(reason="r"), "attempts"),
        (
            "build",
            lambda life: events.PlatformFaulted(fence=life.ticket.fence, reason=""),
            "faults",
        ),
        ("build", events.Postponed(reason="r", seconds=61), "outage"),
        ("build", events.Postponed(reason="r"), None),
        ("review", reviewed("approve"), "merge"),
        ("review", reviewed("needs_human"), "review"),
        ("review", reviewed("reject"), "rounds"),
        ("merge", change_events.PushNeedsApproval(paths=("p",), patch="b"), "push"),
        ("merge", RED, "ci"),
        ("merge", RED.replace(required=("ci",)), "ci"),
        ("merge", change_events.Merged(commit="m"), None),
        (None, RED, "ci"),
        (None, lambda life: life.decision("reject"), "question"),
        (None, events.HostCommandIgnored(reason="r"), None),
        (None, events.Paused(actor="ada"), None),
    ],
)
def test_each_stop_is_one_request_with_its_reason(step, event, reason):
    assert request(Life(step, limits=LIMITS), event) == reason


def test_a_plan_and_a_features_gate_are_requests_and_nothing_in_a_benchmark_is():
    life = Life("review_plan", plan={"approval": "human"})
    approval = life.decision("approve", person=False)
    at_a_gate = wait_at_gate(life.ticket, "judged", Gate(name="criteria", subject="s"), "")

    assert request(life, approval) == "plan"
    assert find_request(life.ticket, approval, at_a_gate) == "decision"
    life.ticket = life.ticket.replace(trial=BenchmarkCaseRef(within=("T-9",), repository="r"))
    assert request(life, events.Blocked(reason="r")) is None


def test_a_pause_is_time_with_a_person_and_no_request():
    life = Life("build")
    life.does(events.Paused(actor="ada"))
    stop = events.Interrupted(fence=life.ticket.fence, worker="w", reason="paused")

    assert request(life, stop) is None
    assert split_wait(life.does(stop), 60) == {"person": 60}


def test_branch_protection_is_a_request_once_waiting_has_not_helped():
    life, held = (
        Life("merge"),
        change_events.MergeBlocked(reason="It needs a review.", by_protection=True),
    )
    reasons = []
    while life.ticket.work:
        reasons.append(request(life, held))
        life.does(held)

    assert reasons == [None] * 4 + ["code_host"]


@pytest.mark.parametrize(
    ("step", "event", "waits"),
    [
        ("plan", change_events.ContractProposed(contract="c"), {"retry": 0, "worker": 60}),
        ("build", events.Postponed(reason="r", seconds=45), {"retry": 45, "worker": 15}),
        ("build", events.InputsStale(reason="r"), {"tickets": 60}),
        ("review", reviewed("approve"), {"person": 60}),
        (None, lambda life: life.decision("approve"), {"merge_queue": 60}),
        ("merge", change_events.MergeBlocked(reason="CI has not finished."), {"ci": 60}),
        (
            "merge",
            change_events.MergeBlocked(reason="Queued.", enqueued="abc"),
            {"merge_queue": 60},
        ),
    ],
)
def test_a_minute_between_steps_goes_to_what_was_waited_for(step, event, waits):
    _, ticket = after(Life(step), event)

    assert split_wait(ticket, 60) == waits
