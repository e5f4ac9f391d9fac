"""Start a repository's discovery, or resume it with a person's new input."""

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
from nexus.features.discovery.documents.evidence import EvidenceSource, EvidenceSources, ProductIdea
from nexus.features.discovery.state import file_sync, records, tickets
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, PHASE_STARTS, USER_SUPPLIED
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.gates import RELEASE
from nexus.features.discovery.state.records import DiscoveryState
from nexus.intake.submission import draft_ticket
from nexus.intake.tenants import TenantBinding, reject_library_tenant
from nexus.protocol.tasks import TaskText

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

    @property
    def merge_approver(self) -> str:
        return self.person if self.merges else ""


def read_sources(paths: Sequence[Path]) -> dict[str, str]:
    """Read each file as plain text. Quotations are matched by word, so tables need no parsing."""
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
    engine: Engine, binding: TenantBinding, request: DiscoverRequest, base: str
) -> Ticket:
    if request.budget is not None and not 0 < request.budget < math.inf:
        raise InputError("--budget must be more than 0 dollars.")
    reject_library_tenant(binding.tenant)
    latest = tickets.find_latest_discovery(engine.store, binding.tenant.name)
    if latest and not binding.host.has_base(latest.base):
        renamed = follow_branch(engine.store, binding.tenant, binding.host, latest.base)
        latest = latest.replace(base=renamed or latest.base)
    if latest and base not in ("", latest.base):
        raise InputError(f"This repository's discovery, {latest.id}, is on {latest.base}.")
    if latest is None or latest.finished:
        return _start(engine, binding, request, latest, latest.base if latest else base)
    editor = _DiscoveryEditor(engine, latest.tenant, latest.id, DiscoveryState.of(latest))
    given = editor.build_input_artifacts(request)
    if given and not binding.host.is_empty():
        tree = binding.host.mirror.list_files(binding.host.fetch(latest.base))
        for name in given:
            if file_sync.has_unsynced_edit(editor.project, name, tree):
                path = FIXED_SPECS[name].path
                raise InputError(f"{path} has changed too. First run `openflows discover` alone.")
    event = records.DiscoveryResumed(
        given=given,
        title=request.idea.title if request.idea else "",
        revisit=editor.resolve_revisit(request.revisit),
        once_more=_list_retries(engine.store, latest, request.revisit),
        budget=request.budget,
        approves_merges=request.merge_approver,
    )
    return engine.apply(latest, event, request.person)


def _start(
    engine: Engine,
    binding: TenantBinding,
    request: DiscoverRequest,
    earlier: Ticket | None,
    base: str,
) -> Ticket:
    """Start a discovery. An ended ticket cannot change, so this one inherits `earlier`'s state."""
    (tenant, host, _), store = binding, engine.store
    if host.is_empty() and base not in ("", tenant.base):
        raise InputError(f"With no commits, the repository can only begin on {tenant.base}.")
    name = store.tickets.next_id()
    editor = _DiscoveryEditor(engine, tenant.name, name, _DEFAULT_STATE)
    if earlier:
        editor.inherit(earlier)
    if not host.is_empty():
        editor.read_repository(binding, base or tenant.base)
    if not request.idea and "idea" not in editor.project.artifacts:
        command = 'openflows discover "IDEA"'
        raise InputError(f"{tenant.name} has no discovery yet. Begin with: {command}")
    is_first = "rules" not in editor.project.artifacts
    given = editor.build_input_artifacts(request, with_defaults=True)
    project = editor.project = editor.project.with_artifacts(given)
    if is_first:  # the person has just given these rules, so they need no approval
        rules, own = editor.docs.get("rules", GovernanceRules), project.artifacts["rules"]
        own = own.replace(confirmed=own.content, confirmed_by=request.person)
        project = project.with_artifacts({"rules": own}).replace(level=rules.level, mode=rules.mode)
    if revisit := editor.resolve_revisit(request.revisit):
        project = project.mark_for_redo(revisit)
    task = TaskText(editor.docs.get("idea", ProductIdea).title, "")
    ticket = draft_ticket(tenant, host, task, name, base, records.DISCOVERY).replace(
        goal_usd=request.budget or engine.registry.limits.goal_usd,
        children=earlier.children if earlier else (),
        guidance=earlier.guidance if earlier else (),
        caused_by=f"It goes on from {earlier.id}" if earlier else "",
    )
    once_more = (*project.given_up_on, *_list_retries(store, ticket, request.revisit))
    project = project.replace(approves_merges=request.merge_approver, given_up_on=once_more)
    tickets.link_successor(store, tenant.name, earlier, name)
    return engine.apply(ticket.with_flow_data(project), Submitted(), request.person)


