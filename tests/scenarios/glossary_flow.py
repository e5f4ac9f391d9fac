"""All that it takes to add a flow with a role of its own. Usage: REPOSITORY TERM"""

import json
import os
import sys

from harness.base.record import Record
from harness.base.settings import Settings
from harness.prompts.templates import PromptTemplate
from harness.runner.step import AgentStep, StepResultSpec
from harness.tickets.events import Decided, ResultSubmitted
from harness.tickets.flow import Flow, Transition, finish, wait_at_gate
from harness.tickets.ticket import Decision, Gate
from nexus.app import load_catalog
from nexus.changes.catalog import build_catalog
from nexus.daemon.foreground import run_until_idle
from nexus.daemon.startup import open_engine
from nexus.feature import Feature
from nexus.intake import submission
from nexus.intake.tenants import RepositoryRef, bind_tenant
from nexus.protocol.tasks import parse_task
from nexus.registration import register

repository, term = sys.argv[1:]


class Definition(Record):
    term: str
    meaning: str


def complaints(attempt, definition):
    return ["The meaning must not use the term."] if definition.term in definition.meaning else []


def defined(ticket, event, registry):
    return wait_at_gate(
        ticket, "defined", Gate(name="wording", subject=event.result), "Is it right?"
    )


DEFINE = AgentStep(
    name="define",
    role="lexicographer",
    prompt=PromptTemplate("glossary/define.md"),
    finish="Run `openflows-harness result submit FILE`.",
    output=StepResultSpec(Definition, complaints),
    writable=["docs/**"],
)
GLOSSARY = Flow(
    name="glossary",
    first_state="defining",
    first_work=DEFINE.work,
    gates=["wording"],
    table=[
        Transition(["defining"], ResultSubmitted, defined, ["define"]),
        Transition(
            ["defined"], Decided, lambda ticket, event, registry: finish(ticket, "published")
        ),
    ],
)

settings = Settings(os.environ)
features = [*load_catalog().extensions, Feature(flows=[GLOSSARY], steps=[DEFINE])]
register(lambda: build_catalog(features))
with open_engine(settings) as engine:
    tenant, host, _ = bind_tenant(engine.store, settings, RepositoryRef.parse(repository, {}))
    ticket = submission.submit_ticket(engine, tenant, host, parse_task(term), "me", flow="glossary")
    [waiting] = run_until_idle(engine, [ticket], lambda entries, tickets: None)
    decision = Decision(
        gate="wording", subject=waiting.gate.subject, actor="me", outcome="approve", person=True
    )
    done = engine.apply(waiting, Decided(decision=decision), "me")
    result = engine.store.blobs(tenant.name).get(waiting.gate.subject).decode()
    print(json.dumps({"states": [waiting.state, done.state], "result": result}))
