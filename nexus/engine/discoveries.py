"""Begin a repository's discovery, or take it up again with what a person has brought."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import BadInput, Obstacle
from harness.records.documents import read_text, suggestion, validate
from harness.records.events import Submitted
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from harness.steps.renames import follow_branch
from harness.store.shared import SharedStore
from harness.text import listing, one_line, printable
from nexus.engine.binding import Binding, require_a_product
from nexus.engine.intake import Task, draft
from nexus.flows.discovery import edits
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.delivery import Rules
from nexus.flows.discovery.documents.worth import Idea, Sources
from nexus.flows.discovery.facts import (
    DISCOVERY,
    SHORT,
    Artifact,
    Origin,
    Project,
    Resumed,
)
from nexus.flows.discovery.governance import RELEASE, Level, Mode
from nexus.flows.discovery.kinds import FIXED, GIVEN, PHASE_STARTS
from nexus.flows.discovery.orders import RELEASE_FLOW, children_of
from nexus.flows.discovery.shelf import Draft, Shelf
from nexus.flows.discovery.succession import latest_discovery, succeed

MAX_SOURCE_BYTES, MOST_SOURCES = 1 << 20, 100
_DEFAULT = Project(level="beta", mode="standard")


class Brought(NamedTuple):
    person: str
    idea: Task | None
    sources: dict[str, str]  # each file's text, by its name
    level: Level | None
    mode: Mode | None
    revisit: str
    budget: float | None
    merges: bool


def read_sources(paths: Sequence[Path]) -> dict[str, str]:
    """A quotation is matched word by word, so a table's rows need no parsing."""
    if len(paths) > MOST_SOURCES:
        raise BadInput(f"--evidence takes up to {MOST_SOURCES} files.")
    found: dict[str, str] = {}
    for path in paths:
        text, name = read_text(path, MAX_SOURCE_BYTES), one_line(path.name)
        if "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
            raise BadInput(f"{path} is not plain text. Save it as text, Markdown or CSV, in UTF-8.")
        if not (text := printable("\n".join(text.splitlines())).strip()):
            raise BadInput(f"{path} is empty.")
        if found.setdefault(name, text) != text:
            raise BadInput(f"Two files of evidence are called {name}. Rename one.")
    return found


def take_up(platform: Platform, binding: Binding, brought: Brought, base: str) -> Ticket:
    if brought.budget is not None and not 0 < brought.budget < math.inf:
        raise BadInput("--budget must be more than 0 dollars.")
    require_a_product(binding.tenant)
    latest = latest_discovery(platform.store, binding.tenant.name)
    if latest and not binding.host.has_base(latest.base):
        renamed = follow_branch(platform.store, binding.tenant, binding.host, latest.base)
        latest = latest.but(base=renamed or latest.base)
    if latest and base not in ("", latest.base):
        raise BadInput(f"This repository's discovery, {latest.id}, is on {latest.base}.")
    if latest is None or latest.finished:
        return _begin(platform, binding, brought, latest, latest.base if latest else base)
    desk = _Desk(platform, latest.tenant, latest.id, Project.of(latest))
    given = desk.given(brought)
    if given and not binding.host.is_empty():
        tree = binding.host.mirror.files(binding.host.fetch(latest.base))
        for name in (name for name in given if edits.unread(desk.project, name, tree)):
            raise BadInput(
                f"{FIXED[name].path} has changed too. First run `openflows discover` alone."
            )
    event = Resumed(
        given=given,
        title=brought.idea.title if brought.idea else "",
        revisit=desk.to_revisit(brought.revisit),
        once_more=_to_release(platform.store, latest, brought),
        budget=brought.budget,
        approves_merges=brought.person * brought.merges,
    )
    return platform.apply(latest, event, brought.person)


def _begin(
    platform: Platform, binding: Binding, brought: Brought, earlier: Ticket | None, base: str
) -> Ticket:
    """One that has ended cannot change, so a new ticket goes on from its records."""
    (tenant, host, _), store = binding, platform.store
    if host.is_empty() and base not in ("", tenant.base):
        raise BadInput(f"With no commits, the repository can only begin on {tenant.base}.")
    name = store.tickets.next_id()
    desk = _Desk(platform, tenant.name, name, _DEFAULT)
    if earlier:
        desk.inherit(earlier)
    if not host.is_empty():
        desk.read(binding, base or tenant.base)
    if not brought.idea and "idea" not in desk.project.artifacts:
        raise BadInput(f'{tenant.name} has no discovery yet. Begin with: openflows discover "IDEA"')
    is_first = "rules" not in desk.project.artifacts
    project = desk.project = desk.project.having(desk.given(brought, with_defaults=True))
    if is_first:  # they are the person's own words, so there is no change to agree to
        rules, own = desk.shelf.get("rules", Rules), project.artifacts["rules"]
        own = own.but(confirmed=own.content, confirmed_by=brought.person)
        project = project.having({"rules": own}).but(level=rules.level, mode=rules.mode)
    if revisit := desk.to_revisit(brought.revisit):
        project = project.revisiting(revisit)
    task = Task(desk.shelf.get("idea", Idea).title, "")
    ticket = draft(tenant, host, task, name, base, DISCOVERY).but(
        goal_usd=brought.budget or platform.registry.limits.goal_usd,
        children=earlier.children if earlier else (),
        guidance=earlier.guidance if earlier else (),
        caused_by=f"It goes on from {earlier.id}" if earlier else "",
    )
    once_more = (*project.given_up_on, *_to_release(store, ticket, brought))
    project = project.but(approves_merges=brought.person * brought.merges, given_up_on=once_more)
    succeed(store, tenant.name, earlier, name)
    return platform.apply(ticket.knowing(project), Submitted(), brought.person)


