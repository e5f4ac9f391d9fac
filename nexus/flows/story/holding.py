"""A story is not built or merged while anything that it rests on is in doubt."""

from collections.abc import Mapping
from dataclasses import replace

from harness.records.change import ChangeState
from harness.records.events import InputsStale
from harness.records.ticket import Ticket
from harness.steps.dossier import TicketContext
from harness.steps.step import AgentStep
from harness.store.shared import SharedStore
from harness.text import format_list
from harness.workspaces.mirror import TreeEntry
from nexus.flows.discovery.edits import has_unsynced_edit
from nexus.flows.discovery.facts import DiscoveryState
from nexus.flows.discovery.kinds import get_spec
from nexus.flows.discovery.orders import compute_version, list_source_artifacts
from nexus.flows.discovery.staleness import collect_dependencies, compute_statuses
from nexus.flows.discovery.succession import find_latest_discovery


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


def check_hold(dossier: TicketContext) -> InputsStale | None:
    if not dossier.change.story:
        return None
    discovery = find_discovery(dossier.store, dossier.ticket)
    tree = dossier.mirror.list_files(dossier.tip)
    if why := explain_hold(DiscoveryState.of(discovery), dossier.ticket, tree):
        then = f"It goes on, or is replaced, once {discovery.id} has the story confirmed again."
        reason = f"Held: {why} {then}"
        return InputsStale(reason=reason, public=reason)
    return None


def with_hold_check(step: AgentStep) -> AgentStep:
    return replace(step, shortcut=lambda attempt: check_hold(attempt) or step.shortcut(attempt))
