"""The life of a discovery: one ticket, which takes stock after everything that happens to it.

discovering <-> asking        a person picks, or answers
            <-> proposed      a person decides a gate
            <-> delivering    its files land, and its stories are built
             -> launched | concluded
"""

from harness.lifecycle.flow import Flow, Transition
from harness.records.events import Blocked, BudgetExhausted, Decided
from harness.records.ticket import BLOCKED, QUEUED
from harness.steps.step import Step
from nexus.flows.discovery import facts, rules
from nexus.flows.discovery.agenda import FIND_NEXT_WORK
from nexus.flows.discovery.governance import GATES, RELEASE
from nexus.flows.discovery.rules import ASKING, DELIVERING, DISCOVERING, PROPOSED
from nexus.flows.discovery.writing import ADVISE_STEPS, WRITE_STEPS

_FINDER = [FIND_NEXT_WORK.name]

DISCOVERY_FLOW = Flow(
    name=facts.DISCOVERY,
    first_state=DISCOVERING,
    first_work=FIND_NEXT_WORK.work,
    gates=[gate for gate in GATES if gate != RELEASE],
    ends=(facts.LAUNCHED, facts.CONCLUDED),
    announced=(facts.LAUNCHED, facts.CONCLUDED),
    takes_an_answer=lambda ticket: True,  # every later prompt has it
    table=(
        Transition(
            [QUEUED, DISCOVERING, ASKING, PROPOSED, DELIVERING, BLOCKED],
            facts.DiscoveryResumed,
            rules.on_resumed,
        ),
        Transition([DISCOVERING], facts.FilesSynced, rules.on_files_synced, _FINDER),
        Transition([DISCOVERING], facts.RulesAdopted, rules.on_rules_adopted, _FINDER),
        Transition([DISCOVERING], facts.ArtifactAssigned, rules.on_assigned, _FINDER),
        Transition(
            [DISCOVERING], facts.ArtifactWritten, rules.on_written, [*WRITE_STEPS, *_FINDER]
        ),
        Transition([DISCOVERING], facts.StorySentBack, rules.on_sent_back, WRITE_STEPS),
        Transition([DISCOVERING], facts.QuestionAsked, rules.on_asked, _FINDER),
        Transition([ASKING], Decided, rules.on_answered),
        Transition([DISCOVERING], facts.GateReached, rules.on_gate_reached, _FINDER),
        Transition(
            [DISCOVERING],
            facts.AdviceGiven,
            rules.on_advised,
            [step.name for step in ADVISE_STEPS.values()],
        ),
        Transition([PROPOSED], Decided, rules.on_decided),
        Transition([PROPOSED], facts.StoryApproved, rules.on_story_approved),
        Transition([DISCOVERING], facts.ChildrenReserved, rules.on_children_reserved, _FINDER),
        Transition([DISCOVERING], facts.ChildrenAwaited, rules.on_children_awaited, _FINDER),
        Transition([DISCOVERING], facts.ChildFailed, rules.on_child_failed, _FINDER),
        Transition([DISCOVERING], facts.DiscoveryEnded, rules.on_ended, _FINDER),
        Transition([DISCOVERING], Blocked, rules.on_blocked, WRITE_STEPS),
        Transition([DELIVERING, BLOCKED], BudgetExhausted, rules.on_budget_exhausted),
    ),
)
STEPS: tuple[Step, ...] = (FIND_NEXT_WORK, *WRITE_STEPS.values(), *ADVISE_STEPS.values())
