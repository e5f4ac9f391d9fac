"""The life of a code change.

    queued -> planning -> building -> testing -> review_ready -> approved -> merging -> merged
                ^   | plan gate          ^            |                        |
                +---+                    +- revising <+------------------------+

Evidence and approvals name their subject, a commit and a contract. Nothing here has to remember
to void them: once the subject changes, they are about something else.
"""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.config.registry import Registry
from harness.tickets import change as happened
from harness.tickets.change import ChangeState
from harness.tickets.events import Blocked, Cancelled, Decided, InputsStale, Retried
from harness.tickets.flow import Flow, Transition, advance
from harness.tickets.ticket import BLOCKED, FAILED, QUEUED, Ticket
from nexus.changes.merge_queue.steps import MERGE, PUBLISH
from nexus.changes.transitions import build, code_host, merge, review
from nexus.changes.transitions.common import start_next_round
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

# FOLDED: Who reads the answer to a blocked change.
# FORGE runs in each of these, or next.
_LEADING_TO_FORGE = (PLAN.name, REVIEW_PLAN.name, BUILD.name, REVISE.name)


def accepts_answer(ticket: Ticket) -> bool:
    """Not once it may be merged already, nor for a discovery's files, which no agent works on."""
    change = ChangeState.of(ticket)
    return not (change.landing or change.merged_by or change.is_paperwork)


def route_answer(ticket: Ticket, answer: str, registry: Registry) -> Ticket:
    """Where the change would go on to its merge unread, the answer is FORGE's next round."""
    assert ticket.work is not None
    has_a_critic = registry.agents[REVIEW.role].runtime != "none"
    leads_to_forge = ticket.work.step in _LEADING_TO_FORGE or ticket.state == "consulting"
    if leads_to_forge or (ticket.work.step == REVIEW.name and has_a_critic):
        return ticket
    return advance(start_next_round(ticket, (answer,)).replace(wanted=()), "revising", REVISE.work)


FORGE_STATES = ("building", "testing", "revising")
_HANDED_OFF_STATES = ("review_ready", "approved", "merging", BLOCKED)
_OPEN_STATES = (
    QUEUED,
    "planning",
    "consulting",
    "benchmarking",
    *FORGE_STATES,
    *_HANDED_OFF_STATES,
)
BUILDING_STEPS = (BUILD.name, REVISE.name)
_PUBLISHING = (*BUILDING_STEPS, PUBLISH.name, MERGE.name)

CHANGE = Flow(
    name="change",
    first_state="planning",
    first_work=PLAN.work,
    gates=("planning", "push", "review", "merge"),
    ends=("merged", FAILED),
    takes_an_answer=accepts_answer,
    route_answer=route_answer,
    list_blobs=lambda ticket: ChangeState.of(ticket).blobs,
    table=(
        Transition(
            ["planning"], happened.ContractProposed, build.on_contract_proposed, [PLAN.name]
        ),
        Transition(["planning"], Decided, build.on_plan_decided),
        Transition(FORGE_STATES, happened.PhaseSet, build.on_phase_set, BUILDING_STEPS),
        Transition(FORGE_STATES, happened.RedProved, build.on_red_proved, BUILDING_STEPS),
        Transition(FORGE_STATES, happened.PushStarted, build.on_push_started, BUILDING_STEPS),
        Transition(_OPEN_STATES, happened.PullRequestOpened, build.on_pr_opened, _PUBLISHING),
        Transition(
            FORGE_STATES, happened.ContractProposed, build.on_contract_proposed, BUILDING_STEPS
        ),
        Transition(FORGE_STATES, happened.HandedOff, build.on_handed_off, BUILDING_STEPS),
        Transition(
            FORGE_STATES, happened.DocsChangeRejected, build.on_docs_rejected, [REVISE.name]
        ),
        Transition(["review_ready"], happened.EvidenceVerified, review.on_verified, [VERIFY.name]),
        Transition(["review_ready"], happened.Reviewed, review.on_reviewed, [REVIEW.name]),
        Transition(
            ["review_ready"],
            happened.PushNeedsApproval,
            review.on_push_needs_approval,
            [PUBLISH.name],
        ),
        Transition(
            ["review_ready"], happened.PullRequestUpdated, review.on_published, [PUBLISH.name]
        ),
        Transition(["approved"], Cancelled, review.on_cancelled),
        Transition(["review_ready", "approved"], Decided, review.on_human_decision),
        Transition(_OPEN_STATES, happened.ApprovedInAdvance, review.on_approved_in_advance),
        Transition([BLOCKED], Retried, review.on_retried),
        # One ticket's merge step speaks for its whole batch, so these four name no step.
        Transition(["merging"], happened.FailuresExcused, merge.on_failures_excused),
        Transition(["merging"], happened.MergeStarted, merge.on_merge_started),
        Transition(["merging"], happened.Merged, merge.on_merged),
        Transition(["merging"], happened.MergeRejected, merge.on_merge_rejected),
        Transition(["merging"], happened.RulesChanged, merge.on_rules_changed, [MERGE.name]),
        Transition(["merging"], happened.CiNeedsDecision, merge.on_ci_needs_decision, [MERGE.name]),
        Transition(["merging"], happened.BaseMergedIn, merge.on_base_merged_in, [MERGE.name]),
        Transition(
            ["merging"], happened.PushNeedsApproval, review.on_push_needs_approval, [MERGE.name]
        ),
        Transition(["merging"], happened.MergeBlocked, merge.on_merge_blocked, [MERGE.name]),
        Transition(["merging", BLOCKED], happened.MergeUnblocked, merge.on_merge_unblocked),
        Transition(["merging"], Blocked, merge.on_blocked, [MERGE.name]),
        Transition(["merging"], InputsStale, merge.on_blocked, [MERGE.name]),
        Transition(["merging"], Cancelled, merge.on_cancelled),
        Transition(_OPEN_STATES, happened.PersonPushed, code_host.on_external_push),
        Transition(_OPEN_STATES, happened.MergedElsewhere, code_host.on_merged_elsewhere),
        Transition(_HANDED_OFF_STATES, happened.ChangesRequested, code_host.on_changes_requested),
        Transition(_HANDED_OFF_STATES, happened.CiFailed, code_host.on_ci_failed),
    ),
)
