"""Talk to a ticket: give it guidance, or ask about its change."""

from functools import partial

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.runner.command import clean_note
from harness.runner.engine import Engine
from harness.tickets.change import ChangeState
from harness.tickets.events import GuidanceGiven, Submitted
from harness.tickets.ticket import QUESTION_FLOW, Ticket, TicketPurpose
from nexus.intake.submission import submit_once
from nexus.operations.line_notes import join_notes
from nexus.operations.requests import Actor, apply_request, load_ticket
from nexus.protocol.requests import TicketRequest


def say(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    ticket = load_ticket(engine, request)
    if not (text := join_notes(request, "The text")):
        raise InputError("The text is empty. Say what the agents should know.")
    return apply_request(engine, actor, request, ticket, GuidanceGiven(actor=actor.name, text=text))


def ask(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    """Return a new ticket, which ends with the answer. The one asked about is left as it is."""
    subject, tickets = load_ticket(engine, request), engine.store.tickets
    if not (text := clean_note(request.notes, "The question")):
        raise InputError("The question is empty.")
    if not can_be_asked_about(subject):
        raise NotAllowedError(f"{subject.id} is not a change. Ask about one of its tickets.")
    draft = partial(_draft_question, engine, subject, text)
    if actor.acts:
        key = f"ask:{subject.id}:{actor.acts[0]}"
        return tickets.get(submit_once(engine, subject.tenant, key, draft, actor.name))
    return engine.apply(draft(tickets.next_id()), Submitted(), actor.name)


def can_be_asked_about(ticket: Ticket) -> bool:
    return ticket.flow in ("change", "pull")


def _draft_question(engine: Engine, subject: Ticket, text: str, name: str) -> Ticket:
    blobs, contract = engine.store.blobs(subject.tenant), ChangeState.of(subject).contract
    commits, discussion = subject.commits, subject.discussion
    read = (contract, discussion.blob, *discussion.pictures.values())
    for blob in filter(None, (*read, commits.patch, *commits.bundles)):
        if (content := blobs.find(blob)) is None:
            raise NotAllowedError(f"The work of {subject.id} is no longer kept. See `retention`.")
        blobs.put(content, name)  # so that it lasts as long as the question
    question = Ticket(
        id=name,
        tenant=subject.tenant,
        flow=QUESTION_FLOW,
        title=one_line(f"About {subject.id}: {text}", 120),
        body=text,
        base=subject.base,
        branch=subject.branch,
        config=subject.config,
        model=subject.model,
        purpose=TicketPurpose(kind="question", name=subject.id),
        discussion=discussion,
        commits=commits.replace(merge_in=""),
    )
    return question.with_flow_data(ChangeState(contract=contract))
