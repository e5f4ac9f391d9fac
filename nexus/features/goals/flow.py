"""The life of a goal: a ticket whose children are tickets.

planning -> planned -> planning -> building -> checking -> judging -> delivering -> delivered
 the plan   a person    tickets    children   hard checks  two judges      |
                           ^                                   |           +-> incomplete
                           +--- corrections, or the next stage +
"""

from dataclasses import replace

from harness.tickets.events import AttemptFailed, BaseRenamed, BudgetExhausted, Decided
from harness.tickets.flow import Flow, Transition
from harness.tickets.ticket import BLOCKED, FAILED, INCOMPLETE, QUEUED
from nexus.features.goals import child_tickets, commits, judges, planner, state, transitions
from nexus.features.goals.state import GoalState

_JUDGING = ["judging"]
_SUPERVISING = [judges.SUPERVISE.name, judges.SUPERVISE_ROUTINE.name]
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
        ["planning"],
        state.TicketsPlanned,
        transitions.on_tickets_planned,
        [planner.PLAN_TICKETS.name],
    ),
    Transition(
        ["building"],
        state.TicketsFiled,
        transitions.on_tickets_filed,
        [child_tickets.FILE_TICKETS.name],
    ),
)

GOAL_FLOW = Flow(
    name=state.GOAL,
    first_state="planning",
    first_work=planner.PLAN_GOAL.work,
    gates=("planning", "criteria"),
    ends=(state.DELIVERED, INCOMPLETE),
    announced=(state.DELIVERED, INCOMPLETE),
    list_blobs=lambda ticket: (GoalState.of(ticket).design, GoalState.of(ticket).graph),
    takes_an_answer=transitions.accepts_answer,
    table=(
        Transition(
            ["planning"], state.GoalPlanned, transitions.on_planned, ["plan_goal", "plan_tweak"]
        ),
        Transition(["planned"], Decided, transitions.on_plan_decided),
        Transition(
            _OPEN_STATES,
            state.GoalCommitStarted,
            transitions.on_commit_started,
            ["found", "wrap_up"],
        ),
        Transition(
            ["planning"],
            state.GoalBranchCreated,
            transitions.on_branch_created,
            [commits.CREATE_BRANCH.name],
        ),
        *_FILING_TRANSITIONS,
        Transition(
            ["checking"],
            state.CommitPinned,
            transitions.on_commit_pinned,
            [transitions.RUN_HARD_CHECKS.name],
        ),
        Transition(
            ["checking"],
            state.HardChecksRun,
            transitions.on_hard_checks_run,
            [transitions.RUN_HARD_CHECKS.name],
        ),
        Transition(
            _JUDGING,
            state.CompletionStated,
            transitions.on_completion_stated,
            [judges.STATE_COMPLETION.name],
        ),
        Transition(
            _JUDGING,
            state.CriticStarted,
            transitions.on_critic_started,
            [child_tickets.START_CRITIC.name],
        ),
        Transition(_JUDGING, state.CriterionObserved, transitions.on_observed, _SUPERVISING),
        Transition(_JUDGING, state.ScoresSubmitted, transitions.on_supervised, _SUPERVISING),
        Transition(
            _JUDGING,
            state.CriticFinished,
            transitions.on_critic_finished,
            [child_tickets.COLLECT_CRITIC.name],
        ),
        Transition(["judged"], Decided, transitions.on_criteria_decided),
        Transition(
            ["delivering"], state.GoalConcluded, transitions.on_delivered, [commits.DELIVER.name]
        ),
        Transition(_OPEN_STATES, BaseRenamed, transitions.follow_renamed_base),
        Transition(_OPEN_STATES, AttemptFailed, transitions.on_attempt_failed),
        Transition((*_OPEN_STATES, BLOCKED), BudgetExhausted, transitions.on_budget_exhausted),
    ),
)
TWEAK_FLOW = replace(
    GOAL_FLOW, name=state.TWEAK, first_work=planner.PLAN_TWEAK.work, gates=("criteria",)
)
SUBPLAN_FLOW = Flow(
    name=state.SUBPLAN,
    first_state="planning",
    first_work=planner.PLAN_TICKETS.work,
    ends=("completed", FAILED),
    takes_an_answer=lambda ticket: ticket.stopped_step == planner.PLAN_TICKETS.name,
    table=(
        *_FILING_TRANSITIONS,
        Transition(
            ["checking"],
            state.GoalConcluded,
            transitions.on_subplan_finished,
            [child_tickets.FINISH_SUBPLAN.name],
        ),
        Transition(
            ["planning", "building", "checking"], BaseRenamed, transitions.follow_renamed_base
        ),
    ),
)
CRITIQUE_FLOW = Flow(
    name=state.CRITIQUE,
    first_state="judging",
    first_work=judges.CRITICISE.work,
    ends=("reviewed", FAILED),
    table=(
        Transition(
            _JUDGING, state.CriterionObserved, transitions.on_observed, [judges.CRITICISE.name]
        ),
        Transition(
            _JUDGING, state.ScoresSubmitted, transitions.on_critique_given, [judges.CRITICISE.name]
        ),
    ),
)

FLOWS = (GOAL_FLOW, TWEAK_FLOW, SUBPLAN_FLOW, CRITIQUE_FLOW)
STEPS = (
    *(planner.PLAN_GOAL, planner.PLAN_TICKETS, planner.PLAN_TWEAK),
    *(
        commits.CREATE_BRANCH,
        child_tickets.FILE_TICKETS,
        transitions.RUN_HARD_CHECKS,
        child_tickets.FINISH_SUBPLAN,
        commits.DELIVER,
    ),
    *(judges.STATE_COMPLETION, judges.SUPERVISE, judges.SUPERVISE_ROUTINE),
    *(child_tickets.START_CRITIC, judges.CRITICISE, child_tickets.COLLECT_CRITIC),
)
