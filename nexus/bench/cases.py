"""Set a run's cases out, each as an ordinary ticket in a repository of its own.

A workspace borrows every object of its repository's mirror. In a shared one, an agent could read
other runs' answers, or the very commit that its case was derived from.
"""

import shutil
from pathlib import Path

from harness.git import Git
from harness.hosts.local import LocalHost
from harness.records.change import Change
from harness.records.files import decoded
from harness.records.registry import Registry
from harness.records.suite import Case, Suite
from harness.records.ticket import UNBORN, Pin, Purpose, Ticket, Trial
from harness.settings import Settings
from harness.steps.attempt import Attempt
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from harness.workspaces.mirror import Mirror, mirrors_of
from nexus.bench.facts import BENCH, Run, SetOut, Setting
from nexus.engine.intake import draft, parse_task
from nexus.flows.children import numbers, submit
from nexus.flows.goal.facts import Goal
from nexus.library.adoption import MAIN

_FOLDER = "bench"


def new_run(
    store: SharedStore, tenant: str, suite: Suite, name: str, pin: Pin | None = None
) -> Ticket:
    """Not stored yet."""
    blob = store.blobs(tenant).put(suite.model_dump_json().encode(), name)
    return Ticket(
        id=name,
        tenant=tenant,
        flow=BENCH,
        title=f"Run the {suite.name} suite",
        base=MAIN,
        branch="",
        in_library=True,
        library=pin or Pin(),
    ).knowing(Run(suite=suite.name, blob=blob))


def suite_of(attempt: Attempt) -> Suite:
    return Suite.model_validate_json(attempt.recall(Run.of(attempt.ticket).blob))


def cases_for(suite: Suite, registry: Registry) -> list[Case]:
    """A goal needs judges."""
    has_judges = registry.agents["sentinel"].runtime != "none"
    return [case for case in suite.cases if has_judges or case.flow == "change"]


def set_out(attempt: Attempt) -> SetOut:
    suite = suite_of(attempt)
    cases = cases_for(suite, attempt.registry)
    for case, name in zip(cases, numbers(attempt, len(cases)), strict=True):
        if not attempt.store.tickets.exists(name):
            submit(attempt, _ticket(attempt, suite, case, name))
    return SetOut(setting=Setting.of(suite, attempt.library, attempt.registry))


def _ticket(attempt: Attempt, suite: Suite, case: Case, name: str) -> Ticket:
    run, settings = attempt.ticket, attempt.platform.settings
    # Tickets with one tenant and base share a merge queue and their claims, so no two have one.
    folder, base = settings.folder(_FOLDER) / name, f"trunk-{name}"
    _remove(settings, folder)
    folder.mkdir()
    hashes = "sha256" if len(case.commit) == 64 else "sha1"
    Git(folder, isolated=True)(
        "init", "--quiet", "--bare", f"--initial-branch={base}", f"--object-format={hashes}"
    )
    host = LocalHost(settings, str(folder))
    ticket = draft(attempt.tenant, host, parse_task(case.task), name, base, case.flow).but(
        in_library=False,
        library=run.library,
        trial=Trial(within=(*run.lineage, run.id), repository=str(folder)),
        caused_by=f"The case {case.name} of {run.id}",
        purpose=Purpose(kind="case", name=case.name),
        goal_usd=case.usd,
    )
    if case.flow == "goal":
        return ticket.but(pinned=UNBORN).knowing(Goal(asker=BENCH, auto=True))
    mirror = host.mirror
    host.land(base, "", mirror.commit(tree_of(settings, mirror, case, solved=False), [], "Start"))
    return ticket.but(config=suite.config).knowing(Change(standing_approver=BENCH))


def tree_of(settings: Settings, mirror: Mirror, case: Case, *, solved: bool) -> str:
    """Put the case's start into `mirror`, or else the tree that has its hidden tests."""
    if not case.commit:
        files = decoded(case.start | case.hidden if solved else case.start)
        return mirror.with_files(mirror.empty_tree(), files)
    source = LocalHost(settings, case.repository)
    [commit] = source.fetch_revisions(case.commit if solved else f"{case.commit}^")
    mirror.copy_tree(source.mirror, tree := source.mirror.tree_of(commit))
    return tree


def clear_away(platform: Platform) -> None:
    """The repositories of the runs that have ended."""
    tickets = platform.store.tickets
    for folder in (platform.settings.home / _FOLDER).glob("T-*"):
        trial = tickets.get(folder.name).trial if tickets.exists(folder.name) else None
        if trial and tickets.get(trial.run).finished:
            _remove(platform.settings, folder)


def _remove(settings: Settings, folder: Path) -> None:
    for each in (*mirrors_of(settings, str(folder)), folder):
        shutil.rmtree(each, ignore_errors=True)
