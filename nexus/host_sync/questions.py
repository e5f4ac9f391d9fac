"""Starts a ticket for `/openflows ask`, and posts its answer where the question was asked."""

from harness.base.markup import md_inline
from harness.hosts.api import HostApi, ItemRef
from harness.runner.ticket_context import TicketContext
from harness.tickets.ticket import ANSWERED
from nexus.host_sync.comments import HumanComment
from nexus.host_sync.posts import list_items, make_marker, post_once, question_id
from nexus.host_sync.redaction import postable_reason, redact
from nexus.host_sync.status_text import MAX_ANSWER_CHARACTERS, quote_whole
from nexus.operations import conversation
from nexus.operations.requests import Actor
from nexus.protocol.requests import TicketRequest


def start_question(context: TicketContext, comment: HumanComment) -> None:
    """The comment is read at every poll, and starts one ticket."""
    subject = context.ticket
    request = TicketRequest(id=subject.id, notes=comment.placed_text)
    question = conversation.ask(context.engine, Actor(comment.author, [comment.act]), request)
    sync_store = context.store.host_sync(subject.tenant)
    if (state := sync_store.get(question.id)).asked_on is None:
        item = comment.item or list_items(subject)[-1]
        sync_store.put(question.id, state.replace(asked_on=(item.kind, item.number)))


def post_answer(context: TicketContext, api: HostApi) -> None:
    """A question that was asked elsewhere, as in a terminal, is not answered on the code host."""
    ticket, settings = context.ticket, context.engine.settings
    sync_store = context.store.host_sync(ticket.tenant)
    state = sync_store.get(ticket.id)
    if not state.asked_on or state.version >= ticket.version:
        return
    if ticket.state == ANSWERED or ticket.waits_for_a_person:
        asked = md_inline(redact(settings, ticket.body), 300)
        heading = "Answer to" if ticket.finished else f"{ticket.id} could not answer"
        reason = quote_whole(postable_reason(settings, ticket, MAX_ANSWER_CHARACTERS))
        marker = make_marker(state.secret, question_id(ticket), kind="answer")
        post_once(api, ItemRef(*state.asked_on), marker, f"**{heading}:** {asked}\n\n{reason}")
    sync_store.put(ticket.id, state.replace(version=ticket.version))
