"""The state machine of a code change.

    queued -> planning -> building -> testing -> review_ready -> approved -> merging -> merged
                ^   | plan gate          ^            |                        |
                +---+                    +- revising <+------------------------+

Evidence and approvals name their subject, a commit and a contract. No transition has to revoke
them: once the subject changes, they no longer apply.
"""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.changes.adopted_pulls import waits_for_author
from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState, CiStop
from harness.tickets.conclusion import Answered
from harness.tickets.discussion import BlockersChanged, DiscussionRead
from harness.tickets.events import (
    Blocked,
    Cancelled,
    Decided,
    GuidanceGiven,
    InputsStale,
    Paused,
    Retried,
    Unpaused,
)
from harness.tickets.flow import Flow, Transition
from harness.tickets.ticket import ANSWERED, BLOCKED, FAILED, QUEUED, Ticket
from nexus.changes.merge_queue.steps import MERGE, PUBLISH
from nexus.changes.transitions import build, ci, code_host, conclusion, merge, people, review, start
from nexus.changes.transitions.common import FORGE_STATES, revise_on_request, update_change
from nexus.changes.transitions.returns import explain_return
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

_HANDED_OFF = ("review_ready", "approved", "merging", BLOCKED)
_OPEN = (QUEUED, "planning", "consulting", "benchmarking", *FORGE_STATES, *_HANDED_OFF)
_PLANNING, _IN_REVIEW, _MERGING = ["planning"], ["review_ready"], ["merging"]
BUILDING_STEPS = (BUILD.name, REVISE.name)
_PUBLISHING = (*BUILDING_STEPS, PUBLISH.name, MERGE.name)


def accepts_answer(ticket: Ticket) -> bool:
    """Whether an agent could read an answer: not after a merge starts, nor for documents."""
    change = ChangeState.of(ticket)
    if waits_for_author(ticket):  # comments are then meant for the PR's author
        return False
    return not (change.landing or change.merged_by or change.is_paperwork)


def route_answer(ticket: Ticket, answer: str, registry: Registry) -> Ticket:
    """Send the change back to FORGE with the answer, if no agent would read it otherwise."""
    assert ticket.work is not None
    readers = [PLAN.name, REVIEW_PLAN.name, *BUILDING_STEPS]
    if registry.agents[REVIEW.role].runtime != "none":
        readers.append(REVIEW.name)
    if ticket.work.step in readers or ticket.state == "consulting":
        return ticket
    stop = CiStop.of(ticket)  # FORGE may still find that a red check is not the change's doing
    ticket = revise_on_request(ticket, (answer,))
    return update_change(ticket, ci_stop=stop and stop.replace(question=""))


