"""A story is not built or merged while anything that it rests on is in doubt."""

from collections.abc import Mapping
from dataclasses import replace

from harness.records.change import Change
from harness.records.events import PutOnHold
from harness.records.ticket import Ticket
from harness.steps.dossier import Dossier
from harness.steps.step import AgentStep
from harness.store.shared import SharedStore
from harness.text import listing
from harness.workspaces.mirror import Entry
from nexus.flows.discovery.edits import unread
from nexus.flows.discovery.facts import Project
from nexus.flows.discovery.kinds import slot_of
from nexus.flows.discovery.orders import made_from, version_of
from nexus.flows.discovery.staleness import foundations, statuses
from nexus.flows.discovery.succession import latest_discovery


def discovery_of(store: SharedStore, child: Ticket) -> Ticket:
    """Its parent, or the one that has taken that up again."""
    return latest_discovery(store, child.tenant) or store.tickets.of(child.tenant, child.parent)


def why_it_is_held(
    project: Project, ticket: Ticket, tree: Mapping[str, Entry] | None = None
) -> str:
    """With the base's `tree`, an edit counts that the discovery has not read yet."""
    story = Change.of(ticket).story
    assert story is not None
    names, status = made_from(story.id), statuses(project)
    beneath = foundations(project, names)
    if paths := sorted(slot_of(n).path for n in beneath if tree and unread(project, n, tree)):
        return f"{story.id} rests on {listing(paths)}, which changed."
    if any(status.get(name) != "confirmed" for name in {*names, *beneath}):
        return f"What {story.id} rests on has changed."
    return f"{story.id} has changed." * (version_of(project, story.id) != story.version)


def hold(dossier: Dossier) -> PutOnHold | None:
    if not dossier.change.story:
        return None
    discovery = discovery_of(dossier.store, dossier.ticket)
    tree = dossier.mirror.files(dossier.tip)
    if why := why_it_is_held(Project.of(discovery), dossier.ticket, tree):
        then = f"It goes on, or is replaced, once {discovery.id} has the story confirmed again."
        reason = f"Held: {why} {then}"
        return PutOnHold(reason=reason, public=reason)
    return None


def unless_held(step: AgentStep) -> AgentStep:
    return replace(step, shortcut=lambda attempt: hold(attempt) or step.shortcut(attempt))
