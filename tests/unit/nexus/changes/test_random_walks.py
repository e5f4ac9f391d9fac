"""The change flow under any order of events, honest or not."""

import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from harness.base.errors import NotAllowedError
from harness.config.registry import build_registry
from harness.tickets import change, change_events, events
from harness.tickets.ticket import Decision, SavedCommits, Ticket
from harness.tickets.transition import apply_event
from nexus.changes.transitions.common import request_revision
from tests.catalog import CHANGE

HEADS, CONTRACTS = ["h1", "h2"], ["c1", "c2"]
CHECKS = [(), ("ci",)]
VERDICTS = ["approve", "approve", "approve", "needs_human", "reject"]


def events_for(pick, ticket):
    """Without end. Mostly about the present state, so that walks get far; sometimes another."""

    def usually(current, *others):
        return current if current and pick.random() < 0.85 else pick.choice(others)

    def judgement():
        return change.ReviewOutcome(subject=subject, verdict=pick.choice(VERDICTS), review="r")

    def decision():
        return Decision(
            gate=usually(gate and gate.name, "planning", "review", "merge"),
            subject=usually(gate and gate.subject, subject, *CONTRACTS),
            actor="someone",
            outcome=pick.choice(["approve", "approve", "approve", "reject", "answer"]),
            notes=pick.choice(["", "notes"]),
            person=pick.random() < 0.5,
        )

    common = [
        lambda: events.Claimed(fence=fence, step="any", worker="w"),
        lambda: events.Decided(decision=decision()),
        lambda: change_events.PushStarted(head=head, title="t"),
        lambda: change_events.PullRequestOpened(pr=change.PullRequest(number=1, head=head)),
        lambda: change_events.PullRequestUpdated(),
        lambda: change_events.HandedOff(head=head, tree=head),
        lambda: change_events.EvidenceJudged(judgement=judgement()),
        lambda: change_events.Reviewed(judgement=judgement()),
        lambda: change_events.MergeStarted(subject=subject, commit="m"),
    ]
    rare = [
        lambda: events.Submitted(),
        lambda: events.Unpaused(),
        lambda: events.CommitsSaved(commits=SavedCommits(head=pick.choice(HEADS))),
        lambda: events.CommitsSaved(commits=SavedCommits(head=head)),
        lambda: events.AttemptFailed(reason="r"),
        lambda: events.PlatformFaulted(fence=fence, reason="r"),
        lambda: events.Interrupted(fence=fence, worker="w", reason="r"),
        lambda: events.Blocked(reason="r"),
        lambda: events.Postponed(reason="r"),
        lambda: events.Retried(fresh=pick.random() < 0.5),
        lambda: events.ResultSubmitted(result="r"),
        lambda: change_events.ContractProposed(contract=pick.choice(CONTRACTS)),
        lambda: change_events.ContractApproved(
            decision=Decision(
                gate="planning", subject=pick.choice(CONTRACTS), actor="code", outcome="approve"
            ),
            files=("a",),
            is_unread=True,
            in_attempt=pick.random() < 0.5,
        ),
        lambda: change_events.BuildRestarted(),
        lambda: change_events.EvidenceJudged(judgement=judgement(), outgrew_contract=True),
        lambda: change_events.PhaseSet(phase="testing"),
        lambda: change_events.Merged(commit="m"),
        lambda: change_events.RulesChanged(),
        lambda: change_events.MergeRejected(tip="t", feedback=("f",)),
        lambda: change_events.PushNeedsApproval(paths=("p",), patch="b"),
        lambda: change_events.MergeBlocked(reason="r", by_protection=pick.random() < 0.5),
        lambda: change_events.MergeUnblocked(),
        lambda: change_events.BaseMergedIn(
            subject=subject, commits=SavedCommits(head=f"{head}+base")
        ),
        lambda: events.HostCommandIgnored(reason="r"),
    ]
    outside = [
        lambda: change_events.PersonPushed(
            pr=change.PullRequest(number=1, head=theirs),
            over=change.ChangeState.of(ticket).pushed,
            onto=head,
            commits=SavedCommits(head=theirs),
        ),
        lambda: change_events.ChangesRequested(actor="someone", feedback=("f",)),
        lambda: change_events.CiFailed(head=head, feedback=("f",), checks=("ci",)),
        lambda: change_events.CiNeedsDecision(
            checks=("ci",), reason="r", required=pick.choice(CHECKS)
        ),
        lambda: change_events.CiRecovered(checks=("ci",)),
        lambda: change_events.ApprovalDismissed(approver="someone"),
        lambda: change_events.WorkflowsUpdated(commits=SavedCommits(head=theirs)),
        lambda: events.GuidanceGiven(actor="someone", text="t"),
        lambda: events.Paused(actor="someone"),
        lambda: change_events.CheckedOut(commits=SavedCommits(head=theirs)),
        lambda: change_events.HandedBack(
            actor="someone",
            onto=ticket.commits.head,
            commits=SavedCommits(head=theirs),
            notes=pick.choice(["", "notes"]),
        ),
    ]
    rarest = [
        lambda: events.Cancelled(actor="someone"),
        lambda: change_events.ApprovedInAdvance(actor="someone"),
        lambda: change_events.MergedElsewhere(commit="m", actor="someone"),
    ]
    work, gate, agreed = ticket.work, ticket.gate, change.ChangeState.of(ticket).contract
    while True:
        head, contract = usually(ticket.commits.head, *HEADS), usually(agreed, *CONTRACTS)
        subject, fence = f"{head}:{contract}", usually(work and work.fence, 1, 2, 3)
        theirs = pick.choice(HEADS)
        yield pick.choice(pick.choices([common, rare, outside, rarest], [200, 100, 5, 1])[0])()