def _to_release(store: SharedStore, discovery: Ticket, brought: Brought) -> tuple[float, ...]:
    """To revisit the release is to be offered each flag that was left off."""
    children = children_of(store, discovery) if brought.revisit == RELEASE else ()
    return tuple(t.created for t in children if t.flow == RELEASE_FLOW and t.finished)


class _Desk:
    """A project, with its contents stored under one ticket."""

    def __init__(self, platform: Platform, tenant: str, ticket: str, project: Project) -> None:
        self._platform, self._ticket, self.project = platform, ticket, project
        self._blobs = platform.store.blobs(tenant)

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.project, self._blobs.find, self._platform.registry.tools)

    def _keep(self, text: str) -> str:
        return self._blobs.put(text.encode(), self._ticket)

    def inherit(self, earlier: Ticket) -> None:
        """Retention spares only the latest discovery, so all that it stored changes hands."""
        fallen = (t.created for t in children_of(self._platform.store, earlier) if t.fell_short)
        was = Project.of(earlier).at_rest()
        self.project = was.but(given_up_on=(*was.given_up_on, *fallen))
        blobs = {blob for a in was.artifacts.values() for blob in (a.content, a.landed)}
        blobs.update(source.sha256 for source in self.shelf.get("sources", Sources).sources)
        for content in filter(None, map(self._blobs.find, filter(None, blobs))):
            self._blobs.put(content, self._ticket)

    def read(self, binding: Binding, base: str) -> None:
        try:
            news = edits.read(self.shelf, binding.host.mirror, binding.host.fetch(base), self._keep)
        except Obstacle as obstacle:
            raise BadInput(str(obstacle)) from obstacle
        self.project = self.project.after(news) if news else self.project

    def given(self, brought: Brought, *, with_defaults: bool = False) -> dict[str, Artifact]:
        shelf, found = self.shelf, dict[str, Document]()
        lacking = set(GIVEN) - self.project.artifacts.keys() if with_defaults else set()
        if brought.level or brought.mode or "rules" in lacking:
            was = _DEFAULT if "rules" in lacking else shelf.get("rules", Rules)
            found["rules"] = Rules(level=brought.level or was.level, mode=brought.mode or was.mode)
        if brought.idea:
            found["idea"] = Idea(title=brought.idea.title, text=brought.idea.body)
        if brought.sources or "sources" in lacking:
            earlier = Sources() if "sources" in lacking else shelf.get("sources", Sources)
            found["sources"] = self._with_sources(earlier, brought.sources)
        drafts = (Draft(shelf, FIXED[name], document) for name, document in found.items())
        return {
            each.slot.name: each.as_artifact(Origin(by=brought.person))
            for each in drafts
            if self._keep(each.content)[:SHORT] != self.project.hash_of(each.slot.name)
        }

    def _with_sources(self, earlier: Sources, texts: dict[str, str]) -> Sources:
        """A file with a known name replaces that source, and keeps its id."""
        sources = {each.name: each.model_dump() for each in earlier.sources}
        old = self.project.artifacts.get("sources")
        last = max((int(name[3:]) for name in (*old.parts, *old.retired)), default=0) if old else 0
        for name, text in texts.items():
            last += name not in sources
            sources.setdefault(name, {"id": f"SRC{last}", "name": name})["sha256"] = self._keep(
                text
            )
        return validate(Sources, {"sources": list(sources.values())}, "--evidence")

    def to_revisit(self, wanted: str) -> str:
        if wanted == RELEASE:
            return ""
        name = PHASE_STARTS.get(wanted, wanted)
        known = [n for n in (*PHASE_STARTS, *self.project.artifacts) if n not in GIVEN]
        if wanted and wanted not in known:
            raise BadInput(
                f"--revisit: there is no `{one_line(wanted, 40)}`{suggestion(wanted[:80], known)}. "
                f"Name an artifact, or a phase: {listing([*PHASE_STARTS, RELEASE], 10)}."
            )
        if wanted and name not in self.project.artifacts:
            raise BadInput(f"--revisit: the discovery has not got as far as {wanted}.")
        return name
