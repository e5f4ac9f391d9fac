from itertools import product
from typing import get_args

import pytest

from harness.base.errors import NotAllowedError
from harness.config.registry import build_registry
from harness.tickets import events
from harness.tickets.ticket import Decision, Ticket
from harness.tickets.transition import apply_event
from nexus.features.discovery.documents.base import Level, Mode
from nexus.features.discovery.flow import DISCOVERY_FLOW
from nexus.features.discovery.next_work import FIND_NEXT_WORK
from nexus.features.discovery.state import records
from nexus.features.discovery.state.gates import GATES, find_deciding_gate, is_gate_enabled
from nexus.features.discovery.state.records import DiscoveryState, GateAdvice
from tests.discovery import SampleDiscovery

REGISTRY = build_registry({})
SETTINGS = list(product(get_args(Level), get_args(Mode)))


def after(ticket, *happenings):
    for event in happenings:
        if ticket.work and not ticket.work.worker:
            ticket = ticket.replace(work=ticket.work.replace(worker="host:1"))
        ticket = apply_event(DISCOVERY_FLOW, ticket, event, REGISTRY)
    return ticket


def finding_work(last, *unapproved):
    sample = SampleDiscovery(last)
    for name in unapproved:
        sample.change(name, confirmed="")
    names = {"id": "T-1", "tenant": "t", "title": "x", "base": "trunk", "branch": "b"}
    ticket = Ticket(**names, flow="discovery", state="discovering", work=FIND_NEXT_WORK.work)
    return ticket.with_flow_data(sample.project)


@pytest.fixture
def at_the_gate():
    """A model has advised approval."""
    reached = records.GateReached(gate="security", covers=("backlog", "threats"))
    ticket = after(finding_work("threats", *reached.covers), reached)
    assert ticket.work.step == "advise_security"
    subject = DiscoveryState.of(ticket).subject(reached.covers)
    advice = GateAdvice(outcome="approve", reasons="Fine.", subject=subject, role="security")
    return after(ticket, records.AdviceGiven(advice=advice), reached)


def decide(ticket, outcome, notes="", **more):
    decision = Decision.at_gate(ticket.gate, "ada", outcome, notes).replace(**more)
    return after(ticket, events.Decided(decision=decision))


@pytest.mark.parametrize("gate", ["security", "rules", "iteration", "release"])
def test_nothing_switches_these_gates_off(gate):
    assert all(is_gate_enabled(gate, *setting) for setting in SETTINGS)


def test_a_higher_level_or_the_strict_mode_never_has_fewer_gates():
    for gate, mode in product(GATES, get_args(Mode)):
        found = [is_gate_enabled(gate, level, mode) for level in get_args(Level)]
        assert found == sorted(found)
        assert is_gate_enabled(gate, "prototype", "strict")


def test_what_a_gate_that_is_off_covers_goes_to_the_next():
    assert find_deciding_gate("strategy", "prototype", "standard") == "scope"
    assert find_deciding_gate("evidence", "prototype", "lightweight") == "security"


def test_a_models_approval_is_shown_as_advice_and_opens_nothing(at_the_gate):
    assert at_the_gate.needs_a_decision
    assert "A model's advice, as security: approve." in at_the_gate.reason
    with pytest.raises(NotAllowedError, match="Only a person"):
        decide(at_the_gate, "approve", person=False)


def test_an_approval_of_other_content_is_refused(at_the_gate):
    with pytest.raises(NotAllowedError, match="has changed"):
        decide(at_the_gate, "approve", subject="earlier")


@pytest.mark.parametrize(
    "event",
    [
        records.ArtifactAssigned(artifact="pipeline"),
        records.GateReached(gate="iteration", covers=("backlog",)),
        records.ChildTicketsReserved(children=("T-2",), artifacts=("threats",)),
    ],
    ids=lambda event: event.kind,
)
def test_later_steps_are_refused_until_a_person_has_approved(event):
    with pytest.raises(NotAllowedError, match="No person has approved threats"):
        after(finding_work("threats", "threats"), event)
    assert after(finding_work("threats"), event)


@pytest.mark.parametrize(
    ("word", "notes", "outcome", "threats", "state"),
    [
        ("approve", "", "approve", "confirmed", "discovering"),
        ("approve", "Log each loan.", "approve with conditions", "confirmed", "discovering"),
        ("reject", "T1: weak", "revise", "stale", "discovering"),
        ("reject", "EV2: there is a return too", "send back", "stale", "discovering"),
        ("reject", "", "reject", "generated", "blocked"),
    ],
)
def test_the_five_outcomes(at_the_gate, word, notes, outcome, threats, state):
    ticket = decide(at_the_gate, word, notes)
    project = DiscoveryState.of(ticket)
    assert (project.rulings["security"].outcome, ticket.state) == (outcome, state)
    assert project.compute_statuses()["threats"] == threats
    assert len(ticket.guidance) == (outcome == "approve with conditions")


def test_new_rules_are_not_in_force_until_a_person_agrees():
    looser = records.GovernanceAdopted(level="prototype", mode="discovery-reset")
    with pytest.raises(NotAllowedError, match="No person has approved rules"):
        after(finding_work("threats", "rules"), looser)
    assert (
        DiscoveryState.of(after(finding_work("threats"), looser)).compute_statuses()["evidence"]
        == "stale"
    )


def test_a_pick_must_be_among_the_options():
    asking = after(
        finding_work("opportunities"), records.QuestionAsked(question="Which?", options=("O1",))
    )
    with pytest.raises(NotAllowedError, match="one of O1"):
        decide(asking, "answer", "the first")
    assert list(DiscoveryState.of(decide(asking, "answer", "o1.")).replies.values()) == ["O1"]


def test_a_story_that_its_reviewers_keep_refusing_stops():
    ticket, rounds = finding_work("S1"), 0
    story = records.ArtifactWritten(name="S1", artifact=DiscoveryState.of(ticket).artifacts["S1"])
    objection = records.StorySentBack(story="S1", role="qa", objections=("AC1 cannot fail.",))
    while ticket.state != "blocked" and (rounds := rounds + 1) < 9:
        ticket = after(ticket, records.ArtifactAssigned(artifact="S1"), story)
        ticket = after(ticket, records.ArtifactAssigned(artifact="S1-test-plan"), objection)
    assert ticket.reason == "S1 was sent back 3 times. qa objects: AC1 cannot fail."
