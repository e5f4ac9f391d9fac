"""`checkout` and `handback`."""

from contextlib import closing

from harness.base.text import format_list
from harness.hosts.local_repo import find_repo_root
from harness.hosts.user_branch import UserBranch
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState
from nexus.cli import env, terminal
from nexus.cli.local import LocalBackend
from nexus.cli.options import Id, Json, Notes, Repo
from nexus.operations import takeover
from nexus.operations.actions import describe_action
from nexus.protocol.operations import ACT
from nexus.protocol.requests import ActionRequest, TicketRequest


def checkout(ticket: Id, repo: Repo = ".", json: Json = False) -> int:
    with closing(LocalBackend(env.load_settings())) as backend:
        engine = backend.engine
        context, branch = _open_branch(engine, ticket, repo)
        branch.require_committed()
        backend.wait_for_pause(backend.call(ACT, ActionRequest(id=ticket, action="pause")).id)
        held = takeover.checkout(engine, backend.actor, TicketRequest(id=ticket))
        change = ChangeState.of(held)
        assert change.checked_out is not None
        branch.add_lfs_objects(context.mirror, change.checked_out.lfs_objects)
        branch.switch_to(context.mirror, change.checked_out.head, change.is_ours)
        terminal.say(
            f"Switched to {held.branch}, with all of {held.id}'s work so far. An agent wrote it, "
            "so read it before you run it.",
            stderr=json,
        )
        return backend.follow_up(describe_action(engine, held), json)


def handback(ticket: Id, notes: Notes = "", repo: Repo = ".", json: Json = False) -> int:
    with closing(LocalBackend(env.load_settings())) as backend:
        engine = backend.engine
        context, branch = _open_branch(engine, ticket, repo)
        if branch.is_checked_out:
            branch.require_committed()
            if untracked := branch.list_uncommitted(untracked=True):
                terminal.warn(f"Not committed, and so not included: {format_list(untracked)}.")
        bundle = branch.bundle(context.mirror)
        request = takeover.HandbackRequest(ticket=ticket, bundle=bundle, notes=notes)
        taken = takeover.handback(engine, backend.actor, request)
        if not context.tenant.is_hosted:
            branch.switch_away(taken.base)
        return backend.follow_up(describe_action(engine, taken), json)


def _open_branch(engine: Engine, ticket: str, repo: str) -> tuple[TicketContext, UserBranch]:
    context = TicketContext(engine, engine.store.tickets.get(ticket))
    takeover.require_change(context.ticket)
    branch = UserBranch(find_repo_root(repo), context.ticket.branch)
    context.refresh_base()
    branch.require_clone_of(context.mirror)
    return context, branch
