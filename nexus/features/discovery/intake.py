"""Begin a repository's discovery, or take it up again with what a person has brought."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.text import format_list, one_line, printable
from harness.changes.renames import follow_branch
from harness.config.parsing import did_you_mean, read_text, validate_model
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.tickets.events import Submitted
from harness.tickets.ticket import Ticket
from nexus.features.discovery.documents.base import Document, Level, Mode
from nexus.features.discovery.documents.delivery import GovernanceRules
from nexus.features.discovery.documents.evidence import EvidenceSources, ProductIdea
from nexus.features.discovery.state import file_sync
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, PHASE_STARTS, USER_SUPPLIED
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.gates import RELEASE
from nexus.features.discovery.state.records import (
    DISCOVERY,
    SHORT_HASH,
    ArtifactAuthor,
    DiscoveryArtifact,
    DiscoveryResumed,
    DiscoveryState,
)
from nexus.features.discovery.state.tickets import (
    RELEASE_FLOW,
    find_latest_discovery,
    link_successor,
    load_children,
)
from nexus.intake.submission import TaskText, draft_ticket
from nexus.intake.tenants import TenantBinding, reject_library_tenant

MAX_SOURCE_BYTES, MAX_SOURCES = 1 << 20, 100
_DEFAULT_STATE = DiscoveryState(level="beta", mode="standard")


class DiscoverRequest(NamedTuple):
    person: str
    idea: TaskText | None
    sources: dict[str, str]  # each file's text, by its name
    level: Level | None
    mode: Mode | None
    revisit: str
    budget: float | None
    merges: bool


def read_sources(paths: Sequence[Path]) -> dict[str, str]:
    """A quotation is matched word by word, so a table's rows need no parsing."""
    if len(paths) > MAX_SOURCES:
        raise InputError(f"--evidence takes up to {MAX_SOURCES} files.")
    found: dict[str, str] = {}
    for path in paths:
        text, name = read_text(path, MAX_SOURCE_BYTES), one_line(path.name)
        if "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
            raise InputError(
                f"{path} is not plain text. Save it as text, Markdown or CSV, in UTF-8."
            )
        if not (text := printable("\n".join(text.splitlines())).strip()):
            raise InputError(f"{path} is empty.")
        if found.setdefault(name, text) != text:
            raise InputError(f"Two files of evidence are called {name}. Rename one.")
    return found


def start_or_resume(
    engine: Engine, binding: TenantBinding, brought: DiscoverRequest, base: str
) -> Ticket:
    if brought.budget is not None and not 0 < brought.budget < math.inf:
        raise InputError("--budget must be more than 0 dollars.")
    reject_library_tenant(binding.tenant)
    latest = find_latest_discovery(engine.store, binding.tenant.name)
    if latest and not binding.host.has_base(latest.base):
        renamed = follow_branch(engine.store, binding.tenant, binding.host, latest.base)
        latest = latest.replace(base=renamed or latest.base)
    if latest and base not in ("", latest.base):
        raise InputError(f"This repository's discovery, {latest.id}, is on {latest.base}.")
    if latest is None or latest.finished:
        return _start(engine, binding, brought, latest, latest.base if latest else base)
    desk = _DiscoveryEditor(engine, latest.tenant, latest.id, DiscoveryState.of(latest))
    given = desk.input_artifacts(brought)
    if given and not binding.host.is_empty():
        tree = binding.host.mirror.list_files(binding.host.fetch(latest.base))
        for name in (
            name for name in given if file_sync.has_unsynced_edit(desk.project, name, tree)
        ):
            raise InputError(
                f"{FIXED_SPECS[name].path} has changed too. First run `openflows discover` alone."
            )
    event = DiscoveryResumed(
        given=given,
        title=brought.idea.title if brought.idea else "",
        revisit=desk.resolve_revisit(brought.revisit),
        once_more=_releases_to_retry(engine.store, latest, brought),
        budget=brought.budget,
        approves_merges=brought.person * brought.merges,
    )
    return engine.apply(latest, event, brought.person)


def _start(
    engine: Engine,
    binding: TenantBinding,
    brought: DiscoverRequest,
    earlier: Ticket | None,
    base: str,
) -> Ticket:
    """One that has ended cannot change, so a new ticket goes on from its records."""
    (tenant, host, _), store = binding, engine.store
    if host.is_empty() and base not in ("", tenant.base):
        raise InputError(f"With no commits, the repository can only begin on {tenant.base}.")
    name = store.tickets.next_id()
    desk = _DiscoveryEditor(engine, tenant.name, name, _DEFAULT_STATE)
    if earlier:
        desk.inherit(earlier)
    if not host.is_empty():
        desk.read_repository(binding, base or tenant.base)
    if not brought.idea and "idea" not in desk.project.artifacts:
        raise InputError(
            f'{tenant.name} has no discovery yet. Begin with: openflows discover "IDEA"'
        )
    is_first = "rules" not in desk.project.artifacts
    project = desk.project = desk.project.with_artifacts(
        desk.input_artifacts(brought, with_defaults=True)
    )
    if is_first:  # they are the person's own words, so there is no change to agree to
        rules, own = desk.shelf.get("rules", GovernanceRules), project.artifacts["rules"]
        own = own.replace(confirmed=own.content, confirmed_by=brought.person)
        project = project.with_artifacts({"rules": own}).replace(level=rules.level, mode=rules.mode)
    if revisit := desk.resolve_revisit(brought.revisit):
        project = project.mark_for_redo(revisit)
    task = TaskText(desk.shelf.get("idea", ProductIdea).title, "")
    ticket = draft_ticket(tenant, host, task, name, base, DISCOVERY).replace(
        goal_usd=brought.budget or engine.registry.limits.goal_usd,
        children=earlier.children if earlier else (),
        guidance=earlier.guidance if earlier else (),
        caused_by=f"It goes on from {earlier.id}" if earlier else "",
    )
    once_more = (*project.given_up_on, *_releases_to_retry(store, ticket, brought))
    project = project.replace(
        approves_merges=brought.person * brought.merges, given_up_on=once_more
    )
    link_successor(store, tenant.name, earlier, name)
    return engine.apply(ticket.with_flow_data(project), Submitted(), brought.person)