CHANGE = Flow(
    name="change",
    first_state="planning",
    first_work=PLAN.work,
    gates=("planning", "push", "review", "merge"),
    ends=("merged", ANSWERED, FAILED),
    announced=(ANSWERED,),
    takes_an_answer=accepts_answer,
    route_answer=route_answer,
    explain=explain_return,
    list_blobs=lambda ticket: ChangeState.of(ticket).blobs,
    table=(
        Transition(_PLANNING, DiscussionRead, start.on_discussion_read, [PLAN.name]),
        Transition(_PLANNING, BlockersChanged, start.on_blockers_changed, [PLAN.name]),
        Transition([QUEUED], BlockersChanged, start.on_blockers_changed),
        Transition(
            _PLANNING, change_events.ContractProposed, build.on_contract_proposed, [PLAN.name]
        ),
        Transition(
            _PLANNING, change_events.ContractApproved, build.on_contract_approved, [PLAN.name]
        ),
        Transition(_PLANNING, Decided, build.on_plan_decided),
        Transition(FORGE_STATES, change_events.PhaseSet, build.on_phase_set, BUILDING_STEPS),
        Transition(FORGE_STATES, change_events.RedProved, build.on_red_proved, BUILDING_STEPS),
        Transition(FORGE_STATES, change_events.PushStarted, build.on_push_started, BUILDING_STEPS),
        Transition(_OPEN, change_events.PullRequestOpened, build.on_pr_opened, _PUBLISHING),
        Transition(
            FORGE_STATES, change_events.ContractProposed, build.on_contract_proposed, BUILDING_STEPS
        ),
        Transition(
            FORGE_STATES, change_events.ContractApproved, build.on_contract_approved, BUILDING_STEPS
        ),
        Transition(
            FORGE_STATES, change_events.BuildRestarted, build.on_build_restarted, BUILDING_STEPS
        ),
        Transition(FORGE_STATES, change_events.HandedOff, ci.on_handed_off, BUILDING_STEPS),
        Transition(
            (*_PLANNING, *FORGE_STATES),
            Answered,
            conclusion.on_answered,
            (PLAN.name, *BUILDING_STEPS),
        ),
        Transition(
            FORGE_STATES, change_events.DocsChangeRejected, build.on_docs_rejected, [REVISE.name]
        ),
        Transition(_IN_REVIEW, change_events.EvidenceJudged, review.on_verified, [VERIFY.name]),
        Transition(_IN_REVIEW, change_events.Reviewed, review.on_reviewed, [REVIEW.name]),
        Transition(
            _IN_REVIEW, change_events.PushNeedsApproval, review.on_push_held, [PUBLISH.name]
        ),
        Transition(
            _IN_REVIEW, change_events.PullRequestUpdated, review.on_published, [PUBLISH.name]
        ),
        Transition(["approved"], Cancelled, review.on_cancelled),
        Transition(["review_ready", "approved"], Decided, review.on_human_decision),
        Transition(_OPEN, change_events.ApprovedInAdvance, review.on_approved_in_advance),
        Transition([BLOCKED], Retried, review.on_retried),
        # One merge step sends these four to its whole batch, so they name no step.
        Transition(_MERGING, change_events.FailuresExcused, merge.on_failures_excused),
        Transition(_MERGING, change_events.MergeStarted, merge.on_merge_started),
        Transition(_MERGING, change_events.Merged, merge.on_merged),
        Transition(_MERGING, change_events.MergeRejected, merge.on_merge_rejected),
        Transition(_MERGING, change_events.RulesChanged, merge.on_rules_changed, [MERGE.name]),
        Transition(_MERGING, change_events.CiNeedsDecision, ci.on_needs_decision, [MERGE.name]),
        Transition(_MERGING, change_events.BaseMergedIn, merge.on_base_merged_in, [MERGE.name]),
        Transition(_MERGING, change_events.PushNeedsApproval, review.on_push_held, [MERGE.name]),
        Transition(_MERGING, change_events.MergeBlocked, merge.on_merge_blocked, [MERGE.name]),
        Transition(["merging", BLOCKED], change_events.MergeUnblocked, merge.on_merge_unblocked),
        Transition(_MERGING, Blocked, merge.on_blocked, [MERGE.name]),
        Transition(_MERGING, InputsStale, merge.on_blocked, [MERGE.name]),
        Transition(_MERGING, Cancelled, merge.on_cancelled),
        Transition(_OPEN, GuidanceGiven, people.on_guidance),
        Transition(_OPEN, Paused, people.on_paused),
        Transition(_OPEN, Unpaused, people.on_unpaused),
        Transition(_OPEN, change_events.CheckedOut, people.on_checked_out),
        Transition(_OPEN, change_events.HandedBack, people.on_handed_back),
        Transition(
            FORGE_STATES, change_events.ThreadAnswered, people.on_thread_answered, BUILDING_STEPS
        ),
        Transition(_OPEN, change_events.PersonPushed, code_host.on_external_push),
        Transition(_OPEN, change_events.MergedElsewhere, code_host.on_merged_elsewhere),
        Transition(_HANDED_OFF, change_events.ChangesRequested, code_host.on_changes_requested),
        Transition(_MERGING, change_events.ApprovalDismissed, code_host.on_approval_dismissed),
        Transition(
            _IN_REVIEW,
            change_events.WorkflowsUpdated,
            code_host.on_workflows_updated,
            [PUBLISH.name],
        ),
        Transition(_HANDED_OFF, change_events.CiFailed, ci.on_failed),
        Transition(_HANDED_OFF, change_events.CiRerunAsked, ci.on_rerun_asked),
        Transition(["approved", BLOCKED], change_events.CiNeedsDecision, ci.on_needs_decision),
        Transition([BLOCKED], change_events.CiRecovered, ci.on_recovered),
    ),
)
