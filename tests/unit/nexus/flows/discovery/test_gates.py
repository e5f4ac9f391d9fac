from itertools import product
from typing import get_args

import pytest

from harness.errors import Refusal
from harness.lifecycle.transition import transition
from harness.records import events
from harness.records.registry import build_registry
from harness.records.ticket import Decision, Ticket
from nexus.flows.discovery import facts
from nexus.flows.discovery.agenda import TAKE_STOCK
from nexus.flows.discovery.facts import Advice, Project
from nexus.flows.discovery.governance import GATES, Level, Mode, applies, decided_at
from nexus.flows.discovery.staleness import statuses
from nexus.flows.discovery.tables import DISCOVERY
from tests.discovery import Papers

REGISTRY = build_registry({})
SETTINGS = list(product(get_args(Level), get_args(Mode)))


def after(ticket, *happenings):
    for event in happenings:
        if ticket.work and not ticket.work.worker:
            ticket = ticket.but(work=ticket.work.but(worker="host:1"))
        ticket = transition(DISCOVERY, ticket, event, REGISTRY)
    return ticket


def taking_stock(last, *unapproved):
    papers = Papers(last)
    for name in unapproved:
        papers.change(name, confirmed="")
    names = {"id": "T-1", "tenant": "t", "title": "x", "base": "trunk", "branch": "b"}
    ticket = Ticket(**names, flow="discovery", state="discovering", work=TAKE_STOCK.work)
    return ticket.knowing(papers.project)


@pytest.fixture
def at_the_gate():
    """A model has advised approval."""
    reached = facts.GateReached(gate="security", covers=("backlog", "threats"))
    ticket = after(taking_stock("threats", *reached.covers), reached)
    assert ticket.work.step == "advise_security"
    subject = Project.of(ticket).subject(reached.covers)
    advice = Advice(outcome="approve", reasons="Fine.", subject=subject, role="security")
    return after(ticket, facts.Advised(advice=advice), reached)


def decide(ticket, outcome, notes="", **more):
    decision = Decision.at(ticket.gate, "ada", outcome, notes).but(**more)
    return after(ticket, events.Decided(decision=decision))


@pytest.mark.parametrize("gate", ["security", "rules", "iteration", "release"])
def test_nothing_switches_these_gates_off(gate):
    assert all(applies(gate, *setting) for setting in SETTINGS)


def test_a_higher_level_or_the_strict_mode_never_has_fewer_gates():
    for gate, mode in product(GATES, get_args(Mode)):
        found = [applies(gate, level, mode) for level in get_args(Level)]
        assert found == sorted(found)
        assert applies(gate, "prototype", "strict")


def test_what_a_gate_that_is_off_covers_goes_to_the_next():
    assert decided_at("strategy", "prototype", "standard") == "scope"
    assert decided_at("evidence", "prototype", "lightweight") == "security"


def test_a_models_approval_is_shown_as_advice_and_opens_nothing(at_the_gate):
    assert at_the_gate.needs_a_decision
    assert "A model's advice, as security: approve." in at_the_gate.reason
    with pytest.raises(Refusal, match="Only a person"):
        decide(at_the_gate, "approve", person=False)


def test_an_approval_of_other_content_is_refused(at_the_gate):
    with pytest.raises(Refusal, match="has changed"):
        decide(at_the_gate, "approve", subject="earlier")


@pytest.mark.parametrize(
    "event",
    [
        facts.Assigned(artifact="pipeline"),
        facts.GateReached(gate="iteration", covers=("backlog",)),
        facts.Ordering(children=("T-2",), artifacts=("threats",)),
    ],
    ids=lambda event: event.kind,
)
def test_later_steps_are_refused_until_a_person_has_approved(event):
    with pytest.raises(Refusal, match="No person has approved threats"):
        after(taking_stock("threats", "threats"), event)
    assert after(taking_stock("threats"), event)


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
    project = Project.of(ticket)
    assert (project.rulings["security"].outcome, ticket.state) == (outcome, state)
    assert statuses(project)["threats"] == threats
    assert len(ticket.guidance) == (outcome == "approve with conditions")


def test_new_rules_are_not_in_force_until_a_person_agrees():
    looser = facts.Adopted(level="prototype", mode="discovery-reset")
    with pytest.raises(Refusal, match="No person has approved rules"):
        after(taking_stock("threats", "rules"), looser)
    assert statuses(Project.of(after(taking_stock("threats"), looser)))["evidence"] == "stale"


def test_a_pick_must_be_among_the_options():
    asking = after(taking_stock("opportunities"), facts.Asked(question="Which?", options=("O1",)))
    with pytest.raises(Refusal, match="one of O1"):
        decide(asking, "answer", "the first")
    assert list(Project.of(decide(asking, "answer", "o1.")).replies.values()) == ["O1"]


def test_a_story_that_its_reviewers_keep_refusing_stops():
    ticket, rounds = taking_stock("S1"), 0
    story = facts.Written(name="S1", artifact=Project.of(ticket).artifacts["S1"])
    objection = facts.Objected(story="S1", role="qa", objections=("AC1 cannot fail.",))
    while ticket.state != "blocked" and (rounds := rounds + 1) < 9:
        ticket = after(ticket, facts.Assigned(artifact="S1"), story)
        ticket = after(ticket, facts.Assigned(artifact="S1-test-plan"), objection)
    assert ticket.reason == "S1 was sent back 3 times. qa objects: AC1 cannot fail."