def _releases_to_retry(
    store: SharedStore, discovery: Ticket, brought: DiscoverRequest
) -> tuple[float, ...]:
    """To revisit the release is to be offered each flag that was left off."""
    children = load_children(store, discovery) if brought.revisit == RELEASE else ()
    return tuple(t.created for t in children if t.flow == RELEASE_FLOW and t.finished)


class _DiscoveryEditor:
    """A project, with its contents stored under one ticket."""

    def __init__(self, engine: Engine, tenant: str, ticket: str, project: DiscoveryState) -> None:
        self._engine, self._ticket, self.project = engine, ticket, project
        self._blobs = engine.store.blobs(tenant)

    @property
    def shelf(self) -> ArtifactStore:
        return ArtifactStore(self.project, self._blobs.find, self._engine.registry.tools)

    def _put_blob(self, text: str) -> str:
        return self._blobs.put(text.encode(), self._ticket)

    def inherit(self, earlier: Ticket) -> None:
        """Retention spares only the latest discovery, so all that it stored changes hands."""
        fallen = (t.created for t in load_children(self._engine.store, earlier) if t.fell_short)
        was = DiscoveryState.of(earlier).clear_pending()
        self.project = was.replace(given_up_on=(*was.given_up_on, *fallen))
        blobs = {blob for a in was.artifacts.values() for blob in (a.content, a.landed)}
        blobs.update(source.sha256 for source in self.shelf.get("sources", EvidenceSources).sources)
        for content in filter(None, map(self._blobs.find, filter(None, blobs))):
            self._blobs.put(content, self._ticket)

    def read_repository(self, binding: TenantBinding, base: str) -> None:
        try:
            news = file_sync.sync_files(
                self.shelf, binding.host.mirror, binding.host.fetch(base), self._put_blob
            )
        except NeedsOperatorError as obstacle:
            raise InputError(str(obstacle)) from obstacle
        self.project = self.project.with_synced_files(news) if news else self.project

    def input_artifacts(
        self, brought: DiscoverRequest, *, with_defaults: bool = False
    ) -> dict[str, DiscoveryArtifact]:
        shelf, found = self.shelf, dict[str, Document]()
        lacking = set(USER_SUPPLIED) - self.project.artifacts.keys() if with_defaults else set()
        if brought.level or brought.mode or "rules" in lacking:
            was = _DEFAULT_STATE if "rules" in lacking else shelf.get("rules", GovernanceRules)
            found["rules"] = GovernanceRules(
                level=brought.level or was.level, mode=brought.mode or was.mode
            )
        if brought.idea:
            found["idea"] = ProductIdea(title=brought.idea.title, text=brought.idea.body)
        if brought.sources or "sources" in lacking:
            earlier = (
                EvidenceSources() if "sources" in lacking else shelf.get("sources", EvidenceSources)
            )
            found["sources"] = self._with_sources(earlier, brought.sources)
        drafts = (
            ArtifactDraft(shelf, FIXED_SPECS[name], document) for name, document in found.items()
        )
        return {
            each.slot.name: each.as_artifact(ArtifactAuthor(by=brought.person))
            for each in drafts
            if self._put_blob(each.content)[:SHORT_HASH] != self.project.hash_of(each.slot.name)
        }

    def _with_sources(self, earlier: EvidenceSources, texts: dict[str, str]) -> EvidenceSources:
        """A file with a known name replaces that source, and keeps its id."""
        sources = {each.name: each.model_dump() for each in earlier.sources}
        old = self.project.artifacts.get("sources")
        last = max((int(name[3:]) for name in (*old.parts, *old.retired)), default=0) if old else 0
        for name, text in texts.items():
            last += name not in sources
            sources.setdefault(name, {"id": f"SRC{last}", "name": name})["sha256"] = self._put_blob(
                text
            )
        return validate_model(EvidenceSources, {"sources": list(sources.values())}, "--evidence")

    def resolve_revisit(self, wanted: str) -> str:
        if wanted == RELEASE:
            return ""
        name = PHASE_STARTS.get(wanted, wanted)
        known = [n for n in (*PHASE_STARTS, *self.project.artifacts) if n not in USER_SUPPLIED]
        if wanted and wanted not in known:
            raise InputError(
                f"--revisit: there is no `{one_line(wanted, 40)}`{did_you_mean(wanted[:80], known)}. "
                f"Name an artifact, or a phase: {format_list([*PHASE_STARTS, RELEASE], 10)}."
            )
        if wanted and name not in self.project.artifacts:
            raise InputError(f"--revisit: the discovery has not got as far as {wanted}.")
        return name
