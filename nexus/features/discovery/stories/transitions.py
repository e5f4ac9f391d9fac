"""The transitions of the change flow that only a story has."""

from functools import partial
from typing import Any

from forge_agent.steps import BUILD, REVISE
from harness.base.text import one_line, pluralise
from harness.config.registry import Registry
from harness.tickets.change import ChangeState, RoundProgress, review_subject
from harness.tickets.flow import Transition, advance, block
from harness.tickets.story import ArchitectAsked, CriterionBegun, StoryProgress
from harness.tickets.ticket import Ticket, public_reason
from nexus.changes.flow import BUILDING_STEPS
from nexus.changes.transitions.common import FORGE_STATES, request_revision, require, update_change
from nexus.changes.transitions.review import advance_to_merge
from nexus.features.discovery.stories.architect import CONSULT, ArchitectAnswered
from nexus.features.discovery.stories.signoffs import SIGN_OFFS, SignOffFinished


def _get_story(ticket: Ticket) -> StoryProgress:
    story = ChangeState.of(ticket).story
    assert story is not None
    return story


def _update_story(ticket: Ticket, **changes: Any) -> Ticket:
    return update_change(ticket, story=_get_story(ticket).replace(**changes))


def on_criterion_begun(ticket: Ticket, event: CriterionBegun, _: Registry) -> Ticket:
    begun = _get_story(ticket).begun | {event.criterion: event.failed_first}
    return _update_story(ticket, begun=begun)


def on_architect_asked(ticket: Ticket, event: ArchitectAsked, registry: Registry) -> Ticket:
    ticket = _update_story(ticket, question=event.question).increment("questions")
    if (times := ticket.strikes["questions"]) > registry.limits.plan_rounds:
        question = one_line(event.question, 600)
        why = f"FORGE has asked the architect {pluralise(times, 'time')}: {question}"
        return block(ticket, public_reason(why), "consulting", CONSULT.work)
    return advance(ticket, "consulting", CONSULT.work)


def on_architect_decided(ticket: Ticket, event: ArchitectAnswered, _: Registry) -> Ticket:
    story = _get_story(ticket)
    ticket = _update_story(ticket, question="", decisions=(*story.decisions, event.record))
    answer = f'To "{one_line(story.question, 300)}", the architect decided: {event.answer}'
    ticket = ticket.replace(feedback=(*ticket.feedback, f"{answer} Follow {event.record}."))
    if ChangeState.of(ticket).findings:
        return advance(ticket, "revising", REVISE.work)
    return advance(ticket, "building", BUILD.work)


def on_signed_off(ticket: Ticket, event: SignOffFinished, registry: Registry) -> Ticket:
    require(event.subject == review_subject(ticket), "That is about other work.")
    story = _get_story(ticket)
    probes, seen = event.probes or story.probes, event.seen or story.seen
    ticket = _update_story(ticket, probes=probes, seen=seen)
    if event.bugs:
        progress = RoundProgress(level=3, defects=len(event.bugs))
        return request_revision(_update_story(ticket, signed={}), event.bugs, registry, progress)
    signed = story.signed | {event.by: event.subject}
    return advance_to_merge(_update_story(ticket, signed=signed), registry)


TRANSITIONS = (
    Transition(FORGE_STATES, CriterionBegun, on_criterion_begun, BUILDING_STEPS),
    Transition(FORGE_STATES, ArchitectAsked, on_architect_asked, BUILDING_STEPS),
    Transition(["consulting"], ArchitectAnswered, on_architect_decided, [CONSULT.name]),
    Transition(["review_ready"], SignOffFinished, on_signed_off, list(SIGN_OFFS)),
)
MERGE_REQUIREMENTS = {
    str(name): partial(advance, state="review_ready", work=step.work)
    for name, step in SIGN_OFFS.items()
}
