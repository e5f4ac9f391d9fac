"""A ticket's past, read from its journal: its commits, its rounds and its attempts."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from forge_agent.steps import BUILD, PLAN
from harness.base.errors import NotFoundError
from harness.base.text import one_line
from harness.tickets import change_events
from harness.tickets.change import ReviewOutcome
from harness.tickets.events import Claimed, CommitsSaved, JournalEntry
from harness.tickets.ticket import SavedCommits, Ticket

_SAVES = {
    e.kind
    for e in (
        CommitsSaved,
        change_events.PersonPushed,
        change_events.HandedBack,
        change_events.BaseMergedIn,
    )
}
_JUDGEMENTS = {change_events.EvidenceJudged.kind, change_events.Reviewed.kind}


class TicketRound(NamedTuple):
    number: int
    commits: SavedCommits  # as they were last judged, or else last saved
    outcome: ReviewOutcome | None = None
    has_verdict: bool = False  # and not only evidence, which the critic has yet to read
    ended_by: JournalEntry | None = None


def find_commits(ticket: Ticket, journal: Sequence[JournalEntry], head: str) -> SavedCommits:
    """Any that the ticket has had."""
    for entry in reversed(journal):
        if entry.kind in _SAVES and (commits := _read_commits(entry)).head == head:
            return commits
    raise NotFoundError(f"{ticket.id} has never been at the commit `{one_line(head, 64)}`.")


def list_rounds(ticket: Ticket, journal: Sequence[JournalEntry]) -> list[TicketRound]:
    """The oldest first. Entries of an earlier release name no round, so theirs are left out."""
    rounds: dict[int, TicketRound] = {}
    commits = SavedCommits()
    for before, entry in pairwise(journal):
        number = before.round  # an entry has the round that its event led to
        commits = _read_commits(entry) if entry.kind in _SAVES else commits
        found = rounds.get(number) or TicketRound(number, commits)
        if entry.kind in _JUDGEMENTS:
            outcome = ReviewOutcome.model_validate(entry.data["judgement"])
            is_final = entry.kind == change_events.Reviewed.kind or outcome.verdict == "reject"
            found = found._replace(commits=commits, outcome=outcome, has_verdict=is_final)
        elif not found.outcome:
            found = found._replace(commits=commits)
        rounds[number] = found._replace(ended_by=entry if entry.round != number else None)
    present = rounds.get(ticket.round) or TicketRound(ticket.round, ticket.commits)
    rounds[ticket.round] = present._replace(commits=ticket.commits)
    return [rounds[number] for number in sorted(rounds) if number]


def number_attempts(journal: Sequence[JournalEntry]) -> dict[tuple[int, str], int]:
    """For each fence and step, which try it was at that step, since another step last ran.

    A fence grows with every step that is scheduled, so it is no count that a person would make.
    """
    numbers: dict[tuple[int, str], int] = {}
    step, count = "", 0
    for entry in journal:
        if entry.kind == Claimed.kind:
            claimed = str(entry.data["step"])
            step, count = claimed, count + 1 if claimed == step else 1
            numbers[entry.attempt, step] = count
        elif entry.kind == change_events.ContractApproved.kind and entry.data["in_attempt"]:
            if step == PLAN.name:  # the same attempt goes on to build
                step, count = BUILD.name, 1
                numbers[entry.attempt, step] = count
        elif entry.kind == change_events.BuildRestarted.kind:
            count -= 1
    return numbers


def _read_commits(entry: JournalEntry) -> SavedCommits:
    return SavedCommits.model_validate(entry.data["commits"])
