"""Scan what a step is about to push for secrets that no person has allowed."""

from collections.abc import Iterable, Sequence

from harness.base.errors import NeedsOperatorError
from harness.base.record import digest
from harness.base.text import format_list
from harness.config.repo_config import RepoConfig
from harness.languages.path_kinds import PathClassifier
from harness.runner.ticket_context import TicketContext
from harness.secrets.leaks import LeakFinder, SecretLeak, SecretScanInput
from harness.tickets.change import BLOB_PREFIX
from harness.tickets.ticket import Ticket


def list_pr_texts(context: TicketContext) -> list[SecretScanInput]:
    """Return the title and the contract, which go into the PR and its merge message."""
    change = context.change
    contract = context.contract.text if change.contract else ""
    return [
        SecretScanInput.from_text("the PR's title", change.title),
        SecretScanInput.from_text("the contract", contract, has_examples=True),
    ]


def find_unapproved_leaks(context: TicketContext, pushed: str) -> list[SecretLeak]:
    """Scan the ticket's commits since `pushed`, its title and its contract."""
    head, mirror = context.head, context.mirror
    published = [context.merge_base(head), pushed if pushed and mirror.has_commit(pushed) else ""]
    finder = LeakFinder(context.engine.settings, mirror, published)
    leaks = finder.scan_commits(head, PathClassifier(context.config), list_pr_texts(context))
    allowed = _load_fingerprints(context, context.change.allowed_secrets)
    return [leak for leak in leaks if leak.needs_a_person and leak.fingerprint not in allowed]


def store_fingerprints(context: TicketContext, leaks: Iterable[SecretLeak]) -> str:
    """Store the fingerprints in one blob, so that the ticket's record stays small."""
    return BLOB_PREFIX + context.put_blob("\n".join(leak.fingerprint for leak in leaks))


def _load_fingerprints(context: TicketContext, entries: Sequence[str]) -> set[str]:
    blobs = (entry.removeprefix(BLOB_PREFIX) for entry in entries if entry.startswith(BLOB_PREFIX))
    return set(entries).union(*(context.get_blob(blob).decode().split("\n") for blob in blobs))


def require_no_leak(context: TicketContext, commit: str, parent: str) -> None:
    """Scan a commit that the platform made, in a flow with no push gate. An answer allows it."""
    ticket = context.ticket
    finder = LeakFinder(context.engine.settings, context.mirror, [parent])
    found = finder.scan_commits(commit, PathClassifier(RepoConfig()))
    if not (leaks := [leak for leak in found if leak.needs_a_person]):
        return
    # Salted, since it may be posted, and would let a weak password be guessed.
    code = digest(repr((ticket.created, sorted(leak.fingerprint for leak in leaks))))[:8]
    answer, decisions = f"push {code}", context.store.tickets.decisions(ticket)
    if not any(decision.person and decision.notes == answer for decision in decisions):
        problems = format_list([f"{leak.source.name}: {leak.problem}" for leak in leaks], 8)
        raise NeedsOperatorError(
            f"Nothing was pushed. In {problems}. To push it as it is, run "
            f"`openflows answer {ticket.id} '{answer}'`. If a secret is real, cancel the ticket.",
            public=True,
        )


def awaits_push_approval(ticket: Ticket) -> bool:
    return f"`openflows answer {ticket.id} 'push " in ticket.reason
