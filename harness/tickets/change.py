"""What the platform knows about a code change, and the events that tell it."""

from collections.abc import Collection
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from harness.base.record import Record
from harness.base.text import format_list
from harness.config.repo_config import Check
from harness.tickets.events import Event
from harness.tickets.evidence import Severity, Verdict
from harness.tickets.story import StoryProgress
from harness.tickets.ticket import BLOCKED, SavedCommits, Ticket

CONTRACT_FILE = "CONTRACT.md"
BLOB_PREFIX = (
    "blob:"  # before a blob's name, in a list of fingerprints: all those that the blob has
)

Phase = Literal["building", "testing", "revising"]
SETTABLE_STATES = ("planning", *get_args(Phase), "review_ready", BLOCKED)  # by `status set`


class RedProof(Record):
    """What the platform saw fail on the base's code, before the implementation was in."""

    commit: str
    failing: tuple[str, ...]  # each must pass on the head
    unloadable: tuple[str, ...] = ()  # files, packages or whole checks that could not run yet
    frozen: dict[str, str] = Field(default_factory=dict)  # a test's place -> its fingerprint
    sources: str = ""  # a blob: the frozen tests' texts by their places, as JSON

    def unfreeze(self, tests: Collection[str], commit: str) -> "RedProof":
        """For when a person has changed these frozen tests, in `commit`."""
        frozen = {test: content for test, content in self.frozen.items() if test not in tests}
        return self.replace(commit=commit, failing=(), unloadable=(), frozen=frozen)


class RedProofRef(Record):
    """How a ticket's record names a red proof, which may list every test of a large suite."""

    commit: str
    blob: str = ""  # the RedProof, as JSON
    sources: str = ""  # its own blob, which must last as long
    thawed: tuple[str, ...] = ()  # blobs: the frozen tests that people have changed since
    inline: RedProof | None = None  # in place of `blob`, as the first release stored it

    @model_validator(mode="before")
    @classmethod
    def _accept_inline_proof(cls, stored: Any) -> Any:
        if isinstance(stored, dict) and "failing" in stored:
            proof = RedProof.model_validate(stored)
            return {"commit": proof.commit, "sources": proof.sources, "inline": proof}
        return stored

    def unfreeze(self, tests: str, commit: str) -> Self:
        """For when a person has changed the frozen tests that the blob `tests` lists."""
        return self.replace(commit=commit, thawed=(*self.thawed, tests))


class FrozenTestEdits(Record):
    """What had become of the frozen tests when an amendment went to the plan gate."""

    diff: str  # a blob
    # As JSON: each edited one's fingerprint, by its place; empty if it is gone.
    fingerprints_blob: str = ""
    fingerprints: dict[str, str] = Field(default_factory=dict)  # in records from before that blob


class PullRequest(Record):
    number: int
    head: str  # where its branch was last known to be
    url: str = ""
    described: str = ""  # the hash of the title and body that it was last given


class ReviewOutcome(Record):
    subject: str
    verdict: Verdict
    review: str  # a blob with the whole review
    reason: str = ""
    feedback: tuple[str, ...] = ()
    defects: int = 0  # the feedback lists only the first few
    codes: dict[Severity, dict[str, int]] = Field(default_factory=dict)  # its findings, counted


class RoundProgress(Record):
    """How far a round got before it was sent back."""

    level: int  # 1: the evidence, 2: the critic, 3: the repository's CI, or a story's sign-offs
    defects: int

    def is_better_than(self, other: "RoundProgress") -> bool:
        return (self.level, -self.defects) > (other.level, -other.defects)


