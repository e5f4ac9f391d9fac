"""`lessons`."""

from harness.base.errors import InputError
from harness.tickets.events import Submitted
from harness.tickets.ticket import NEXUS_ROLE
from nexus.cli import env, terminal
from nexus.cli.foreground import run_and_report
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.learning.lessons import triggers
from nexus.features.learning.lessons.flow import LessonRetired
from nexus.features.learning.lessons.lesson import ACCEPTED, LESSON
from nexus.features.learning.lessons.retrospective import REFLECT
from nexus.features.learning.lessons.views import list_lessons
from nexus.intake.tenants import resolve_tenant
from nexus.views.summaries import tenant_names


def list_all(tenant: str, json: bool) -> None:
    with open_engine(env.load_settings()) as engine:
        lines = list_lessons(engine, tenant_names(engine.store, tenant))
    if json:
        return terminal.print_json({"lessons": [line.model_dump() for line in lines]})
    if not lines:
        return terminal.say("There is no lesson yet. `openflows lessons propose` looks for some.")
    rows = ((n.id, n.tenant, n.role, terminal.state_label(n.standing), n.text) for n in lines)
    terminal.print_table(["Lesson", "Tenant", "For", "State", "Text"], rows)
    if any(line.standing == "over budget" for line in lines):
        terminal.say("\nSome do not fit. Retire others, or raise `learning.lesson_characters`.")
    return None


def propose(names: list[str], tenant_name: str, json: bool) -> int:
    with open_engine(env.load_settings()) as engine:
        store, person = engine.store, env.current_user()
        tickets, cause = list(map(store.tickets.get, names)), f"{person} asked for it"
        for ticket in (ticket for ticket in tickets if not triggers.is_reviewable(ticket)):
            raise InputError(f"{ticket.id} is no change or goal of a repository's own.")
        owners = {ticket.tenant for ticket in tickets} | set(filter(None, [tenant_name]))
        if len(owners) > 1:
            raise InputError("Lessons are for one repository, so name the tickets of one tenant.")
        tenant = resolve_tenant(store, engine.settings, min(owners, default=""))
        check_ready(engine, [REFLECT.role, NEXUS_ROLE])
        if tickets:
            new = triggers.draft_retrospective(
                store, tenant, store.tickets.next_id(), tickets, cause
            )
            name = engine.apply(new, Submitted(), person).id
        elif not (name := triggers.start_retrospective(engine, tenant, cause, store.now(), person)):
            terminal.say(f"No ticket of {tenant.name} has ended since the last one.", stderr=json)
        return run_and_report(engine, [store.tickets.get(name)] if name else [], json)


def retire(name: str) -> None:
    with open_engine(env.load_settings()) as engine:
        ticket, person = engine.store.tickets.get(name), env.current_user()
        if (ticket.flow, ticket.state) != (LESSON, ACCEPTED):
            raise InputError(f"{ticket.id} is no accepted lesson. See `openflows lessons list`.")
        engine.apply(ticket, LessonRetired(actor=person), person)
    terminal.say(f"{ticket.id} is retired, and no later prompt has it.")
