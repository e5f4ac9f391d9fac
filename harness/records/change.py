"""What the platform knows about a code change, and the events that tell it."""

from typing import Literal, Self

from pydantic import Field

from harness.records.base import Record
from harness.records.events import Event
from harness.records.evidence import Verdict
from harness.records.ticket import Ticket
from harness.text import listing

CONTRACT_FILE = "CONTRACT.md"

Phase = Literal["building", "testing", "revising"]


class RedProof(Record):
    """What the platform saw fail on the base's code, before the implementation was in."""

    commit: str
    failing: tuple[str, ...]  # each must pass on the head
    unloadable: tuple[str, ...] = ()  # files, packages or whole checks that could not run yet
    frozen: dict[str, str] = Field(default_factory=dict)  # a test's place -> its fingerprint


class PullRequest(Record):
    number: int
    title: str
    head: str


class Judgement(Record):
    subject: str
    verdict: Verdict
    review: str  # a blob with the whole review
    reason: str = ""
    feedback: tuple[str, ...] = ()


class Change(Record):
    contract: str = ""  # the latest one submitted: a blob, so also its hash
    approved_contract: str = ""
    red: RedProof | None = None
    pr: PullRequest | None = None
    notes: str = ""  # FORGE's, for people; the critic never sees them
    handed_over: str = ""  # the tree and contract that SENTINEL was last given
    findings: tuple[str, ...] = ()  # still open
    evidence: Judgement | None = None  # L0 and L1
    review: Judgement | None = None  # with L2
    observed: str = ""  # the latest review that a critic had a part in: a blob
    approval: str = ""  # L3: the subject that was approved
    approver: str = ""
    standing_approver: str = ""  # approves whatever SENTINEL approves
    landing: str = ""  # the commit about to become the base's tip, or that did

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


def subject_of(ticket: Ticket) -> str:
    """What evidence and approvals are about. A new commit or a new contract voids them."""
    return f"{ticket.commits.head}:{Change.of(ticket).contract}"


class ContractProposed(Event):
    contract: str

    def __str__(self) -> str:
        return f"proposed the contract {self.contract[:12]}"


class PhaseSet(Event):
    phase: Phase

    def __str__(self) -> str:
        return f"now {self.phase}"


class RedProved(Event):
    proof: RedProof

    def __str__(self) -> str:
        return f"red on the base: {listing(self.proof.failing + self.proof.unloadable, 3)}"


class PullRequestOpened(Event):
    pr: PullRequest

    def __str__(self) -> str:
        return f"published {self.pr.head[:10]} as PR {self.pr.number}"


class HandedOff(Event):
    head: str
    tree: str
    notes: str = ""

    def __str__(self) -> str:
        return f"handed {self.head[:10]} to SENTINEL"


class Verified(Event):
    judgement: Judgement

    def __str__(self) -> str:
        if self.judgement.verdict == "approve":
            return "the evidence holds"
        return f"evidence, {self.judgement.verdict}: {self.judgement.reason}"


class Reviewed(Event):
    judgement: Judgement

    def __str__(self) -> str:
        return f"verdict, {self.judgement.verdict}: {self.judgement.reason}"


class ApprovedInAdvance(Event):
    actor: str

    def __str__(self) -> str:
        return "merge whatever SENTINEL approves"


class Landing(Event):
    """Stored before the base moves, so that a second delivery can tell whether it did."""

    subject: str
    commit: str

    def __str__(self) -> str:
        return f"landing as {self.commit[:10]}"


class Merged(Event):
    commit: str

    def __str__(self) -> str:
        return f"merged as {self.commit[:10]}"


class Returned(Event):
    """The change conflicts with the base's tip, or fails on it."""

    tip: str
    feedback: tuple[str, ...]

    def __str__(self) -> str:
        return f"sent back: {self.feedback[0]}"


class RulesChanged(Event):
    def __str__(self) -> str:
        return "the base's rules now ask more of this change, so it is reviewed again"