@dataclass
class Witness:
    """Keeps its own account from the accepted events, and trusts no field of the ticket."""

    auto: bool
    plans_need_a_person: bool
    is_paused: bool = False
    head: str = ""
    contract: str = ""
    plans: set = field(default_factory=set)
    evidence: dict = field(default_factory=dict)
    reviews: dict = field(default_factory=dict)
    approved: set = field(default_factory=set)
    merged_by_hand: bool = False

    def saw(self, event):
        match event:
            case events.CommitsSaved():
                self.head = event.commits.head
            case change_events.ContractProposed():
                self.contract = event.contract
                self.plans.clear()
            case change_events.ContractApproved():
                self.contract = event.decision.subject
                self.plans = {self.contract}
            case change_events.EvidenceJudged():
                if event.outgrew_contract and event.judgement.verdict != "reject":
                    self.plans.clear()
                self.evidence = {event.judgement.subject: event.judgement.verdict}
            case change_events.Reviewed():
                self.reviews = {event.judgement.subject: event.judgement.verdict}
            case change_events.ApprovedInAdvance():
                self.auto = True
            case change_events.MergeRejected() | change_events.RulesChanged():
                self.approved.clear()
            case events.Decided(decision=Decision(outcome="reject")):
                self.approved.clear()
            case change_events.WorkflowsUpdated():
                self.head = event.commits.head
            case change_events.ChangesRequested() | change_events.ApprovalDismissed():
                self.approved.clear()
                self.auto = False
            case events.Paused() | events.Unpaused():
                self.is_paused = isinstance(event, events.Paused)
            case events.GuidanceGiven():
                self.approved.clear()
            case change_events.HandedBack():
                self.head, self.is_paused = event.commits.head, False
                self.approved.clear()
            case change_events.PersonPushed():
                self.head = event.commits.head
                self.approved.clear()
            case change_events.BaseMergedIn():
                assert self.allows_a_merge()
                self.head, old = event.commits.head, f"{self.head}:{self.contract}"
                new = f"{self.head}:{self.contract}"
                self.evidence, self.reviews = {new: self.evidence[old]}, {new: self.reviews[old]}
                self.approved = {new} if old in self.approved else set()
            case change_events.MergedElsewhere():
                self.merged_by_hand = True
            case events.Decided(decision=Decision(gate="push")):
                pass
            case events.Decided(decision=Decision(outcome="approve", gate="planning") as decision):
                if decision.person or not self.plans_need_a_person:
                    self.plans.add(decision.subject)
            case events.Decided(decision=Decision(outcome="approve", person=True) as decision):
                self.approved.add(decision.subject)

    def allows_a_merge(self):
        subject = f"{self.head}:{self.contract}"
        verdicts = {self.evidence.get(subject, "reject"), self.reviews.get(subject, "reject")}
        agreed = subject in self.approved or (self.auto and verdicts == {"approve"})
        return self.contract in self.plans and "reject" not in verdicts and agreed


