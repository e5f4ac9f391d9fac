"""Hold a story's build and merge while any artifact behind it is edited, stale or unapproved."""

from collections.abc import Mapping

from harness.base.text import format_list
from harness.git.mirror import TreeEntry
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState
from harness.tickets.events import InputsStale
from harness.tickets.ticket import Ticket
from nexus.features.discovery.state import tickets
from nexus.features.discovery.state.artifact_specs import get_spec
from nexus.features.discovery.state.file_sync import has_unsynced_edit
from nexus.features.discovery.state.records import (
    DiscoveryState,
)


def explain_hold(
    project: DiscoveryState, ticket: Ticket, tree: Mapping[str, TreeEntry] | None = None
) -> str:
    """Say why it is held, if it is. With the base's `tree`, unsynced edits count too."""
    story = ChangeState.of(ticket).story
    assert story is not None
    names, status = tickets.list_source_artifacts(story.id), project.compute_statuses()
    inputs = project.collect_dependencies(names)
    edited = (name for name in inputs if tree and has_unsynced_edit(project, name, tree))
    if paths := sorted(get_spec(name).path for name in edited):
        return f"{story.id} rests on {format_list(paths)}, which changed."
    if any(status.get(name) != "confirmed" for name in {*names, *inputs}):
        return f"What {story.id} rests on has changed."
    is_current = tickets.compute_version(project, story.id) == story.version
    return "" if is_current else f"{story.id} has changed."


def check_hold(context: TicketContext) -> InputsStale | None:
    if not context.change.story:
        return None
    discovery = tickets.find_discovery(context.store, context.ticket)
    tree = context.mirror.list_files(context.tip)
    if why := explain_hold(DiscoveryState.of(discovery), context.ticket, tree):
        then = f"It goes on, or is replaced, once {discovery.id} has the story confirmed again."
        reason = f"Held: {why} {then}"
        return InputsStale(reason=reason, public=reason)
    return None
