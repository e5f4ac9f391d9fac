import pytest

from harness.base.errors import NotAllowedError
from harness.config.registry import build_registry
from harness.tickets.events import Blocked, Cancelled, Decided
from harness.tickets.ticket import Decision, Ticket
from harness.tickets.transition import apply_event
from nexus.features.discovery.stories import release
from nexus.features.discovery.stories.release import FLOW


def after(ticket, *happenings):
    for event in happenings:
        if ticket.work:
            ticket = ticket.replace(work=ticket.work.replace(worker="host:1"))
        ticket = apply_event(FLOW, ticket, event, build_registry({}))
    return ticket


@pytest.fixture
def staged():
    names = {"id": "T-1", "tenant": "t", "title": "x", "base": "trunk", "branch": "b"}
    ticket = Ticket(**names, flow="release", state="deploying", work=release.DEPLOY.work)
    return after(
        ticket.with_flow_data(release.ReleaseState(flag="s1")),
        release.ReleaseDeployed(commit="c" * 40),
    )


def approval(ticket, **more):
    return Decided(decision=Decision.at_gate(ticket.gate, "ada", "approve", "").replace(**more))


def test_only_a_person_turns_a_flag_on(staged):
    with pytest.raises(NotAllowedError, match="Only a person"):
        after(staged, approval(staged, person=False))


def test_a_release_that_is_cancelled_before_its_scan_turns_its_flag_off(staged):
    on = release.FlagTurnedOn(environment="production", settles_in=20)
    ending = after(staged, approval(staged), on, Cancelled(actor="ada"))
    assert ending.work.step == "turn_off"
    assert after(ending, release.FlagTurnedOff()).state == "cancelled"
    given_up = after(ending, Blocked(reason="Unleash is away."), Cancelled(actor="ada"))
    assert given_up.reason == "Cancelled by ada. See that s1 is off."