class ChangeState(Record):
    contract: str = ""  # the latest one submitted: a blob, so also its hash
    approved_contract: str = ""
    red: RedProofRef | None = None
    earlier_red: tuple[RedProofRef, ...] = ()  # those that amendments set aside
    frozen_edits: FrozenTestEdits | None = None  # shown with the latest contract
    hard_checks: tuple[Check, ...] = ()  # its parent's
    story: StoryProgress | None = None
    is_paperwork: bool = False  # a discovery's own files, which a person approved as they are
    confined_to: tuple[str, ...] = ()  # globs that bind it, whatever its contract claims
    title: str = ""  # for the PR; empty until FORGE asks for one
    pr: PullRequest | None = None
    offered: tuple[str, ...] = ()  # heads that may have been pushed since the PR's
    theirs: str = ""  # the latest commit that a person pushed
    withheld: str = ""  # a blob: the part of the diff that a person must see before it is pushed
    may_push: str = ""  # the head that they agreed to
    withheld_secrets: tuple[str, ...] = ()  # fingerprints, if `withheld` lists secrets instead
    allowed_secrets: tuple[str, ...] = ()  # those that a person agreed to push
    notes: str = ""  # FORGE's, for people; the critic never sees them
    handed_over: str = ""  # the base, tree and contract that SENTINEL was last given
    findings: tuple[str, ...] = ()  # still open
    standing: RoundProgress | None = (
        None  # of the last round, if it was a judgement that sent it back
    )
    rethink: bool = False  # this round is asked for a different approach
    evidence: ReviewOutcome | None = None  # L0 and L1
    review: ReviewOutcome | None = None  # with L2
    observed: str = ""  # the latest review that a critic had a part in: a blob
    benchmarked: str = ""  # in the library: the subject that did no worse than its base
    benchmark: str = ""  # what that came to, for people
    approval: str = ""  # L3: the subject that was approved
    approver: str = ""
    standing_approver: str = ""  # approves whatever SENTINEL approves
    wants_a_person: bool = False  # one asked for changes, so nothing approves in their place
    failed_ci: tuple[str, ...] = ()  # CI checks that failed on some head, and so must run again
    doubted_ci: tuple[str, ...] = ()  # CI checks that a person was asked to let through
    excused: tuple[str, ...] = ()  # what the merge queue let through, since the base fails it too
    held: str = ""  # why the code host will not merge it yet
    enqueued: str = ""  # in the host's own merge queue: the commit that is being tested for it
    landing: str = ""  # the commit about to become the base's tip, or that did
    merged_by: str = ""  # if not by the platform
    # For `stats`.
    lines: int | None = None  # added and removed, as last verified
    first_verdict: Verdict | None = None
    was_approved: bool = False  # by SENTINEL, in some round
    was_refused: bool = False  # by a person, while that approval stood

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)

    @property
    def red_proofs(self) -> tuple[RedProofRef, ...]:
        """The oldest first."""
        return (*self.earlier_red, self.red) if self.red else self.earlier_red

    @property
    def blobs(self) -> set[str]:
        """Those that its later steps read."""
        names = {self.contract, self.approved_contract, self.withheld, self.observed}
        for proof in self.red_proofs:
            names.update((proof.blob, proof.sources, *proof.thawed))
        secrets = (*self.withheld_secrets, *self.allowed_secrets)
        names.update(
            each.removeprefix(BLOB_PREFIX) for each in secrets if each.startswith(BLOB_PREFIX)
        )
        names.update(judgement.review for judgement in (self.evidence, self.review) if judgement)
        if self.frozen_edits:
            names.update((self.frozen_edits.diff, self.frozen_edits.fingerprints_blob))
        return names - {""}

    @property
    def pushed(self) -> str:
        return self.pr.head if self.pr else ""

    def is_ours(self, commit: str) -> bool:
        """Is this where the platform may have left the ticket's branch?"""
        return commit == self.pushed or commit in self.offered


def review_subject(ticket: Ticket) -> str:
    """What evidence and approvals are about. A new commit or a new contract voids them."""
    return f"{ticket.commits.head}:{ChangeState.of(ticket).contract}"


class ContractProposed(Event, kind="contract_proposed"):
    contract: str
    files: tuple[str, ...] = ()
    frozen_edits: FrozenTestEdits | None = None

    def __str__(self) -> str:
        return f"proposed the contract {self.contract[:12]}"


class PhaseSet(Event, kind="phase_set"):
    phase: Phase

    def __str__(self) -> str:
        return f"now {self.phase}"


class RedProved(Event, kind="red_proved"):
    proof: RedProofRef
    summary: str  # its first few tests, for people

    def __str__(self) -> str:
        return f"red on the base: {self.summary}"


class PushStarted(Event, kind="offered"):
    """Stored before a push, so that its result is never taken for a person's."""

    head: str
    title: str

    def __str__(self) -> str:
        return f"offered {self.head[:10]}"


class PullRequestOpened(Event, kind="pull_request_opened"):
    pr: PullRequest

    def __str__(self) -> str:
        return f"published {self.pr.head[:10]} as PR {self.pr.number}"


class HandedOff(Event, kind="handed_off"):
    head: str
    tree: str
    notes: str = ""

    def __str__(self) -> str:
        return f"handed {self.head[:10]} to SENTINEL"


