"""The events that update a code change."""

from harness.base.text import format_list
from harness.tickets.change import (
    CiRerun,
    FrozenTestEdits,
    Phase,
    PullRequest,
    RedProofRef,
    ReviewOutcome,
    ReviewThread,
)
from harness.tickets.events import Event
from harness.tickets.ticket import Decision, SavedCommits


class ContractProposed(Event, kind="contract_proposed"):
    contract: str
    files: tuple[str, ...] = ()
    frozen_edits: FrozenTestEdits | None = None
    keeps_red: bool = False  # no frozen test has changed, so the red proof stands
    reason: str = ""  # for an amendment

    def __str__(self) -> str:
        return f"proposed the contract {self.contract[:12]}"


class ContractApproved(Event, kind="contract_approved"):
    """FORGE submitted a contract that code alone may approve."""

    decision: Decision  # its subject is the contract
    files: tuple[str, ...]
    is_unread: bool  # false for a harmless amendment of a contract that was read
    in_attempt: bool  # the running attempt builds it

    def __str__(self) -> str:
        return f"code approved the contract {self.decision.subject[:12]}"


class BuildRestarted(Event, kind="build_restarted", text="left after its contract was approved"):
    """FORGE exited after its contract was approved. Its restart counts against no limit."""


class PhaseSet(Event, kind="phase_set", text="now {phase}"):
    phase: Phase


class RedProved(Event, kind="red_proved", text="red on the base: {summary}"):
    proof: RedProofRef
    summary: str  # its first few tests, for people


class PushStarted(Event, kind="offered", text="offered {head:.10}"):
    """Stored before a push, so that the pushed commit is never mistaken for a person's."""

    head: str
    title: str


class PullRequestOpened(Event, kind="pull_request_opened"):
    pr: PullRequest

    def __str__(self) -> str:
        return f"published {self.pr.head[:10]} as PR {self.pr.number}"


class HandedOff(Event, kind="handed_off", text="handed {head:.10} to SENTINEL"):
    head: str
    tree: str
    notes: str = ""
    guidance_read: int | None = None  # how much of the ticket's guidance FORGE had read by then


class EvidenceJudged(Event, kind="verified"):
    judgement: ReviewOutcome
    lines: int | None = None
    outgrew_contract: bool = False  # too large for a contract that nobody read
    how_to_answer: str = ""  # for FORGE, if the judgement has queries

    def __str__(self) -> str:
        if self.judgement.verdict == "approve":
            return "the evidence holds"
        return f"evidence, {self.judgement.verdict}: {self.judgement.reason}"


class Reviewed(Event, kind="reviewed", text="verdict, {judgement.verdict}: {judgement.reason}"):
    judgement: ReviewOutcome


class PushNeedsApproval(Event, kind="withheld", text="withheld the push"):
    """The push would publish a secret, or run changed workflows with the repository's secrets."""

    paths: tuple[str, ...]  # of the workflows, or where the secrets are: the first few
    patch: str  # a blob: their diff, or a list of the secrets that does not show them
    secrets: tuple[str, ...] = ()  # their fingerprints
    fork: str = ""  # the push would copy commits from this one, and `patch` is the whole diff


class PullRequestUpdated(Event, kind="published", text="the PR is up to date"):
    """The ticket's head was pushed."""


class PersonPushed(Event, kind="person_pushed"):
    pr: PullRequest  # at their commit
    over: str  # what the platform had last pushed
    onto: str  # the ticket's head until now
    commits: SavedCommits  # theirs, with any unpublished work that could be merged in
    thawed: str = ""  # a blob: the frozen tests that they changed, as JSON
    is_our_work: bool = False  # it only took in what was proposed to an adopted PR's author

    def __str__(self) -> str:
        return f"took in {self.pr.head[:10]}, which a person pushed"


class ChangesRequested(Event, kind="changes_requested", text="asked for changes: {feedback[0]}"):
    actor: str
    feedback: tuple[str, ...]
    threads: tuple[ReviewThread, ...] = ()


class ThreadAnswered(Event, kind="thread_answered"):
    thread: int
    text: str
    declined: bool

    def __str__(self) -> str:
        return f"{'declined' if self.declined else 'replied on'} thread {self.thread}: {self.text}"


