"""The platform's own two commits: the one that a goal starts from, and its account at the end."""

import shlex
from collections.abc import Mapping

from harness.checks.reserved import DESIGN_FILE
from harness.errors import Fault, Obstacle, Outage
from harness.markup import disarmed
from harness.records.change import Change
from harness.records.config import CONFIG_FILE
from harness.records.contract import parse_contract
from harness.records.evidence import Observation
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.attempt import Attempt
from harness.steps.dossier import Dossier
from harness.steps.leaks import require_no_leak
from harness.steps.step import PlatformStep
from harness.text import clip, listing
from nexus.engine.intake import Task
from nexus.flows.children import child, numbers, submit
from nexus.flows.goal.account import public_account_of
from nexus.flows.goal.delivery import as_contract, as_markdown
from nexus.flows.goal.facts import (
    THE_DELIVERY,
    Committing,
    Concluded,
    Founded,
    Goal,
)
from nexus.flows.goal.looking import as_checks, require_its_start, with_its_product
from nexus.flows.goal.placement import delivery_path, missing_files
from nexus.liaison.redaction import pointer_to
from sentinel.review import Review
from sentinel.steps import VERIFY

_BODY_CHARACTERS = 60_000  # GitHub takes 65,536


def _found(attempt: Attempt) -> Founded:
    ticket, host, mirror = attempt.ticket, attempt.host, attempt.mirror
    goal = Goal.of(ticket)
    if not _has_landed(attempt, goal):
        start = "" if host.is_empty() else host.fetch(ticket.base)
        files = {
            CONFIG_FILE: goal.agreed.openflows_toml.encode(),
            DESIGN_FILE: attempt.recall(goal.design) if goal.design else b"",
        }
        files = {path: content for path, content in files.items() if content}
        new = missing_files(mirror, start, files) if start else files
        branch = ticket.branch if start else ticket.base
        if start and host.has_branch(branch):
            raise Obstacle(f"The branch {branch} is not this goal's. Rename it, then retry.")
        commit = _commit(attempt, start, new, f"Set up: {ticket.title}")
        _land(attempt, Committing(commit=commit, branch=branch, start=start), over="")
    design = mirror.files(Goal.of(attempt.ticket).commit).get(DESIGN_FILE)
    return Founded(at=attempt.store.now(), design_file=design.oid if design and goal.ui else "")


def _has_landed(attempt: Attempt, goal: Goal) -> bool:
    tip = attempt.host.branch_head(goal.branch) if goal.commit else ""
    return bool(tip) and attempt.mirror.contains(tip, goal.commit)


def _commit(attempt: Attempt, parent: str, files: Mapping[str, bytes], subject: str) -> str:
    approver = Goal.of(attempt.ticket).approver
    commit = attempt.commit_approved(files, parent, subject, approver) if files else parent
    require_no_leak(attempt, commit, parent)
    return commit


def _land(attempt: Attempt, event: Committing, over: str) -> None:
    attempt.record(event)
    if not attempt.host.land(event.branch, over, event.commit):
        raise Fault(f"{event.branch} moved while the platform was committing to it.")


def _commit_the_account(attempt: Attempt, text: bytes) -> None:
    ticket, branch = attempt.ticket, Goal.of(attempt.ticket).branch
    tip = attempt.host.fetch(branch)
    path = delivery_path(attempt, {tip, attempt.host.fetch(ticket.base)})
    commit = _commit(attempt, tip, {path: text}, f"Account for: {ticket.title}")
    oid = attempt.mirror.files(commit, recursive=False)[path].oid
    event = Committing(commit=commit, branch=branch, delivery_file=path, delivery_oid=oid)
    _land(attempt, event, over=tip)