class EvidenceVerified(Event, kind="verified"):
    judgement: ReviewOutcome
    lines: int | None = None

    def __str__(self) -> str:
        if self.judgement.verdict == "approve":
            return "the evidence holds"
        return f"evidence, {self.judgement.verdict}: {self.judgement.reason}"


class Reviewed(Event, kind="reviewed"):
    judgement: ReviewOutcome

    def __str__(self) -> str:
        return f"verdict, {self.judgement.verdict}: {self.judgement.reason}"


class PushNeedsApproval(Event, kind="withheld"):
    """The push would publish a secret, or run changed workflows with the repository's secrets."""

    paths: tuple[str, ...]  # of the workflows, or where the secrets are: the first few
    patch: str  # a blob: their diff, or a list of the secrets that does not show them
    secrets: tuple[str, ...] = ()  # their fingerprints

    def __str__(self) -> str:
        return "withheld the push"


class PullRequestUpdated(Event, kind="published"):
    def __str__(self) -> str:
        return "the PR is up to date"


class PersonPushed(Event, kind="person_pushed"):
    pr: PullRequest  # at their commit
    over: str  # what the platform had last pushed
    onto: str  # the ticket's head until now
    commits: SavedCommits  # theirs, with any unpublished work that could be merged in
    thawed: str = ""  # a blob: the frozen tests that they changed, as JSON

    def __str__(self) -> str:
        return f"took in {self.pr.head[:10]}, which a person pushed"


class ChangesRequested(Event, kind="changes_requested"):
    actor: str
    feedback: tuple[str, ...]

    def __str__(self) -> str:
        return f"asked for changes: {self.feedback[0]}"


class CiFailed(Event, kind="ci_failed"):
    head: str
    feedback: tuple[str, ...]
    checks: tuple[str, ...] = ()
    tip: str = ""  # the base's, if it has moved on and is to be merged in

    def __str__(self) -> str:
        return self.feedback[0].partition("\n")[0]


class CiNeedsDecision(Event, kind="ci_needs_decision"):
    """Nothing shows whether the change is to blame for these checks."""

    checks: tuple[str, ...]
    reason: str

    def __str__(self) -> str:
        return self.reason


class FailuresExcused(Event, kind="failures_excused"):
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"excused, as failing on the base too: {format_list(self.names) or 'nothing'}"


class MergedElsewhere(Event, kind="merged_elsewhere"):
    commit: str
    actor: str

    def __str__(self) -> str:
        return f"{self.actor} merged it as {self.commit[:10]}"


class ApprovedInAdvance(Event, kind="approved_in_advance"):
    actor: str

    def __str__(self) -> str:
        return "merge whatever SENTINEL approves"


class MergeStarted(Event, kind="landing"):
    """Stored before the base moves, so that a second delivery can tell whether it did."""

    subject: str
    commit: str  # empty: the base did not move after all

    def __str__(self) -> str:
        return f"landing as {self.commit[:10]}" if self.commit else "did not land"


class MergeBlocked(Event, kind="held"):
    """The code host will not merge it yet."""

    reason: str
    by_protection: bool = False  # which most likely waits for a person
    enqueued: str = ""

    def __str__(self) -> str:
        return f"held: {self.reason}"


class MergeUnblocked(Event, kind="woken"):
    def __str__(self) -> str:
        return "what held the merge has changed"


class BaseMergedIn(Event, kind="base_merged_in"):
    """For a branch that must be up to date. There was no conflict, and L1 held on the result."""

    subject: str
    commits: SavedCommits

    def __str__(self) -> str:
        return f"merged the base in, as {self.commits.head[:10]}"


class Merged(Event, kind="merged"):
    commit: str
    doubt: str = ""  # why the base is not known to be green with it
    error: str = ""  # private: what kept the base from being tested

    def __str__(self) -> str:
        return f"merged as {self.commit[:10]}"


class DocsChangeRejected(Event, kind="abandoned"):
    """Paperwork came back. FORGE may not change it, so its discovery has to."""

    def __str__(self) -> str:
        return "goes back to its discovery"


class MergeRejected(Event, kind="returned"):
    """The change conflicts with the base's tip, or fails on it."""

    tip: str
    feedback: tuple[str, ...]

    def __str__(self) -> str:
        return f"sent back: {self.feedback[0]}"


class RulesChanged(Event, kind="rules_changed"):
    def __str__(self) -> str:
        return "the base's rules now ask more of this change, so it is reviewed again"
