"""Give a paused ticket's work to a person, and take their commits back."""

from forge_agent.steps import BUILD
from harness.base.errors import InputError, NotAllowedError
from harness.base.globs import GlobSet
from harness.base.record import Record
from harness.base.text import format_list
from harness.changes.external_pushes import list_exempt_paths, store_thawed_tests
from harness.changes.unfinished_work import commit_unfinished_work
from harness.runner.command import clean_note
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change_events import CheckedOut, HandedBack
from harness.tickets.ticket import Ticket
from nexus.operations.requests import Actor, apply_request, load_ticket
from nexus.protocol.requests import TicketRequest


class HandbackRequest(Record):
    ticket: str
    bundle: bytes  # the person's commits, as a git bundle
    notes: str = ""


def require_change(ticket: Ticket) -> None:
    if ticket.flow != "change":
        raise NotAllowedError(f"{ticket.id} is not a change, so it has no branch to take over.")


def checkout(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    """Store all of a paused ticket's work as `checked_out`. Its checkpoint stays, for `resume`."""
    context = TicketContext(engine, load_ticket(engine, request))
    require_change(context.ticket)
    commits, earlier = (
        commit_unfinished_work(context, BUILD.checkpoint_name),
        context.change.checked_out,
    )
    if earlier:  # on which they may have built
        context.restore_commits(earlier)
        if context.mirror.get_tree(earlier.head) == context.mirror.get_tree(commits.head):
            return context.ticket
    return apply_request(engine, actor, request, context.ticket, CheckedOut(commits=commits))


def handback(engine: Engine, actor: Actor, request: HandbackRequest) -> Ticket:
    notes = clean_note(request.notes, "--notes")
    context = TicketContext(engine, engine.store.tickets.get(request.ticket))
    ticket, mirror = context.ticket, context.mirror
    require_change(ticket)
    if not ticket.waits_for_a_person:
        advice = "" if ticket.finished else f" First run `openflows checkout {ticket.id}`."
        raise NotAllowedError(f"{ticket.id} is {ticket.state}.{advice}")
    given = context.head
    if checked_out := context.change.checked_out:
        context.restore_commits(checked_out)
        given = checked_out.head
    head, pushed = mirror.unbundle(request.bundle), context.change.theirs
    if pushed and not (mirror.contains(given, pushed) or mirror.contains(head, pushed)):
        raise NotAllowedError(
            f"Someone has pushed {pushed[:10]} to {ticket.branch} since it was checked out. "
            "Pull that, and hand it back again."
        )
    if context.change.adopted and not mirror.contains(head, context.change.pushed):
        raise NotAllowedError(
            f"{ticket.id} mends somebody else's PR, whose commits are never rewritten. Put yours "
            f"on top of {context.change.pushed[:10]}, and hand it back again."
        )
    if not context.compare(head).edits:
        raise InputError(
            f"{ticket.branch} changes nothing against {ticket.base}. Commit your work."
        )
    if missing := context.clones.contents.fetch(head).missing_lfs_files:
        raise InputError(
            f"The repository lacks the Git LFS objects of {format_list(missing)}. Run "
            f"`git lfs push origin {ticket.branch}`, and hand it back again."
        )
    lfs_objects = {*ticket.commits.lfs_objects, *(checked_out.lfs_objects if checked_out else ())}
    event = HandedBack(
        actor=actor.name,
        onto=ticket.commits.head,
        commits=context.store_commits(head).replace(lfs_objects=sorted(lfs_objects)),
        notes=notes,
        thawed=store_thawed_tests(context, given, head),
        unvetted=_list_unvetted(context, given, head),
    )
    # First, or FORGE's next attempt could bring back edits that the person took out.
    if checked_out:
        engine.store.checkpoints.discard(ticket, BUILD.checkpoint_name, ticket.fence)
    return engine.apply(ticket, event, actor.name, fence=ticket.fence)


def _list_unvetted(context: TicketContext, given: str, head: str) -> tuple[str, ...]:
    """List FORGE's edits outside its contract. A person does not answer for those they left."""
    if not context.change.contract:
        return ()
    before, claimed = context.compare(given), GlobSet(context.contract.files)
    theirs = {edit.path for edit in context.mirror.list_edits(given, head)}
    theirs |= list_exempt_paths(context, before)
    return tuple(e.path for e in before.edits if e.path not in claimed and e.path not in theirs)
