"""A story is not built or merged while anything that it rests on is in doubt."""

from collections.abc import Mapping

from harness.base.text import format_list
from harness.git.mirror import TreeEntry
from harness.runner.ticket_context import TicketContext
from harness.store.shared import SharedStore
from harness.tickets.change import ChangeState
from harness.tickets.events import InputsStale
from harness.tickets.ticket import Ticket
from nexus.features.discovery.state.artifact_specs import get_spec
from nexus.features.discovery.state.file_sync import has_unsynced_edit
from nexus.features.discovery.state.records import (
    DiscoveryState,
    collect_dependencies,
    compute_statuses,
)
from nexus.features.discovery.state.tickets import (
    compute_version,
    find_latest_discovery,
    list_source_artifacts,
)


def find_discovery(store: SharedStore, child: Ticket) -> Ticket:
    """Its parent, or the one that has taken that up again."""
    return find_latest_discovery(store, child.tenant) or store.tickets.get_in_tenant(
        child.tenant, child.parent
    )


def explain_hold(
    project: DiscoveryState, ticket: Ticket, tree: Mapping[str, TreeEntry] | None = None
) -> str:
    """With the base's `tree`, an edit counts that the discovery has not read yet."""
    story = ChangeState.of(ticket).story
    assert story is not None
    names, status = list_source_artifacts(story.id), compute_statuses(project)
    beneath = collect_dependencies(project, names)
    if paths := sorted(
        get_spec(n).path for n in beneath if tree and has_unsynced_edit(project, n, tree)
    ):
        return f"{story.id} rests on {format_list(paths)}, which changed."
    if any(status.get(name) != "confirmed" for name in {*names, *beneath}):
        return f"What {story.id} rests on has changed."
    return f"{story.id} has changed." * (compute_version(project, story.id) != story.version)


def check_hold(context: TicketContext) -> InputsStale | None:
    if not context.change.story:
        return None
    discovery = find_discovery(context.store, context.ticket)
    tree = context.mirror.list_files(context.tip)
    if why := explain_hold(DiscoveryState.of(discovery), context.ticket, tree):
        then = f"It goes on, or is replaced, once {discovery.id} has the story confirmed again."
        reason = f"Held: {why} {then}"
        return InputsStale(reason=reason, public=reason)
    return None
