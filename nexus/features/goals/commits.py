"""The two commits that OpenFlows makes for a goal: the set-up, and the delivery report."""

import shlex
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import PurePosixPath

from harness.base.errors import NeedsOperatorError, PlatformError, UnavailableError
from harness.base.text import clip, format_list, numbered_names, one_line
from harness.changes.leaks import require_no_leak
from harness.config.repo_config import CONFIG_FILE, DESIGN_FILE
from harness.contracts.contract import parse_contract
from harness.git.mirror import GitMirror
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState
from harness.tickets.evidence import Observation
from harness.tickets.ticket import INCOMPLETE, NEXUS_ROLE, Ticket
from nexus.features.goals import hard_checks, state
from nexus.features.goals.delivery_text import render_contract, render_delivery
from nexus.features.goals.report import build_public_report
from nexus.features.goals.state import GoalCommitStarted, GoalConcluded, GoalState, is_goal
from nexus.host_sync.redaction import details_hint
from nexus.intake.children import draft_child, reserve_child_ids, submit_child
from nexus.protocol.tasks import TaskText
from sentinel.review import Review
from sentinel.steps import VERIFY

_MAX_PR_BODY = 60_000  # GitHub's limit is 65,536


def find_collisions(path: str, existing: Iterable[str]) -> list[str]:
    """The existing paths that a file at `path` would replace, ignoring case."""
    new = f"{path.casefold()}/"
    folded = ((other, f"{other.casefold()}/") for other in existing)
    return [other for other, old in folded if new.startswith(old) or old.startswith(new)]


