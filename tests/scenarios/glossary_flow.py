"""All that it takes to add a flow with a role of its own. Usage: REPOSITORY TERM"""

import json
import os
import sys

from harness.library.templates import Template
from harness.lifecycle.flow import Flow, Row, finish, wait
from harness.records.base import Record
from harness.records.events import Decided, ResultSubmitted
from harness.records.ticket import Decision, Gate
from harness.settings import Settings
from harness.steps.catalog import Catalog
from harness.steps.step import AgentStep, Output
from nexus.engine import intake
from nexus.engine.batch import work_through
from nexus.engine.binding import Repository, bind
from nexus.engine.start import open_platform
from nexus.flows.catalog import CATALOG

repository, term = sys.argv[1:]


class Definition(Record):
    term: str
    meaning: str


def complaints(attempt, definition):
    return ["The meaning must not use the term."] if definition.term in definition.meaning else []


def defined(ticket, event, registry):
    return wait(ticket, "defined", Gate(name="wording", subject=event.result), "Is it right?")


DEFINE = AgentStep(
    name="define",
    role="lexicographer",
    prompt=Template("glossary/define.md"),
    finish="Run `openflows-harness result submit FILE`.",
    output=Output(Definition, complaints),
    writable=["docs/**"],
)
GLOSSARY = Flow(
    name="glossary",
    first_state="defining",
    first_work=DEFINE.work,
    gates=["wording"],
    table=[
        Row(["defining"], ResultSubmitted, defined, ["define"]),
        Row(["defined"], Decided, lambda ticket, event, registry: finish(ticket, "published")),
    ],
)

settings = Settings(os.environ)
catalog = Catalog([*CATALOG.flows.values(), GLOSSARY], [*CATALOG.steps.values(), DEFINE])
with open_platform(settings, catalog) as platform:
    tenant, host, _ = bind(platform.store, settings, Repository.at(repository, {}))
    ticket = intake.submit(platform, tenant, host, intake.parse_task(term), "me", flow="glossary")
    [waiting] = work_through(platform, [ticket], lambda entries, tickets: None)
    decision = Decision(
        gate="wording", subject=waiting.gate.subject, actor="me", outcome="approve", person=True
    )
    done = platform.apply(waiting, Decided(decision=decision), "me")
    result = platform.store.blobs(tenant.name).get(waiting.gate.subject).decode()
    print(json.dumps({"states": [waiting.state, done.state], "result": result}))