class CheckedOut(Event, kind="checked_out", text="checked out {commits.head:.10}"):
    commits: SavedCommits  # the ticket's, with what FORGE had not handed in


class HandedBack(Event, kind="handed_back", text="handed back {commits.head:.10}"):
    actor: str
    onto: str  # the ticket's head until now
    commits: SavedCommits
    notes: str = ""  # with any, FORGE goes on; otherwise the commits are reviewed
    thawed: str = ""  # a blob: the frozen tests that they changed, as JSON
    unvetted: tuple[str, ...] = ()


class CiFailed(Event, kind="ci_failed"):
    head: str
    feedback: tuple[str, ...]
    checks: tuple[str, ...] = ()
    tip: str = ""  # the base's, if it has moved on and is to be merged in

    def __str__(self) -> str:
        return self.feedback[0].partition("\n")[0]


class CiRerunAsked(Event, kind="ci_rerun"):
    reruns: tuple[CiRerun, ...]

    def __str__(self) -> str:
        names = format_list([rerun.check for rerun in self.reruns])
        refusal = next((rerun.refusal for rerun in self.reruns if rerun.refusal), "")
        return f"could not rerun {names}: {refusal}" if refusal else f"reran {names}"


class CiNeedsDecision(Event, kind="ci_needs_decision", text="asked a person about CI"):
    """These checks have not passed, and a round of FORGE's is unlikely to change that."""

    checks: tuple[str, ...]
    reason: str
    required: tuple[str, ...] = ()  # by the base branch
    causes: tuple[str, ...] = ()


class CiRecovered(Event, kind="ci_recovered"):
    checks: tuple[str, ...]

    def __str__(self) -> str:
        return f"no longer held up by {format_list(self.checks)}"


class FailuresExcused(Event, kind="failures_excused"):
    names: tuple[str, ...]
    ci_notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.ci_notes and not self.names:
            return " ".join(self.ci_notes)
        excused = f"excused, as failing on the base too: {format_list(self.names) or 'nothing'}"
        return ". ".join([excused, *self.ci_notes])


class MergedElsewhere(Event, kind="merged_elsewhere", text="{actor} merged it as {commit:.10}"):
    commit: str
    actor: str


class ApprovedInAdvance(Event, kind="approved_in_advance", text="merge whatever SENTINEL approves"):
    actor: str


class MergeStarted(Event, kind="landing"):
    """Stored before the base moves, so that a retry can tell whether it did."""

    subject: str
    commit: str  # empty: the base did not move after all

    def __str__(self) -> str:
        return f"landing as {self.commit[:10]}" if self.commit else "did not land"


class MergeBlocked(Event, kind="held", text="held: {reason}"):
    """The code host will not merge it yet."""

    reason: str
    by_protection: bool = False  # which most likely waits for a person
    enqueued: str = ""


class MergeUnblocked(Event, kind="woken", text="what held the merge has changed"):
    """The merge is worth trying again."""


class BaseMergedIn(Event, kind="base_merged_in", text="merged the base in, as {commits.head:.10}"):
    """The base was merged into a branch that must be up to date, and the checks passed."""

    subject: str
    commits: SavedCommits


class WorkflowsUpdated(Event, kind="workflows_updated"):
    """The base was merged in, since the code host takes no branch with its older workflows."""

    commits: SavedCommits

    def __str__(self) -> str:
        return f"merged the base in for its newer workflows, as {self.commits.head[:10]}"


class ApprovalDismissed(Event, kind="approval_dismissed", text="{approver}'s review was dismissed"):
    approver: str


class Merged(Event, kind="merged", text="merged as {commit:.10}"):
    commit: str
    doubt: str = ""  # why the base is not known to pass its checks after this merge
    error: str = ""  # private: what kept the base from being tested


class DocsChangeRejected(Event, kind="abandoned", text="goes back to its discovery"):
    """A docs-only change was sent back. FORGE may not edit it, so its parent must."""


class MergeRejected(Event, kind="returned", text="sent back: {feedback[0]}"):
    """The change conflicts with the base's tip, or fails on it."""

    tip: str
    feedback: tuple[str, ...]


class RulesChanged(Event, kind="rules_changed"):
    def __str__(self) -> str:
        return "the base's rules now ask more of this change, so it is reviewed again"
