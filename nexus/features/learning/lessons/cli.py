"""`lessons`."""

from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.tickets.events import Submitted
from harness.tickets.ticket import NEXUS_ROLE
from nexus.cli import env, terminal
from nexus.cli.foreground import run_and_report
from nexus.cli.options import Id, Json, OneTenant, TenantName
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.learning.lessons import triggers
from nexus.features.learning.lessons.flow import LessonRetired
from nexus.features.learning.lessons.lesson import ACCEPTED, LESSON
from nexus.features.learning.lessons.retrospective import REFLECT
from nexus.features.learning.lessons.views import list_lessons
from nexus.intake.tenants import resolve_tenant
from nexus.views.summaries import tenant_names

lessons_app = typer.Typer(no_args_is_help=True)


@lessons_app.command("list")
def list_all(tenant: TenantName = "", json: Json = False) -> None:
    """List them, and say which reach the prompts."""
    with open_engine(env.load_settings()) as engine:
        lessons = list_lessons(engine, tenant_names(engine.store, tenant))
    if json:
        return terminal.print_json({"lessons": [line.model_dump() for line in lessons]})
    if not lessons:
        return terminal.say("There is no lesson yet. `openflows lessons propose` looks for some.")
    rows = ((n.id, n.tenant, n.role, terminal.state_label(n.standing), n.text) for n in lessons)
    terminal.print_table(["Lesson", "Tenant", "For", "State", "Text"], rows)
    if any(line.standing == "over budget" for line in lessons):
        terminal.say("\nSome do not fit. Retire others, or raise `learning.lesson_characters`.")
    return None


@lessons_app.command()
def propose(
    tickets: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Default: all since the last one.")
    ] = None,
    tenant: OneTenant = "",
    json: Json = False,
) -> int:
    """Hold a retrospective now."""
    with open_engine(env.load_settings()) as engine:
        store, user = engine.store, env.current_user()
        named, cause = list(map(store.tickets.get, tickets or [])), f"{user} asked for it"
        if others := [ticket for ticket in named if not triggers.is_reviewable(ticket)]:
            raise InputError(f"{others[0].id} is no change or goal of a repository's own.")
        owners = {tenant, *(ticket.tenant for ticket in named)} - {""}
        if len(owners) > 1:
            raise InputError("Lessons are for one repository, so name the tickets of one tenant.")
        owner = resolve_tenant(store, engine.settings, min(owners, default=""))
        check_ready(engine, [REFLECT.role, NEXUS_ROLE])
        if named:
            new = triggers.draft_retrospective(store, owner, store.tickets.next_id(), named, cause)
            name = engine.apply(new, Submitted(), user).id
        elif not (name := triggers.start_retrospective(engine, owner, cause, store.now(), user)):
            terminal.say(f"No ticket of {owner.name} has ended since the last one.", stderr=json)
        return run_and_report(engine, [store.tickets.get(name)] if name else [], json)


@lessons_app.command()
def retire(lesson: Id) -> None:
    """Keep an accepted one out of all later prompts."""
    with open_engine(env.load_settings()) as engine:
        ticket, user = engine.store.tickets.get(lesson), env.current_user()
        if (ticket.flow, ticket.state) != (LESSON, ACCEPTED):
            raise InputError(f"{ticket.id} is no accepted lesson. See `openflows lessons list`.")
        engine.apply(ticket, LessonRetired(actor=user), user)
    terminal.say(f"{ticket.id} is retired, and no later prompt has it.")
