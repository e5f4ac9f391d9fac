"""Scan what a step is about to push, less what a person has already allowed."""

from collections.abc import Iterable, Sequence

from harness.checks.paths import PathKinds
from harness.errors import Obstacle
from harness.records.base import digest
from harness.records.change import IN_BLOB
from harness.records.config import RepoConfig
from harness.records.ticket import Ticket
from harness.secrets.leaks import Leak, LeakFinder, Source
from harness.steps.dossier import Dossier
from harness.text import listing


def description_sources(dossier: Dossier) -> list[Source]:
    """They go into the pull request, and into the message of its merge."""
    change = dossier.change
    contract = dossier.contract.text if change.contract else ""
    return [
        Source.of_text("the PR's title", change.title),
        Source.of_text("the contract", contract, has_examples=True),
    ]


def unapproved_leaks(dossier: Dossier, pushed: str) -> list[Leak]:
    """In a ticket's commits since `pushed`, its title and its contract."""
    head, mirror = dossier.head, dossier.mirror
    published = [dossier.base_of(head), pushed if pushed and mirror.has(pushed) else ""]
    finder = LeakFinder(dossier.platform.settings, mirror, published)
    leaks = finder.in_commits(head, PathKinds(dossier.config), description_sources(dossier))
    allowed = _load_fingerprints(dossier, dossier.change.allowed_secrets)
    return [leak for leak in leaks if leak.needs_a_person and leak.fingerprint not in allowed]


def store_fingerprints(dossier: Dossier, leaks: Iterable[Leak]) -> str:
    """One entry for the record, however many there are."""
    return IN_BLOB + dossier.keep("\n".join(leak.fingerprint for leak in leaks))


def _load_fingerprints(dossier: Dossier, entries: Sequence[str]) -> set[str]:
    blobs = (entry.removeprefix(IN_BLOB) for entry in entries if entry.startswith(IN_BLOB))
    return set(entries).union(*(dossier.recall(blob).decode().split("\n") for blob in blobs))


def require_no_leak(dossier: Dossier, commit: str, parent: str) -> None:
    """For a commit of the platform's own, whose flow has no push gate. An answer lets it pass."""
    ticket = dossier.ticket
    finder = LeakFinder(dossier.platform.settings, dossier.mirror, [parent])
    found = finder.in_commits(commit, PathKinds(RepoConfig()))
    if not (leaks := [leak for leak in found if leak.needs_a_person]):
        return
    # Salted, since it may be posted, and would let a weak password be guessed.
    code = digest(repr((ticket.created, sorted(leak.fingerprint for leak in leaks))))[:8]
    answer, decisions = f"push {code}", dossier.store.tickets.decisions(ticket)
    if not any(decision.person and decision.notes == answer for decision in decisions):
        problems = listing([f"{leak.source.name}: {leak.problem}" for leak in leaks], 8)
        raise Obstacle(
            f"Nothing was pushed. In {problems}. To push it as it is, run "
            f"`openflows answer {ticket.id} '{answer}'`. If a secret is real, cancel the ticket.",
            public=True,
        )


def asks_to_allow_a_push(ticket: Ticket) -> bool:
    return f"`openflows answer {ticket.id} 'push " in ticket.reason
