"""A ticket in brief: for scripts, for people, and as an exit status."""

import shlex
from collections.abc import Sequence

from rich.text import Text

from harness.base.text import format_list, printable
from harness.store.shared import SharedStore
from harness.tickets.ticket import BLOCKED, QUEUED, Ticket
from nexus.cli import terminal
from nexus.features.discovery.state.records import DISCOVERY
from nexus.features.goals.state import is_goal
from nexus.features.learning.benchmark.runs import BENCH
from nexus.views.summaries import change_of, summarise


def top_level_tickets(tickets: Sequence[Ticket]) -> list[Ticket]:
    """A parent speaks for its children, but for those that have stopped for a person."""
    names = {ticket.id for ticket in tickets}
    ordered = {name for ticket in tickets if ticket.flow == DISCOVERY for name in ticket.children}
    return [
        t
        for t in tickets
        if t.waits_for_a_person or not (t.id in ordered or (t.is_bound and t.parent in names))
        if not (t.trial and t.trial.run in names)
    ]


def exit_status(tickets: Sequence[Ticket]) -> int:
    tickets = top_level_tickets(tickets)
    undecided = [ticket for ticket in tickets if ticket.needs_a_decision]
    if any((t.state == BLOCKED or t.fell_short) and t not in undecided for t in tickets):
        return 1
    return 3 if undecided else 0


def print_tickets(store: SharedStore, tickets: Sequence[Ticket], json: bool) -> None:
    briefs = summarise(store, tickets)
    if json:
        return terminal.print_json({"tickets": [b.model_dump() for b in briefs]})
    screen, schedule = terminal.console(), store.scheduler.snapshot()
    in_line = schedule.find_file_conflicts()
    for ticket, brief in zip(tickets, briefs, strict=True):
        cost = brief.cost_usd
        heading = (f"{ticket.id} ", "bold"), terminal.state_label(ticket.state), f"  {ticket.title}"
        screen.print(Text.assemble(*heading, (f"  ${cost:.2f}" if cost else "", "dim")))
        lines = printable(ticket.reason).splitlines()
        if trouble := brief.host_error:
            lines.append(f"The code host is not up to date: {trouble}")
        change = change_of(ticket)
        if ticket.needs_a_decision and (is_goal(ticket) or ticket.state == "proposed"):
            lines.append(f"Look: openflows show {ticket.id}")
        elif ticket.needs_a_decision and ticket.commits.head:
            diff = brief.pr_url or f"git diff {ticket.base}...{ticket.branch}"
            lines.append(f"Look: openflows show {ticket.id}{f'  |  {diff}' * (not change.offered)}")
        elif url := brief.pr_url:
            lines.append(url)
        if ahead := in_line.get(ticket.id):
            lines.append(f"It waits for {ahead}, whose contract claims the same files.")
        if ticket.resumes:
            others = ticket.waits_for if ticket.state == QUEUED else ticket.wanted
            lines.append(f"It waits for the end of {format_list(others)}.")
        if ticket.waits_for_a_person:
            lines.append(f"Next: {'  |  '.join(brief.next)}")
        elif ticket.work and schedule.paused:
            lines.append("OpenFlows is paused. Next: openflows resume")
        elif ticket.work and not schedule.is_served(ticket.id):
            path = shlex.quote(store.tenants.get(ticket.tenant).path)
            verb = "discover" if ticket.flow == DISCOVERY else "run"
            way = (
                "bench" if ticket.flow == BENCH and not ticket.lineage else f"{verb} --repo {path}"
            )
            lines.append(f"No worker is running. Next: openflows {way}  |  openflows serve")
        for line in lines:
            terminal.say(f"  {line}")
    return None
