"""The life of a goal: a ticket whose children are tickets.

planning -> planned -> planning -> building -> checking -> judging -> delivering -> delivered
 the plan   a person    tickets    children   hard checks  two judges      |
                           ^                                   |           +-> incomplete
                           +--- corrections, or the next stage +
"""

from dataclasses import replace

from harness.lifecycle.flow import Flow, Transition
from harness.records.events import AttemptFailed, BaseRenamed, BudgetExhausted, Decided
from harness.records.ticket import BLOCKED, FAILED, INCOMPLETE, QUEUED
from nexus.flows.goal import bookends, facts, filing, judging, planning, rules

_JUDGING = ["judging"]
_SUPERVISING = [judging.SUPERVISE.name, judging.SUPERVISE_ROUTINE.name]
_OPEN_STATES = (
    QUEUED,
    "planning",
    "planned",
    "building",
    "checking",
    "judging",
    "judged",
    "delivering",
)
_FILING_TRANSITIONS = (
    Transition(
        ["planning"], facts.TicketsPlanned, rules.on_tickets_planned, [planning.PLAN_TICKETS.name]
    ),
    Transition(
        ["building"], facts.TicketsFiled, rules.on_tickets_filed, [filing.FILE_TICKETS.name]
    ),
)

GOAL_FLOW = Flow(
    name=facts.GOAL,
    first_state="planning",
    first_work=planning.PLAN_GOAL.work,
    gates=("planning", "criteria"),
    ends=(facts.DELIVERED, INCOMPLETE),
    announced=(facts.DELIVERED, INCOMPLETE),
    takes_an_answer=rules.accepts_answer,
    table=(
        Transition(["planning"], facts.GoalPlanned, rules.on_planned, ["plan_goal", "plan_tweak"]),
        Transition(["planned"], Decided, rules.on_plan_decided),
        Transition(
            _OPEN_STATES, facts.GoalCommitStarted, rules.on_commit_started, ["found", "wrap_up"]
        ),
        Transition(
            ["planning"],
            facts.GoalBranchCreated,
            rules.on_branch_created,
            [bookends.CREATE_BRANCH.name],
        ),
        *_FILING_TRANSITIONS,
        Transition(
            ["checking"], facts.CommitPinned, rules.on_commit_pinned, [rules.RUN_HARD_CHECKS.name]
        ),
        Transition(
            ["checking"],
            facts.HardChecksRun,
            rules.on_hard_checks_run,
            [rules.RUN_HARD_CHECKS.name],
        ),
        Transition(
            _JUDGING,
            facts.CompletionStated,
            rules.on_completion_stated,
            [judging.STATE_COMPLETION.name],
        ),
        Transition(
            _JUDGING, facts.CriticStarted, rules.on_critic_started, [filing.START_CRITIC.name]
        ),
        Transition(_JUDGING, facts.CriterionObserved, rules.on_observed, _SUPERVISING),
        Transition(_JUDGING, facts.ScoresSubmitted, rules.on_supervised, _SUPERVISING),
        Transition(
            _JUDGING, facts.CriticFinished, rules.on_critic_finished, [filing.COLLECT_CRITIC.name]
        ),
        Transition(["judged"], Decided, rules.on_criteria_decided),
        Transition(
            ["delivering"], facts.GoalConcluded, rules.on_delivered, [bookends.DELIVER.name]
        ),
        Transition(_OPEN_STATES, BaseRenamed, rules.follow_renamed_base),
        Transition(_OPEN_STATES, AttemptFailed, rules.on_attempt_failed),
        Transition((*_OPEN_STATES, BLOCKED), BudgetExhausted, rules.on_budget_exhausted),
    ),
)
TWEAK_FLOW = replace(
    GOAL_FLOW, name=facts.TWEAK, first_work=planning.PLAN_TWEAK.work, gates=("criteria",)
)
SUBPLAN_FLOW = Flow(
    name=facts.SUBPLAN,
    first_state="planning",
    first_work=planning.PLAN_TICKETS.work,
    ends=("completed", FAILED),
    takes_an_answer=lambda ticket: ticket.stopped_step == planning.PLAN_TICKETS.name,
    table=(
        *_FILING_TRANSITIONS,
        Transition(
            ["checking"],
            facts.GoalConcluded,
            rules.on_subplan_finished,
            [filing.FINISH_SUBPLAN.name],
        ),
        Transition(["planning", "building", "checking"], BaseRenamed, rules.follow_renamed_base),
    ),
)
CRITIQUE_FLOW = Flow(
    name=facts.CRITIQUE,
    first_state="judging",
    first_work=judging.CRITICISE.work,
    ends=("reviewed", FAILED),
    table=(
        Transition(_JUDGING, facts.CriterionObserved, rules.on_observed, [judging.CRITICISE.name]),
        Transition(
            _JUDGING, facts.ScoresSubmitted, rules.on_critique_given, [judging.CRITICISE.name]
        ),
    ),
)

FLOWS = (GOAL_FLOW, TWEAK_FLOW, SUBPLAN_FLOW, CRITIQUE_FLOW)
STEPS = (
    *(planning.PLAN_GOAL, planning.PLAN_TICKETS, planning.PLAN_TWEAK),
    *(
        bookends.CREATE_BRANCH,
        filing.FILE_TICKETS,
        rules.RUN_HARD_CHECKS,
        filing.FINISH_SUBPLAN,
        bookends.DELIVER,
    ),
    *(judging.STATE_COMPLETION, judging.SUPERVISE, judging.SUPERVISE_ROUTINE),
    *(filing.START_CRITIC, judging.CRITICISE, filing.COLLECT_CRITIC),
)
