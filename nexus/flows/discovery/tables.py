"""The life of a discovery: one ticket, which takes stock after everything that happens to it.

discovering <-> asking        a person picks, or answers
            <-> proposed      a person decides a gate
            <-> delivering    its files land, and its stories are built
             -> launched | concluded
"""

from harness.lifecycle.flow import Flow, Row
from harness.records.events import Blocked, Capped, Decided
from harness.records.ticket import BLOCKED, QUEUED
from harness.steps.step import Step
from nexus.flows.discovery import facts, rules
from nexus.flows.discovery.agenda import TAKE_STOCK
from nexus.flows.discovery.governance import GATES, RELEASE
from nexus.flows.discovery.rules import ASKING, AT_A_GATE, AT_WORK, DELIVERING
from nexus.flows.discovery.writing import ADVISING, WRITING

_STOCK = [TAKE_STOCK.name]

DISCOVERY = Flow(
    name=facts.DISCOVERY,
    first_state=AT_WORK,
    first_work=TAKE_STOCK.work,
    gates=[gate for gate in GATES if gate != RELEASE],
    ends=(facts.LAUNCHED, facts.CONCLUDED),
    announced=(facts.LAUNCHED, facts.CONCLUDED),
    takes_an_answer=lambda ticket: True,  # every later prompt has it
    table=(
        Row(
            [QUEUED, AT_WORK, ASKING, AT_A_GATE, DELIVERING, BLOCKED], facts.Resumed, rules.resumed
        ),
        Row([AT_WORK], facts.Read, rules.read, _STOCK),
        Row([AT_WORK], facts.Adopted, rules.adopted, _STOCK),
        Row([AT_WORK], facts.Assigned, rules.assigned, _STOCK),
        Row([AT_WORK], facts.Written, rules.written, [*WRITING, *_STOCK]),
        Row([AT_WORK], facts.Objected, rules.objected, WRITING),
        Row([AT_WORK], facts.Asked, rules.asked, _STOCK),
        Row([ASKING], Decided, rules.answered),
        Row([AT_WORK], facts.GateReached, rules.gate_reached, _STOCK),
        Row([AT_WORK], facts.Advised, rules.advised, [step.name for step in ADVISING.values()]),
        Row([AT_A_GATE], Decided, rules.decided),
        Row([AT_A_GATE], facts.Readied, rules.readied),
        Row([AT_WORK], facts.Ordering, rules.ordering, _STOCK),
        Row([AT_WORK], facts.Awaiting, rules.awaiting, _STOCK),
        Row([AT_WORK], facts.FellShort, rules.fell_short, _STOCK),
        Row([AT_WORK], facts.Ended, rules.ended, _STOCK),
        Row([AT_WORK], Blocked, rules.stopped, WRITING),
        Row([DELIVERING, BLOCKED], Capped, rules.capped),
    ),
)
STEPS: tuple[Step, ...] = (TAKE_STOCK, *WRITING.values(), *ADVISING.values())
