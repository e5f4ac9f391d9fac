"""The life of a goal: a ticket whose children are tickets.

planning -> planned -> planning -> building -> checking -> judging -> delivering -> delivered
 the plan   a person    tickets    children   hard checks  two judges      |
                           ^                                   |           +-> incomplete
                           +--- corrections, or the next stage +
"""

from collections.abc import Collection
from dataclasses import replace

from harness.runner.step import Step
from harness.tickets.events import AttemptFailed, BaseRenamed, BudgetExhausted, Decided, Event
from harness.tickets.flow import Flow, Transition, TransitionRule
from harness.tickets.ticket import BLOCKED, FAILED, INCOMPLETE, QUEUED
from nexus.features.goals import state
from nexus.features.goals import transitions as rules
from nexus.features.goals.child_tickets import (
    COLLECT_CRITIC,
    FILE_TICKETS,
    FINISH_SUBPLAN,
    START_CRITIC,
)
from nexus.features.goals.commits import CREATE_BRANCH, DELIVER
from nexus.features.goals.judges import CRITICISE, STATE_COMPLETION, SUPERVISE, SUPERVISE_ROUTINE
from nexus.features.goals.planner import PLAN_GOAL, PLAN_TICKETS, PLAN_TWEAK
from nexus.features.goals.state import GoalState
from nexus.features.goals.transitions import RUN_HARD_CHECKS

_WORKING = ("planning", "building", "checking")
_OPEN = (QUEUED, *_WORKING, "planned", "judging", "judged", "delivering")


def _row(
    states: Collection[str], event: type[Event], rule: TransitionRule, *steps: Step
) -> Transition:
    return Transition(states, event, rule, [step.name for step in steps])


_FILING = (
    _row(["planning"], state.TicketsPlanned, rules.on_tickets_planned, PLAN_TICKETS),
    _row(["building"], state.TicketsFiled, rules.on_tickets_filed, FILE_TICKETS),
)
GOAL_FLOW = Flow(
    name=state.GOAL,
    first_state="planning",
    first_work=PLAN_GOAL.work,
    gates=("planning", "criteria"),
    ends=(state.DELIVERED, INCOMPLETE),
    announced=(state.DELIVERED, INCOMPLETE),
    list_blobs=lambda ticket: (GoalState.of(ticket).design, GoalState.of(ticket).graph),
    takes_an_answer=rules.accepts_answer,
    table=(
        _row(["planning"], state.GoalPlanned, rules.on_planned, PLAN_GOAL, PLAN_TWEAK),
        _row(["planned"], Decided, rules.on_plan_decided),
        _row(_OPEN, state.GoalCommitStarted, rules.on_commit_started, CREATE_BRANCH, DELIVER),
        _row(["planning"], state.GoalBranchCreated, rules.on_branch_created, CREATE_BRANCH),
        *_FILING,
        _row(["checking"], state.CommitPinned, rules.on_commit_pinned, RUN_HARD_CHECKS),
        _row(["checking"], state.HardChecksRun, rules.on_hard_checks_run, RUN_HARD_CHECKS),
        _row(["judging"], state.CompletionStated, rules.on_completion_stated, STATE_COMPLETION),
        _row(["judging"], state.CriticStarted, rules.on_critic_started, START_CRITIC),
        _row(["judging"], state.CriterionObserved, rules.on_observed, SUPERVISE, SUPERVISE_ROUTINE),
        _row(["judging"], state.ScoresSubmitted, rules.on_supervised, SUPERVISE, SUPERVISE_ROUTINE),
        _row(["judging"], state.CriticFinished, rules.on_critic_finished, COLLECT_CRITIC),
        _row(["judged"], Decided, rules.on_criteria_decided),
        _row(["delivering"], state.GoalConcluded, rules.on_delivered, DELIVER),
        _row(_OPEN, BaseRenamed, rules.follow_renamed_base),
        _row(_OPEN, AttemptFailed, rules.on_attempt_failed),
        _row((*_OPEN, BLOCKED), BudgetExhausted, rules.on_budget_exhausted),
    ),
)
TWEAK_FLOW = replace(GOAL_FLOW, name=state.TWEAK, first_work=PLAN_TWEAK.work, gates=("criteria",))
SUBPLAN_FLOW = Flow(
    name=state.SUBPLAN,
    first_state="planning",
    first_work=PLAN_TICKETS.work,
    ends=("completed", FAILED),
    takes_an_answer=lambda ticket: ticket.stopped_step == PLAN_TICKETS.name,
    table=(
        *_FILING,
        _row(["checking"], state.GoalConcluded, rules.on_subplan_finished, FINISH_SUBPLAN),
        _row(_WORKING, BaseRenamed, rules.follow_renamed_base),
    ),
)
CRITIQUE_FLOW = Flow(
    name=state.CRITIQUE,
    first_state="judging",
    first_work=CRITICISE.work,
    ends=("reviewed", FAILED),
    table=(
        _row(["judging"], state.CriterionObserved, rules.on_observed, CRITICISE),
        _row(["judging"], state.ScoresSubmitted, rules.on_critique_given, CRITICISE),
    ),
)

FLOWS = (GOAL_FLOW, TWEAK_FLOW, SUBPLAN_FLOW, CRITIQUE_FLOW)
STEPS = (
    *(PLAN_GOAL, PLAN_TICKETS, PLAN_TWEAK),
    *(CREATE_BRANCH, FILE_TICKETS, RUN_HARD_CHECKS, FINISH_SUBPLAN, DELIVER),
    *(STATE_COMPLETION, SUPERVISE, SUPERVISE_ROUTINE, START_CRITIC, CRITICISE, COLLECT_CRITIC),
)
