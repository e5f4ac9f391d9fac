"""The life of a goal: a ticket whose children are tickets.

planning -> planned -> planning -> building -> checking -> judging -> delivering -> delivered
 the plan   a person    tickets    children   hard checks  two judges      |
                           ^                                   |           +-> incomplete
                           +--- corrections, or the next stage +
"""

from dataclasses import replace

from harness.lifecycle.flow import Flow, Row
from harness.records.events import AttemptFailed, BaseRenamed, Capped, Decided
from harness.records.ticket import BLOCKED, FAILED, INCOMPLETE, QUEUED
from nexus.flows.goal import bookends, facts, filing, judging, planning, rules

_JUDGING = ["judging"]
_SUPERVISING = [judging.SUPERVISE.name, judging.SUPERVISE_ROUTINE.name]
_LIVE = (QUEUED, "planning", "planned", "building", "checking", "judging", "judged", "delivering")
_FILING = (
    Row(["planning"], facts.Graphed, rules.graphed, [planning.PLAN_TICKETS.name]),
    Row(["building"], facts.Filed, rules.filed, [filing.FILE.name]),
)

GOAL = Flow(
    name=facts.GOAL,
    first_state="planning",
    first_work=planning.PLAN_GOAL.work,
    gates=("planning", "criteria"),
    ends=(facts.DELIVERED, INCOMPLETE),
    announced=(facts.DELIVERED, INCOMPLETE),
    takes_an_answer=rules.takes_an_answer,
    table=(
        Row(["planning"], facts.Planned, rules.planned, ["plan_goal", "plan_tweak"]),
        Row(["planned"], Decided, rules.plan_decided),
        Row(_LIVE, facts.Committing, rules.committing, ["found", "wrap_up"]),
        Row(["planning"], facts.Founded, rules.founded, [bookends.FOUND.name]),
        *_FILING,
        Row(["checking"], facts.Pinned, rules.pinned, [rules.CHECK.name]),
        Row(["checking"], facts.Checked, rules.checked, [rules.CHECK.name]),
        Row(_JUDGING, facts.Attested, rules.attested, [judging.ATTEST.name]),
        Row(_JUDGING, facts.Summoned, rules.summoned, [filing.SUMMON.name]),
        Row(_JUDGING, facts.Observed, rules.observed, _SUPERVISING),
        Row(_JUDGING, facts.Opined, rules.supervised, _SUPERVISING),
        Row(_JUDGING, facts.Criticised, rules.criticised, [filing.HEAR.name]),
        Row(["judged"], Decided, rules.criteria_decided),
        Row(["delivering"], facts.Concluded, rules.wrapped_up, [bookends.WRAP_UP.name]),
        Row(_LIVE, BaseRenamed, rules.follow_base),
        Row(_LIVE, AttemptFailed, rules.attempt_failed),
        Row((*_LIVE, BLOCKED), Capped, rules.capped),
    ),
)
TWEAK = replace(GOAL, name=facts.TWEAK, first_work=planning.PLAN_TWEAK.work, gates=("criteria",))
SUBPLAN = Flow(
    name=facts.SUBPLAN,
    first_state="planning",
    first_work=planning.PLAN_TICKETS.work,
    ends=("completed", FAILED),
    takes_an_answer=lambda ticket: ticket.stopped_step == planning.PLAN_TICKETS.name,
    table=(
        *_FILING,
        Row(["checking"], facts.Concluded, rules.summed_up, [filing.SUM_UP.name]),
        Row(["planning", "building", "checking"], BaseRenamed, rules.follow_base),
    ),
)
CRITIQUE = Flow(
    name=facts.CRITIQUE,
    first_state="judging",
    first_work=judging.CRITICISE.work,
    ends=("reviewed", FAILED),
    table=(
        Row(_JUDGING, facts.Observed, rules.observed, [judging.CRITICISE.name]),
        Row(_JUDGING, facts.Opined, rules.critique_given, [judging.CRITICISE.name]),
    ),
)

FLOWS = (GOAL, TWEAK, SUBPLAN, CRITIQUE)
STEPS = (
    *(planning.PLAN_GOAL, planning.PLAN_TICKETS, planning.PLAN_TWEAK),
    *(bookends.FOUND, filing.FILE, rules.CHECK, filing.SUM_UP, bookends.WRAP_UP),
    *(judging.ATTEST, judging.SUPERVISE, judging.SUPERVISE_ROUTINE),
    *(filing.SUMMON, judging.CRITICISE, filing.HEAR),
)