@pytest.mark.parametrize("approval", ["human", "auto"])
def test_no_sequence_of_events_merges_without_current_evidence_and_approval(approval):
    registry = build_registry({"merge": {"approval": approval}, "plan": {"approval": approval}})
    reached = Counter()
    for seed in range(600):
        pick, witness = random.Random(seed), Witness(approval == "auto", approval == "human")
        ticket = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x")
        coming = events_for(pick, ticket)
        for _ in range(1500):
            event = next(coming)
            try:
                ticket = apply_event(CHANGE, ticket, event, registry)
            except NotAllowedError:
                continue
            coming = events_for(pick, ticket)
            witness.saw(event)
            reached[ticket.state] += 1
            if isinstance(event, change_events.MergeStarted | change_events.Merged):
                only_records = witness.merged_by_hand and isinstance(event, change_events.Merged)
                assert only_records or witness.allows_a_merge(), f"seed {seed}"
                assert not (witness.is_paused and isinstance(event, change_events.MergeStarted))
                reached["merged by us"] += ticket.finished and not witness.merged_by_hand
            if ticket.finished:
                break
            if witness.is_paused and not witness.merged_by_hand:
                assert not isinstance(event, events.Claimed), f"seed {seed}: it began a step"
            if ticket.waits_for_a_person and ticket.fence:
                assert ticket.reason, f"seed {seed}: it stopped without saying why"
                assert ticket.gate or ticket.suspended.work, f"seed {seed}: nothing moves it on"

    # The walks prove nothing unless they get there.
    assert reached["merged by us"] >= 20
    assert {"revising", "blocked", "cancelled", "merging"} <= reached.keys()


def test_a_change_that_is_landing_cannot_be_cancelled():
    ticket = Ticket(
        id="T-1", tenant="t", flow="change", title="t", base="b", branch="x", state="merging"
    )
    cancel, registry = events.Cancelled(actor="me"), build_registry({})

    assert apply_event(CHANGE, ticket, cancel, registry).state == "cancelled"
    with pytest.raises(NotAllowedError, match="may be merged already"):
        apply_event(
            CHANGE, ticket.with_flow_data(change.ChangeState(landing="m")), cancel, registry
        )


@pytest.mark.parametrize(
    ("cap", "rounds", "expected"),
    [
        (9, "1:2 1:2 1:2 1:2", "revise revise rethink blocked"),
        (9, "1:2 1:3 1:3 1:1 1:1 1:1", "revise revise rethink revise revise blocked"),
        (9, "2:1 1:6 1:3 1:1 2:2 2:1 3:1", "revise " * 7),
        (9, "1:2 1:2 queue 1:2 1:2", "revise " * 5),
        (3, "1:2 1:2 1:2", "revise rethink blocked"),
        (3, "1:2 1:1 1:1", "revise revise blocked"),
    ],
)
def test_rounds_without_improvement_ask_for_another_approach_once_then_block(cap, rounds, expected):
    """Each round is the level that sent it back, and the number of its defects."""
    ticket = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x")
    registry, seen = build_registry({"limits": {"review_rounds": cap}}), []
    for level, _, defects in (one.partition(":") for one in rounds.split()):
        standing = change.RoundProgress(level=level, defects=defects) if defects else None
        ticket = request_revision(ticket, ("It fails.",), registry, standing)
        asks = "rethink" if change.ChangeState.of(ticket).rethink else "revise"
        seen.append(asks if ticket.work else ticket.state)

    assert seen == expected.split()