def _list_retries(store: SharedStore, discovery: Ticket, revisit: str) -> tuple[float, ...]:
    """Find the ended releases, so that `--revisit release` offers each flag that was left off."""
    children = tickets.load_children(store, discovery) if revisit == RELEASE else ()
    return tuple(t.created for t in children if t.flow == tickets.RELEASE_FLOW and t.finished)


class _DiscoveryEditor:
    """Edits a discovery's state, and stores its blobs under one ticket."""

    def __init__(self, engine: Engine, tenant: str, ticket: str, project: DiscoveryState) -> None:
        self._engine, self._ticket, self.project = engine, ticket, project
        self._blobs = engine.store.blobs(tenant)

    @property
    def docs(self) -> ArtifactStore:
        return ArtifactStore(self.project, self._blobs.find, self._engine.registry.tools)

    def _put_blob(self, text: str) -> str:
        return self._blobs.put(text.encode(), self._ticket)

    def inherit(self, earlier: Ticket) -> None:
        """Take over its state and blobs, since retention spares only the latest discovery."""
        failed = (
            t.created for t in tickets.load_children(self._engine.store, earlier) if t.fell_short
        )
        was = DiscoveryState.of(earlier).clear_pending()
        self.project = was.replace(given_up_on=(*was.given_up_on, *failed))
        blobs = {blob for a in was.artifacts.values() for blob in (a.content, a.landed)}
        blobs.update(source.sha256 for source in self.docs.get("sources", EvidenceSources).sources)
        for content in filter(None, map(self._blobs.find, filter(None, blobs))):
            self._blobs.put(content, self._ticket)

    def read_repository(self, binding: TenantBinding, base: str) -> None:
        try:
            tip = binding.host.fetch(base)
            synced = file_sync.sync_files(self.docs, binding.host.mirror, tip, self._put_blob)
        except NeedsOperatorError as error:
            raise InputError(str(error)) from error
        self.project = self.project.with_synced_files(synced) if synced else self.project

    def build_input_artifacts(
        self, request: DiscoverRequest, *, with_defaults: bool = False
    ) -> dict[str, records.DiscoveryArtifact]:
        docs, found = self.docs, dict[str, Document]()
        lacking = set(USER_SUPPLIED) - self.project.artifacts.keys() if with_defaults else set()
        if request.level or request.mode or "rules" in lacking:
            was = _DEFAULT_STATE if "rules" in lacking else docs.get("rules", GovernanceRules)
            level, mode = request.level or was.level, request.mode or was.mode
            found["rules"] = GovernanceRules(level=level, mode=mode)
        if request.idea:
            found["idea"] = ProductIdea(title=request.idea.title, text=request.idea.body)
        if request.sources or "sources" in lacking:
            earlier = () if "sources" in lacking else docs.get("sources", EvidenceSources).sources
            found["sources"] = self._add_sources(earlier, request.sources)
        drafts = (ArtifactDraft(docs, FIXED_SPECS[name], each) for name, each in found.items())
        return {
            each.spec.name: each.as_artifact(records.ArtifactAuthor(by=request.person))
            for each in drafts
            if self._put_blob(each.content)[: records.SHORT_HASH]
            != self.project.hash_of(each.spec.name)
        }

    def _add_sources(
        self, earlier: Sequence[EvidenceSource], texts: dict[str, str]
    ) -> EvidenceSources:
        """A file with a known name replaces that source, and keeps its id."""
        sources = {each.name: each.model_dump() for each in earlier}
        old = self.project.artifacts.get("sources")
        last = max((int(name[3:]) for name in (*old.parts, *old.retired)), default=0) if old else 0
        for name, text in texts.items():
            if name not in sources:
                last += 1
                sources[name] = {"id": f"SRC{last}", "name": name}
            sources[name]["sha256"] = self._put_blob(text)
        return validate_model(EvidenceSources, {"sources": list(sources.values())}, "--evidence")

    def resolve_revisit(self, wanted: str) -> str:
        if wanted == RELEASE:
            return ""
        name = PHASE_STARTS.get(wanted, wanted)
        known = [n for n in (*PHASE_STARTS, *self.project.artifacts) if n not in USER_SUPPLIED]
        if wanted and wanted not in known:
            hint = did_you_mean(wanted[:80], known)
            raise InputError(
                f"--revisit: there is no `{one_line(wanted, 40)}`{hint}. "
                f"Name an artifact, or a phase: {format_list([*PHASE_STARTS, RELEASE], 10)}."
            )
        if wanted and name not in self.project.artifacts:
            raise InputError(f"--revisit: the discovery has not got as far as {wanted}.")
        return name