def find_missing_files(
    mirror: GitMirror, commit: str, files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The `files` that `commit` lacks. Raises if one would replace a file of the owner's."""
    missing = {path: content for path, content in files.items() if not mirror.read(commit, path)}
    for path in missing:
        if others := find_collisions(path, mirror.list_files(commit)):
            raise NeedsOperatorError(
                f"This goal needs a {path}, and writing one would replace your "
                f"{one_line(others[0])}. Commit a {path} that is not empty, or move that away, "
                "then retry."
            )
    return missing


def choose_delivery_path(context: TicketContext, commits: Iterable[str]) -> str:
    """The first of DELIVERY.md, DELIVERY-2.md and so on that is free in all these commits.

    An earlier goal's report may be overwritten, unless somebody has edited it since.
    """
    reports, default = _find_earlier_reports(context), PurePosixPath(state.DELIVERY_FILE)
    taken = [
        path
        for commit in commits
        for path, entry in context.mirror.list_files(commit, recursive=False).items()
        if (path, entry.oid) not in reports
    ]
    paths = (f"{stem}{default.suffix}" for stem in numbered_names(default.stem))
    return next(path for path in paths if not find_collisions(path, taken))


def _find_earlier_reports(context: TicketContext) -> set[tuple[str, str]]:
    """The path and the git object id of each earlier goal's delivery report."""
    tickets, mirror, found = context.store.tickets, context.mirror, set()
    for end in state.DELIVERED, INCOMPLETE:
        ended = tickets.ended_since(context.ticket.tenant, end, 0)
        for goal in (GoalState.of(each) for each in ended if is_goal(each) and each.children):
            oid = goal.delivery_oid
            if not oid and mirror.has_commit(goal.commit):  # the first release stored no oid
                entry = mirror.list_files(goal.commit, recursive=False).get(goal.delivery_file)
                oid = entry.oid if entry else ""
            found.add((goal.delivery_file, oid))
    return found


def _create_branch(attempt: Attempt) -> state.GoalBranchCreated:
    ticket, host, mirror = attempt.ticket, attempt.host, attempt.mirror
    goal = GoalState.of(ticket)
    if not _has_landed(attempt, goal):
        start = "" if host.is_empty() else host.fetch(ticket.base)
        files = {
            CONFIG_FILE: goal.agreed.openflows_toml.encode(),
            DESIGN_FILE: attempt.get_blob(goal.design) if goal.design else b"",
        }
        files = {path: content for path, content in files.items() if content}
        new = find_missing_files(mirror, start, files) if start else files
        branch = ticket.branch if start else ticket.base
        if start and host.has_branch(branch):
            raise NeedsOperatorError(
                f"The branch {branch} is not this goal's. Rename it, then retry."
            )
        commit = _commit(attempt, start, new, f"Set up: {ticket.title}")
        _land(attempt, GoalCommitStarted(commit=commit, branch=branch, start=start), over="")
    design = mirror.list_files(GoalState.of(attempt.ticket).commit).get(DESIGN_FILE)
    design_file = design.oid if design and goal.ui else ""
    return state.GoalBranchCreated(at=attempt.store.now(), design_file=design_file)


def _has_landed(attempt: Attempt, goal: GoalState) -> bool:
    tip = attempt.host.fetch_branch_head(goal.branch) if goal.commit else ""
    return bool(tip) and attempt.mirror.contains(tip, goal.commit)


def _commit(attempt: Attempt, parent: str, files: Mapping[str, bytes], subject: str) -> str:
    approver = GoalState.of(attempt.ticket).approver
    commit = attempt.commit_approved(files, parent, subject, approver) if files else parent
    require_no_leak(attempt, commit, parent)
    return commit


def _land(attempt: Attempt, event: GoalCommitStarted, over: str) -> None:
    attempt.record(event)
    if not attempt.host.advance_base(event.branch, over, event.commit):
        raise PlatformError(f"{event.branch} moved while the platform was committing to it.")


def _commit_report(attempt: Attempt, text: bytes) -> None:
    ticket, branch = attempt.ticket, GoalState.of(attempt.ticket).branch
    tip = attempt.host.fetch(branch)
    path = choose_delivery_path(attempt, {tip, attempt.host.fetch(ticket.base)})
    commit = _commit(attempt, tip, {path: text}, f"Account for: {ticket.title}")
    oid = attempt.mirror.list_files(commit, recursive=False)[path].oid
    event = GoalCommitStarted(commit=commit, branch=branch, delivery_file=path, delivery_oid=oid)
    _land(attempt, event, over=tip)


def _deliver(attempt: Attempt) -> GoalConcluded:
    ticket, host, store = attempt.ticket, attempt.host, attempt.store
    if filed := store.tickets.get_many(ticket.tenant, ticket.wanted):
        return _conclude_with_pr(filed[0].id, ticket)  # its merge may have deleted the branch
    attempt.engine.dependencies.resolve(reversed(store.tickets.with_descendants([ticket])[1:]))
    family, goal = store.tickets.with_descendants([ticket]), GoalState.of(ticket)
    if landing := [each.id for each in family if each.is_bound and not each.finished]:
        raise UnavailableError(f"{format_list(landing)} is landing.")
    if not _has_landed(attempt, goal):
        shortfall = goal.public_shortfall
        if shortfall != goal.shortfall:
            shortfall += f" {details_hint(ticket.id)}"
        text = render_delivery(build_public_report(store, ticket), shortfall).encode()
        _commit_report(attempt, text)
        goal = GoalState.of(attempt.ticket)
    hint = f"To go on from there: openflows build --base {shlex.quote(goal.branch)} GOAL"
    if goal.branch == ticket.base:
        message = f"It is on {ticket.base}. See {goal.delivery_file}."
        return GoalConcluded(words=f"{message}\n{hint}" if goal.shortfall else message)
    hard_checks.require_start_in_base(attempt)
    head = goal.commit
    body = (attempt.mirror.read(head, goal.delivery_file) or b"").decode()
    title = f"Incomplete: {ticket.title}" if goal.shortfall else ticket.title
    change = ChangeState(title=title)
    title = attempt.format_subject(title, "feature", head)
    pr = host.upsert_pr(ticket.with_flow_data(change), head, title, clip(body, _MAX_PR_BODY))
    if goal.shortfall:  # the PR gets no ticket, since revising it would spend past the cap
        kept = f"What was merged is on {goal.branch}, with {goal.delivery_file}. {pr.url}"
        return GoalConcluded(words=f"{kept.strip()}\n{hint}")
    name = _file_delivery_ticket(attempt, goal, head, change.replace(pr=pr))
    return _conclude_with_pr(name, attempt.ticket)


def _conclude_with_pr(name: str, ticket: Ticket) -> GoalConcluded:
    goal = GoalState.of(ticket)
    message = f"{name} takes {goal.branch} into {ticket.base}. See {goal.delivery_file}."
    return GoalConcluded(words=message)


def _file_delivery_ticket(attempt: Attempt, goal: GoalState, head: str, change: ChangeState) -> str:
    """File the goal's PR as a change that is ready for review, so the base's usual rules apply."""
    ticket, mirror, [name] = attempt.ticket, attempt.mirror, reserve_child_ids(attempt, 1)
    blobs, task = attempt.store.blobs(ticket.tenant), TaskText(ticket.title, ticket.body)
    pr = draft_child(attempt, name, task, "change", ticket.base, "The delivery").replace(
        branch=goal.branch, stands_alone=True, goal_usd=None, state="review_ready", work=VERIFY.work
    )
    pr = pr.replace(config=goal.agreed.openflows_toml, purpose=state.DELIVERY_PURPOSE)
    context = TicketContext(attempt.engine, pr, attempt.host)
    commits, tree = context.store_commits(head), mirror.get_tree(head)
    if goal.start:  # checked against the same tip that `commits.base` came from
        context.require_in_base(goal.start, context.tip)
    paths = [edit.path for edit in mirror.list_edits(commits.base, head)]
    contract = blobs.put(parse_contract(render_contract(goal, paths).encode()).text.encode(), name)
    # The goal's evidence still counts if only the report was added since the judging.
    added = [edit.path for edit in mirror.list_edits(ticket.pinned, head)]
    probe_command = partial(hard_checks.build_probe_command, goal.agreed)
    observations = tuple(
        Observation(**each.model_dump(include=set(Observation.model_fields))).replace(
            tree=tree, contract=contract, standalone=probe_command(each.command)
        )
        for each in goal.evidence.values()
        if each.command and added == [goal.delivery_file]
    )
    review = Review(base=commits.base, head=head, tree=tree, found=(), observations=observations)
    change = change.replace(
        contract=contract,
        approved_contract=contract,
        hard_checks=tuple(hard_checks.to_repo_checks(goal.agreed)),
        observed=blobs.put(review.model_dump_json().encode(), name),
        standing_approver=goal.asker if goal.merges else "",
    )
    submit_child(attempt, pr.replace(commits=commits).with_flow_data(change))
    return name


CREATE_BRANCH = PlatformStep(name="found", role=NEXUS_ROLE, perform=_create_branch)
DELIVER = PlatformStep(name="wrap_up", role=NEXUS_ROLE, perform=_deliver)
