"""The state of a code change, which its ticket holds in `facts`."""

from collections.abc import Collection
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from harness.base.record import Record
from harness.config.repo_config import Check
from harness.tickets.conclusion import Conclusion
from harness.tickets.evidence import Severity, Verdict
from harness.tickets.story import StoryProgress
from harness.tickets.ticket import BLOCKED, SavedCommits, Ticket

CONTRACT_FILE = "CONTRACT.md"
BLOB_PREFIX = "blob:"  # in a list of fingerprints, "blob:NAME" stands for all those in that blob

Phase = Literal["building", "testing", "revising"]
SETTABLE_STATES = ("planning", *get_args(Phase), "review_ready", BLOCKED)  # by `status set`


class RedProof(Record):
    """Evidence that the new tests fail on the base's code, without the implementation."""

    commit: str
    failing: tuple[str, ...]  # each must pass on the head
    unloadable: tuple[str, ...] = ()  # files, packages or whole checks that could not run yet
    frozen: dict[str, str] = Field(default_factory=dict)  # a test's key -> its fingerprint
    sources: str = ""  # a blob: each frozen test's source by its key, as JSON

    def unfreeze(self, tests: Collection[str], commit: str) -> "RedProof":
        """Drop frozen tests that a person changed in `commit`."""
        frozen = {test: content for test, content in self.frozen.items() if test not in tests}
        return self.replace(commit=commit, failing=(), unloadable=(), frozen=frozen)


class RedProofRef(Record):
    """A reference to a red proof, which is kept in a blob since it may list many tests."""

    commit: str
    blob: str = ""  # the RedProof, as JSON
    sources: str = ""  # the proof's `sources`, so that this blob is retained too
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
        """Record that a person changed the frozen tests listed in the blob `tests`."""
        return self.replace(commit=commit, thawed=(*self.thawed, tests))


class FrozenTestEdits(Record):
    """The edits to frozen tests that go to the plan gate with an amended contract."""

    diff: str  # a blob
    # JSON: each edited test's fingerprint by its key; empty if the test was deleted.
    fingerprints_blob: str = ""
    fingerprints: dict[str, str] = Field(default_factory=dict)  # in records from before that blob


class PullRequest(Record):
    number: int
    head: str  # where its branch was last known to be
    url: str = ""
    described: str = ""  # the hash of the title and body that it was last given
    titled: str = ""  # the hash of that title alone; any other title is a person's


class ReviewThread(Record):
    """What people wrote on one place of the PR's diff, and FORGE's reply to it."""

    id: int  # the code host's, of its first comment
    path: str
    line: int  # 0 if the line has changed since, or the comment is about the whole file
    text: str
    round: int = 0  # of FORGE's, which is to answer it
    reply: str = ""
    declined: bool = False
    replied_at: str = ""  # the head that FORGE handed over in that round


class AdoptedPull(Record):
    """Somebody else's pull request, which a maintainer asked to have mended."""

    branch: str
    fork: str = ""  # OWNER/REPO, if that is where the branch is
    # Whether a person lets the fork's commits onto a branch of ours, whose CI has secrets.
    copying: Literal["", "asked", "allowed"] = ""


class ReviewOutcome(Record):
    subject: str
    verdict: Verdict
    review: str  # a blob with the whole review
    reason: str = ""
    feedback: tuple[str, ...] = ()
    defects: int = 0  # the feedback lists only the first few
    codes: dict[Severity, dict[str, int]] = Field(default_factory=dict)  # its findings, counted
    # The findings that FORGE is asked about before a person is, by their fingerprints.
    queries: dict[str, str] = Field(default_factory=dict)


class RoundProgress(Record):
    """How far a round got before it was sent back."""

    level: int  # 1: the evidence, 2: the critic, 3: the repository's CI, or a story's sign-offs
    defects: int

    def is_better_than(self, other: "RoundProgress") -> bool:
        return (self.level, -self.defects) > (other.level, -other.defects)


class CiRerun(Record):
    """A failed job that the code host was asked to run again."""

    head: str
    check: str
    run: str  # the id of the run that failed
    at: float
    refusal: str = ""


class CiStop(Record):
    """Checks of the repository's CI that sent a ticket back, or stopped it for a person."""

    subject: str
    checks: tuple[str, ...]
    approver: str = ""  # who had approved the subject
    guidance: int = 0  # how many things people had said to the ticket by then
    question: str = ""  # a sentence of the ticket's reason, if a person was asked
    required: tuple[str, ...] = ()  # those of `checks` that nobody can approve past

    @staticmethod
    def of(ticket: Ticket) -> "CiStop | None":
        """Return the ticket's CI stop, unless its work has changed since."""
        stop = ChangeState.of(ticket).ci_stop
        return stop if stop and stop.subject == review_subject(ticket) else None

    @classmethod
    def is_asking(cls, ticket: Ticket) -> bool:
        stop = cls.of(ticket)
        question = stop.question if stop and ticket.state == BLOCKED else ""
        return bool(question) and question in ticket.reason

    @classmethod
    def awaits_a_pass(cls, ticket: Ticket) -> bool:
        """Whether it is blocked at a question about CI, or in a round that only CI asked for."""
        stop = cls.of(ticket)
        if stop is None or ticket.state != BLOCKED or ticket.is_held or ticket.paused_by:
            return False
        is_only_ci = not stop.question and stop.guidance == len(ticket.guidance)
        return cls.is_asking(ticket) or (is_only_ci and ticket.gate is None)

    @classmethod
    def find_approver(cls, ticket: Ticket) -> str:
        """Return whose approval still stands. None does if a person has said more since."""
        stop = cls.of(ticket)
        return stop.approver if stop and stop.guidance == len(ticket.guidance) else ""