def _wrap_up(attempt: Attempt) -> Concluded:
    ticket, host, store = attempt.ticket, attempt.host, attempt.store
    for filed in store.tickets.several(ticket.tenant, ticket.wanted):
        return _taken_by(filed.id, ticket)  # which may have merged since, and removed the branch
    attempt.platform.family.tend(reversed(store.tickets.with_descendants([ticket])[1:]))
    family, goal = store.tickets.with_descendants([ticket]), Goal.of(ticket)
    if landing := [each.id for each in family if each.is_bound and not each.finished]:
        raise Outage(f"{listing(landing)} is landing.")
    if not _has_landed(attempt, goal):
        shortfall = goal.public_shortfall
        if shortfall != goal.shortfall:
            shortfall += f" {pointer_to(ticket.id)}"
        text = as_markdown(public_account_of(store, ticket), shortfall).encode()
        _commit_the_account(attempt, text)
        goal = Goal.of(attempt.ticket)
    again = f"To go on from there: openflows build --base {shlex.quote(goal.branch)} GOAL"
    if goal.branch == ticket.base:
        words = f"It is on {ticket.base}. See {goal.delivery_file}."
        return Concluded(words=f"{words}\n{again}" if goal.shortfall else words)
    require_its_start(attempt)
    head = goal.commit
    body = (attempt.mirror.read(head, goal.delivery_file) or b"").decode()
    title = f"{'Incomplete: ' * bool(goal.shortfall)}{ticket.title}"
    change = Change(title=title)
    pr = host.propose(ticket.knowing(change), head, disarmed(title), clip(body, _BODY_CHARACTERS))
    if goal.shortfall:  # no ticket: revising it would be more work, past the cap
        kept = f"What was merged is on {goal.branch}, with {goal.delivery_file}. {pr.url}"
        return Concluded(words=f"{kept.strip()}\n{again}")
    return _taken_by(_hand_to_the_queue(attempt, goal, head, change.but(pr=pr)), attempt.ticket)


def _taken_by(name: str, ticket: Ticket) -> Concluded:
    goal = Goal.of(ticket)
    words = f"{name} takes {goal.branch} into {ticket.base}. See {goal.delivery_file}."
    return Concluded(words=words)


def _hand_to_the_queue(attempt: Attempt, goal: Goal, head: str, change: Change) -> str:
    """As an ordinary change, already built. So the base's own rules and people decide on it."""
    ticket, mirror, [name] = attempt.ticket, attempt.mirror, numbers(attempt, 1)
    blobs, task = attempt.store.blobs(ticket.tenant), Task(ticket.title, ticket.body)
    pr = child(attempt, name, task, "change", ticket.base, "The delivery").but(
        branch=goal.branch, stands_alone=True, goal_usd=None, state="review_ready", work=VERIFY.work
    )
    pr = pr.but(config=goal.agreed.openflows_toml, purpose=THE_DELIVERY)
    its_own = Dossier(attempt.platform, pr, attempt.host)
    commits, tree = its_own.commits_up_to(head), mirror.tree_of(head)
    if goal.start:  # by the very tip that gave these their base
        its_own.require_in_the_base(goal.start, its_own.tip)
    paths = [edit.path for edit in mirror.edits(commits.base, head)]
    contract = blobs.put(parse_contract(as_contract(goal, paths).encode()).text.encode(), name)
    # Its evidence stands if the account is all that was added since the judging.
    stands = [edit.path for edit in mirror.edits(ticket.pinned, head)] == [goal.delivery_file]
    seen = tuple(
        Observation(**each.model_dump(include=set(Observation.model_fields))).but(
            tree=tree, contract=contract, standalone=with_its_product(goal.agreed, each.command)
        )
        for each in goal.evidence.values()
        if stands and each.command
    )
    review = Review(base=commits.base, head=head, tree=tree, found=(), observations=seen)
    change = change.but(
        contract=contract,
        approved_contract=contract,
        hard_checks=tuple(as_checks(goal.agreed)),
        observed=blobs.put(review.model_dump_json().encode(), name),
        standing_approver=goal.asker * goal.merges,
    )
    submit(attempt, pr.but(commits=commits).knowing(change))
    return name


FOUND = PlatformStep(name="found", role=PLATFORM, perform=_found)
WRAP_UP = PlatformStep(name="wrap_up", role=PLATFORM, perform=_wrap_up)
