"""File each case of a benchmark run as an ordinary ticket, in a repository of its own.

A workspace can read every object of its repository's mirror. In a shared repository, an agent
could read other runs' answers, or the commit that its case was derived from.
"""

import shutil
from pathlib import Path

from harness.base.record import decode_files
from harness.base.settings import Settings
from harness.config.registry import Registry
from harness.git.command import Git
from harness.git.mirror import GitMirror, list_mirrors
from harness.hosts.local import LocalCodeHost
from harness.runner.attempt import Attempt
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.store.tenant_records import BenchmarkCase, BenchmarkSuite
from harness.tickets.change import ChangeState
from harness.tickets.ticket import UNBORN, BenchmarkCaseRef, LibraryVersion, Ticket, TicketPurpose
from nexus.features.goals.state import GoalState
from nexus.features.learning.benchmark.runs import (
    BENCH,
    BenchmarkCasesCreated,
    BenchmarkRun,
    BenchmarkSetup,
)
from nexus.features.learning.library.active_version import MAIN
from nexus.intake.children import reserve_child_ids, submit_child
from nexus.intake.submission import draft_ticket
from nexus.protocol.tasks import parse_task

_FOLDER = "bench"


def draft_run(
    store: SharedStore,
    tenant: str,
    suite: BenchmarkSuite,
    name: str,
    library: LibraryVersion | None = None,
) -> Ticket:
    """The ticket for one run of `suite`. The caller submits it."""
    blob = store.blobs(tenant).put(suite.model_dump_json().encode(), name)
    return Ticket(
        id=name,
        tenant=tenant,
        flow=BENCH,
        title=f"Run the {suite.name} suite",
        base=MAIN,
        branch="",
        in_library=True,
        library=library or LibraryVersion(),
    ).with_flow_data(BenchmarkRun(suite=suite.name, blob=blob))


def load_suite(attempt: Attempt) -> BenchmarkSuite:
    run = BenchmarkRun.of(attempt.ticket)
    return BenchmarkSuite.model_validate_json(attempt.get_blob(run.blob))


def select_cases(suite: BenchmarkSuite, registry: Registry) -> list[BenchmarkCase]:
    """The cases that can run. Goals are left out if SENTINEL has no agent to judge them."""
    has_judges = registry.agents["sentinel"].runtime != "none"
    return [case for case in suite.cases if has_judges or case.flow == "change"]


def create_cases(attempt: Attempt) -> BenchmarkCasesCreated:
    suite = load_suite(attempt)
    cases = select_cases(suite, attempt.registry)
    for case, name in zip(cases, reserve_child_ids(attempt, len(cases)), strict=True):
        if not attempt.store.tickets.exists(name):
            submit_child(attempt, _draft_case(attempt, suite, case, name))
    return BenchmarkCasesCreated(
        setting=BenchmarkSetup.of(suite, attempt.library, attempt.registry)
    )


def _draft_case(attempt: Attempt, suite: BenchmarkSuite, case: BenchmarkCase, name: str) -> Ticket:
    run, settings = attempt.ticket, attempt.engine.settings
    # Tickets of one tenant and base share a merge queue and file claims, so each gets its own base.
    folder, base = settings.folder(_FOLDER) / name, f"trunk-{name}"
    _remove_repository(settings, folder)
    folder.mkdir()
    hashes = "sha256" if len(case.commit) == 64 else "sha1"
    git = Git(folder, isolated=True)
    git("init", "--quiet", "--bare", f"--initial-branch={base}", f"--object-format={hashes}")
    host = LocalCodeHost(settings, str(folder))
    task = parse_task(case.task)
    ticket = draft_ticket(attempt.tenant, host, task, name, base, case.flow).replace(
        in_library=False,
        library=run.library,
        trial=BenchmarkCaseRef(within=(*run.lineage, run.id), repository=str(folder)),
        caused_by=f"The case {case.name} of {run.id}",
        purpose=TicketPurpose(kind="case", name=case.name),
        goal_usd=case.usd,
    )
    if case.flow == "goal":
        return ticket.replace(pinned=UNBORN).with_flow_data(GoalState(asker=BENCH, auto=True))
    tree = write_case_tree(settings, host.mirror, case, solved=False)
    host.advance_base(base, "", host.mirror.commit(tree, [], "Start"))
    return ticket.replace(config=suite.config).with_flow_data(ChangeState(standing_approver=BENCH))


def write_case_tree(
    settings: Settings, mirror: GitMirror, case: BenchmarkCase, *, solved: bool
) -> str:
    """Write the case's starting tree into `mirror`. If `solved`, write its reference tree."""
    if not case.commit:
        files = decode_files(case.start | case.hidden if solved else case.start)
        return mirror.with_files(mirror.write_empty_tree(), files)
    source = LocalCodeHost(settings, case.repository)
    [commit] = source.fetch_revisions(case.commit if solved else f"{case.commit}^")
    mirror.copy_tree(source.mirror, tree := source.mirror.get_tree(commit))
    return tree


def remove_finished_cases(engine: Engine) -> None:
    """Delete the case repositories of the runs that have ended."""
    tickets = engine.store.tickets
    for folder in (engine.settings.home / _FOLDER).glob("T-*"):
        trial = tickets.get(folder.name).trial if tickets.exists(folder.name) else None
        if trial and tickets.get(trial.run).finished:
            _remove_repository(engine.settings, folder)


def _remove_repository(settings: Settings, folder: Path) -> None:
    for each in (*list_mirrors(settings, str(folder)), folder):
        shutil.rmtree(each, ignore_errors=True)
