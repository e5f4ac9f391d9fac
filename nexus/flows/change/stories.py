"""What a change goes through only if it builds a story."""

from typing import Any

from forge_agent.steps import BUILD, REVISE
from harness.lifecycle.flow import block, proceed
from harness.records.change import Change, Standing, subject_of
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.story import ArchitectAsked, CriterionBegun, Story
from harness.records.ticket import Ticket
from harness.text import count, one_line
from nexus.flows.change.judging import onwards
from nexus.flows.change.moves import noting, require, send_back
from nexus.flows.story.consulting import CONSULT, Consulted
from nexus.flows.story.signoffs import SignedOff


def _story(ticket: Ticket) -> Story:
    story = Change.of(ticket).story
    assert story is not None
    return story


def _noting(ticket: Ticket, **facts: Any) -> Ticket:
    return noting(ticket, story=_story(ticket).but(**facts))


def criterion_begun(ticket: Ticket, event: CriterionBegun, _: Registry) -> Ticket:
    return _noting(ticket, begun=_story(ticket).begun | {event.criterion: event.failed_first})


def architect_asked(ticket: Ticket, event: ArchitectAsked, registry: Registry) -> Ticket:
    ticket = _noting(ticket, question=event.question).struck("questions")
    if (times := ticket.strikes["questions"]) > registry.limits.plan_rounds:
        why = (
            f"FORGE has asked the architect {count(times, 'time')}: {one_line(event.question, 600)}"
        )
        return block(ticket, public(why), "consulting", CONSULT.work)
    return proceed(ticket, "consulting", CONSULT.work)


def consulted(ticket: Ticket, event: Consulted, _: Registry) -> Ticket:
    story = _story(ticket)
    ticket = _noting(ticket, question="", decisions=(*story.decisions, event.record))
    said = f'To "{one_line(story.question, 300)}", the architect decided: {event.answer}'
    ticket = ticket.but(feedback=(*ticket.feedback, f"{said} Follow {event.record}."))
    if Change.of(ticket).findings:
        return proceed(ticket, "revising", REVISE.work)
    return proceed(ticket, "building", BUILD.work)


def signed_off(ticket: Ticket, event: SignedOff, registry: Registry) -> Ticket:
    require(event.subject == subject_of(ticket), "That is about other work.")
    story = _story(ticket)
    ticket = _noting(ticket, probes=event.probes or story.probes, seen=event.seen or story.seen)
    if event.bugs:
        standing = Standing(level=3, defects=len(event.bugs))
        return send_back(_noting(ticket, signed={}), event.bugs, registry, standing)
    return onwards(_noting(ticket, signed=story.signed | {event.by: event.subject}), registry)
