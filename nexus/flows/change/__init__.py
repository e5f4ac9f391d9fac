"""The life of a code change.

    queued -> planning -> building -> testing -> review_ready -> approved -> merging -> merged
                ^   | plan gate          ^            |                        |
                +---+                    +- revising <+------------------------+

Evidence and approvals name their subject, a commit and a contract. Nothing here has to remember
to void them: once the subject changes, they are about something else.
"""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.lifecycle.flow import Flow, Row
from harness.records import change as happened
from harness.records.events import Blocked, Cancelled, Decided, PutOnHold, Retried
from harness.records.story import ArchitectAsked, CriterionBegun
from harness.records.ticket import BLOCKED, FAILED, QUEUED
from nexus.bench.proposals import COMMISSION, WEIGH, Commissioned, Weighed
from nexus.flows.change import answers, benchmarking, building, judging, landing, outside, stories
from nexus.flows.story.consulting import CONSULT, Consulted
from nexus.flows.story.signoffs import SIGN_OFFS, SignedOff
from nexus.merging.steps import MERGE, PUBLISH
from sentinel.steps import REVIEW, VERIFY

_AT_WORK = ("building", "testing", "revising")
_HANDED_OVER = ("review_ready", "approved", "merging", BLOCKED)
_LIVE = (QUEUED, "planning", "consulting", "benchmarking", *_AT_WORK, *_HANDED_OVER)
_BUILDING = (BUILD.name, REVISE.name)
_PUBLISHING = (*_BUILDING, PUBLISH.name, MERGE.name)

CHANGE = Flow(
    name="change",
    first_state="planning",
    first_work=PLAN.work,
    gates=("planning", "push", "review", "merge"),
    ends=("merged", FAILED),
    takes_an_answer=answers.takes_an_answer,
    route_answer=answers.route_answer,
    table=(
        Row(["planning"], happened.ContractProposed, building.contract_proposed, [PLAN.name]),
        Row(["planning"], Decided, building.plan_decided),
        Row(_AT_WORK, happened.PhaseSet, building.phase_set, _BUILDING),
        Row(_AT_WORK, happened.RedProved, building.red_proved, _BUILDING),
        Row(_AT_WORK, happened.Offered, building.offered, _BUILDING),
        Row(_LIVE, happened.PullRequestOpened, building.pr_opened, _PUBLISHING),
        Row(_AT_WORK, happened.ContractProposed, building.contract_proposed, _BUILDING),
        Row(_AT_WORK, happened.HandedOff, building.handed_off, _BUILDING),
        Row(_AT_WORK, happened.Abandoned, building.abandoned, [REVISE.name]),
        Row(_AT_WORK, CriterionBegun, stories.criterion_begun, _BUILDING),
        Row(_AT_WORK, ArchitectAsked, stories.architect_asked, _BUILDING),
        Row(["consulting"], Consulted, stories.consulted, [CONSULT.name]),
        Row(["review_ready"], SignedOff, stories.signed_off, list(SIGN_OFFS)),
        Row(["review_ready"], happened.Verified, judging.verified, [VERIFY.name]),
        Row(["review_ready"], happened.Reviewed, judging.reviewed, [REVIEW.name]),
        Row(["review_ready"], happened.Withheld, judging.withheld, [PUBLISH.name]),
        Row(["review_ready"], happened.Published, judging.published, [PUBLISH.name]),
        Row(["benchmarking"], Commissioned, benchmarking.commissioned, [COMMISSION.name]),
        Row(["benchmarking"], Weighed, benchmarking.weighed, [COMMISSION.name, WEIGH.name]),
        Row(["approved"], Cancelled, judging.dropped),
        Row(["review_ready", "approved"], Decided, judging.person_decided),
        Row(_LIVE, happened.ApprovedInAdvance, judging.approved_in_advance),
        Row([BLOCKED], Retried, judging.tried_again),
        # One ticket's merge step speaks for its whole batch, so these four name no step.
        Row(["merging"], happened.FailuresExcused, landing.failures_excused),
        Row(["merging"], happened.Landing, landing.landing),
        Row(["merging"], happened.Merged, landing.merged),
        Row(["merging"], happened.Returned, landing.returned),
        Row(["merging"], happened.RulesChanged, landing.rules_changed, [MERGE.name]),
        Row(["merging"], happened.CiNeedsDecision, landing.ci_needs_decision, [MERGE.name]),
        Row(["merging"], happened.BaseMergedIn, landing.base_merged_in, [MERGE.name]),
        Row(["merging"], happened.Withheld, judging.withheld, [MERGE.name]),
        Row(["merging"], happened.Held, landing.held, [MERGE.name]),
        Row(["merging", BLOCKED], happened.Woken, landing.woken),
        Row(["merging"], Blocked, landing.merge_blocked, [MERGE.name]),
        Row(["merging"], PutOnHold, landing.merge_blocked, [MERGE.name]),
        Row(["merging"], Cancelled, landing.cancelled_while_merging),
        Row(_LIVE, happened.PersonPushed, outside.person_pushed),
        Row(_LIVE, happened.MergedElsewhere, outside.merged_elsewhere),
        Row(_HANDED_OVER, happened.ChangesRequested, outside.changes_requested),
        Row(_HANDED_OVER, happened.CiFailed, outside.ci_failed),
    ),
)
