"""The life of a code change.

    queued -> planning -> building -> testing -> review_ready -> approved -> merging -> merged
                ^   | plan gate          ^            |                        |
                +---+                    +- revising <+------------------------+

Evidence and approvals name their subject, a commit and a contract. Nothing here has to remember
to void them: once the subject changes, they are about something else.
"""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.lifecycle.flow import Flow, Transition
from harness.records import change as happened
from harness.records.events import Blocked, Cancelled, Decided, InputsStale, Retried
from harness.records.story import ArchitectAsked, CriterionBegun
from harness.records.ticket import BLOCKED, FAILED, QUEUED
from nexus.bench.proposals import (
    COMPARE_BENCHMARK,
    START_BENCHMARK,
    BenchmarkCompared,
    BenchmarkStarted,
)
from nexus.flows.change import answers, benchmarking, building, judging, landing, outside, stories
from nexus.flows.story.consulting import CONSULT, ArchitectAnswered
from nexus.flows.story.signoffs import SIGN_OFFS, SignOffFinished
from nexus.merging.steps import MERGE, PUBLISH
from sentinel.steps import REVIEW, VERIFY

_FORGE_STATES = ("building", "testing", "revising")
_HANDED_OFF_STATES = ("review_ready", "approved", "merging", BLOCKED)
_OPEN_STATES = (
    QUEUED,
    "planning",
    "consulting",
    "benchmarking",
    *_FORGE_STATES,
    *_HANDED_OFF_STATES,
)
_BUILDING = (BUILD.name, REVISE.name)
_PUBLISHING = (*_BUILDING, PUBLISH.name, MERGE.name)

CHANGE = Flow(
    name="change",
    first_state="planning",
    first_work=PLAN.work,
    gates=("planning", "push", "review", "merge"),
    ends=("merged", FAILED),
    takes_an_answer=answers.accepts_answer,
    route_answer=answers.route_answer,
    table=(
        Transition(
            ["planning"], happened.ContractProposed, building.on_contract_proposed, [PLAN.name]
        ),
        Transition(["planning"], Decided, building.on_plan_decided),
        Transition(_FORGE_STATES, happened.PhaseSet, building.on_phase_set, _BUILDING),
        Transition(_FORGE_STATES, happened.RedProved, building.on_red_proved, _BUILDING),
        Transition(_FORGE_STATES, happened.PushStarted, building.on_push_started, _BUILDING),
        Transition(_OPEN_STATES, happened.PullRequestOpened, building.on_pr_opened, _PUBLISHING),
        Transition(
            _FORGE_STATES, happened.ContractProposed, building.on_contract_proposed, _BUILDING
        ),
        Transition(_FORGE_STATES, happened.HandedOff, building.on_handed_off, _BUILDING),
        Transition(
            _FORGE_STATES, happened.DocsChangeRejected, building.on_docs_rejected, [REVISE.name]
        ),
        Transition(_FORGE_STATES, CriterionBegun, stories.on_criterion_begun, _BUILDING),
        Transition(_FORGE_STATES, ArchitectAsked, stories.on_architect_asked, _BUILDING),
        Transition(["consulting"], ArchitectAnswered, stories.on_architect_decided, [CONSULT.name]),
        Transition(["review_ready"], SignOffFinished, stories.on_signed_off, list(SIGN_OFFS)),
        Transition(["review_ready"], happened.EvidenceVerified, judging.on_verified, [VERIFY.name]),
        Transition(["review_ready"], happened.Reviewed, judging.on_reviewed, [REVIEW.name]),
        Transition(
            ["review_ready"],
            happened.PushNeedsApproval,
            judging.on_push_needs_approval,
            [PUBLISH.name],
        ),
        Transition(
            ["review_ready"], happened.PullRequestUpdated, judging.on_published, [PUBLISH.name]
        ),
        Transition(
            ["benchmarking"],
            BenchmarkStarted,
            benchmarking.on_benchmark_started,
            [START_BENCHMARK.name],
        ),
        Transition(
            ["benchmarking"],
            BenchmarkCompared,
            benchmarking.on_benchmark_compared,
            [START_BENCHMARK.name, COMPARE_BENCHMARK.name],
        ),
        Transition(["approved"], Cancelled, judging.on_cancelled),
        Transition(["review_ready", "approved"], Decided, judging.on_human_decision),
        Transition(_OPEN_STATES, happened.ApprovedInAdvance, judging.on_approved_in_advance),
        Transition([BLOCKED], Retried, judging.on_retried),
        # One ticket's merge step speaks for its whole batch, so these four name no step.
        Transition(["merging"], happened.FailuresExcused, landing.on_failures_excused),
        Transition(["merging"], happened.MergeStarted, landing.on_merge_started),
        Transition(["merging"], happened.Merged, landing.on_merged),
        Transition(["merging"], happened.MergeRejected, landing.on_merge_rejected),
        Transition(["merging"], happened.RulesChanged, landing.on_rules_changed, [MERGE.name]),
        Transition(
            ["merging"], happened.CiNeedsDecision, landing.on_ci_needs_decision, [MERGE.name]
        ),
        Transition(["merging"], happened.BaseMergedIn, landing.on_base_merged_in, [MERGE.name]),
        Transition(
            ["merging"], happened.PushNeedsApproval, judging.on_push_needs_approval, [MERGE.name]
        ),
        Transition(["merging"], happened.MergeBlocked, landing.on_merge_blocked, [MERGE.name]),
        Transition(["merging", BLOCKED], happened.MergeUnblocked, landing.on_merge_unblocked),
        Transition(["merging"], Blocked, landing.on_blocked, [MERGE.name]),
        Transition(["merging"], InputsStale, landing.on_blocked, [MERGE.name]),
        Transition(["merging"], Cancelled, landing.on_cancelled),
        Transition(_OPEN_STATES, happened.PersonPushed, outside.on_external_push),
        Transition(_OPEN_STATES, happened.MergedElsewhere, outside.on_merged_elsewhere),
        Transition(_HANDED_OFF_STATES, happened.ChangesRequested, outside.on_changes_requested),
        Transition(_HANDED_OFF_STATES, happened.CiFailed, outside.on_ci_failed),
    ),
)