class ChangeState(Record):
    contract: str = ""  # the latest one submitted: a blob, so also its hash
    approved_contract: str = ""
    approved_by_code: bool = False  # no model or person has read the contract
    code_approvals: int = 0  # of its contracts and amendments
    amendment_reason: str = ""  # FORGE's, for the plan gate
    red: RedProofRef | None = None
    earlier_red: tuple[RedProofRef, ...] = ()  # proofs for earlier versions of the contract
    frozen_edits: FrozenTestEdits | None = None  # shown with the latest contract
    hard_checks: tuple[Check, ...] = ()  # extra checks, set by the parent ticket
    story: StoryProgress | None = None
    is_paperwork: bool = False  # docs only: a discovery's files, which a person already approved
    confined_to: tuple[str, ...] = ()  # globs that limit it, whatever its contract lists
    title: str = ""  # for the PR; empty until FORGE asks for one
    pr: PullRequest | None = None
    adopted: AdoptedPull | None = None  # if `pr` is somebody else's
    offered: tuple[str, ...] = ()  # heads whose push began after the PR was last updated
    theirs: str = ""  # the external head: the latest commit that a person pushed
    checked_out: SavedCommits | None = None  # what a person was given, while it is paused
    unvetted: tuple[str, ...] = ()  # paths in `theirs` that are as FORGE left them, unchecked
    threads: tuple[ReviewThread, ...] = ()  # the latest
    withheld: str = ""  # a blob: the part of the diff that a person must see before it is pushed
    may_push: str = ""  # the head that a person allowed to be pushed
    withheld_secrets: tuple[str, ...] = ()  # fingerprints, if `withheld` lists secrets instead
    allowed_secrets: tuple[str, ...] = ()  # those that a person agreed to push
    notes: str = ""  # FORGE's, for people; the critic never sees them
    handed_over: str = ""  # the base, tree and contract that SENTINEL was last given
    may_query: str = ""  # the head that FORGE handed over, until it explains the findings
    queried: tuple[str, ...] = ()  # fingerprints of the findings that FORGE was asked about
    owes_explanation: bool = False  # this round is FORGE's answer to such findings
    explanations: tuple[str, ...] = ()  # its notes from those rounds; the critic never sees them
    findings: tuple[str, ...] = ()  # still open
    standing: RoundProgress | None = None  # of the last round, if a review rejected it
    rethink: bool = False  # this round is asked for a different approach
    evidence: ReviewOutcome | None = None  # of the static rules and the checks (L0 and L1)
    review: ReviewOutcome | None = None  # including the critic's review (L2)
    observed: str = ""  # a blob: the latest review in which the critic took part
    last_read: str = ""  # likewise, for its findings, which `retry --fresh` does not forget
    benchmarked: str = ""  # for a library change: the subject that passed the benchmark
    benchmark: str = ""  # the benchmark's result, for people
    approval: str = ""  # L3: the subject that was approved
    approver: str = ""
    came_back: str = ""  # why it lost that approval, until it has another; safe to post
    standing_approver: str = ""  # approved in advance whatever SENTINEL approves
    wants_a_person: bool = False  # a person requested changes, so automatic approval is off
    failed_ci: tuple[str, ...] = ()  # CI checks that failed on some head, and so must run again
    doubted_ci: tuple[str, ...] = ()  # CI checks that a person has approved past
    ci_seen: dict[str, str] = Field(default_factory=dict)  # check -> the patch that it sent back
    ci_stop: CiStop | None = None
    ci_reruns: tuple[CiRerun, ...] = ()  # on one head
    ci_notes: tuple[str, ...] = ()  # notes on checks that failed but do not block the merge
    excused: tuple[str, ...] = ()  # failures that were ignored, since the base has them too
    held: str = ""  # why the code host will not merge it yet
    enqueued: str = ""  # in the host's own merge queue: the commit that is being tested for it
    landing: str = ""  # the commit that is about to become the base's tip, or has
    merged_by: str = ""  # if not by the platform
    conclusion: Conclusion | None = None  # if it ended as `answered`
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
        """The blobs that later steps read."""
        names = {self.contract, self.approved_contract, self.withheld, self.observed}
        names.add(self.last_read)
        for proof in self.red_proofs:
            names.update((proof.blob, proof.sources, *proof.thawed))
        secrets = (*self.withheld_secrets, *self.allowed_secrets)
        names.update(s.removeprefix(BLOB_PREFIX) for s in secrets if s.startswith(BLOB_PREFIX))
        names.update(judgement.review for judgement in (self.evidence, self.review) if judgement)
        if self.checked_out:
            names.update(self.checked_out.bundles)
        if self.frozen_edits:
            names.update((self.frozen_edits.diff, self.frozen_edits.fingerprints_blob))
        return names - {""}

    @property
    def pushed(self) -> str:
        return self.pr.head if self.pr else ""

    @property
    def fixed_commits(self) -> list[str]:
        """The commits that FORGE may not rewrite, because they are on somebody else's branch."""
        return list(filter(None, [self.theirs, self.pushed if self.adopted else ""]))

    def is_ours(self, commit: str) -> bool:
        """Whether the platform may have pushed this commit to the ticket's branch."""
        return commit == self.pushed or commit in self.offered

    @property
    def open_threads(self) -> list[ReviewThread]:
        """The review threads that FORGE must answer in this round."""
        return [thread for thread in self.threads if not thread.replied_at]


def review_subject(ticket: Ticket) -> str:
    """The commit and contract that evidence and approvals are bound to."""
    return f"{ticket.commits.head}:{ChangeState.of(ticket).contract}"
