"""A ticket in brief: for scripts, for people, and as an exit status."""

import shlex
from collections.abc import Sequence

from rich.text import Text

from harness.records.change import Change
from harness.records.ticket import BLOCKED, CANCELLED, Ticket
from harness.store.shared import SharedStore
from harness.text import printable
from nexus.cli import terminal


def as_json(store: SharedStore, tickets: Sequence[Ticket]) -> list[dict[str, object]]:
    fields = {"id", "title", "state", "reason", "branch", "base", "tenant", "round"}
    troubles = _troubles(store, tickets)
    return [
        ticket.model_dump(include=fields)
        | {
            "cost_usd": round(cost, 6),
            "next": commands(ticket),
            "issue": ticket.issue or None,
            "pr_url": _pr_url(ticket) or None,
            "host_error": troubles[ticket.id] or None,
        }
        for ticket, cost in zip(tickets, store.ledger.costs(tickets), strict=True)
    ]


def _troubles(store: SharedStore, tickets: Sequence[Ticket]) -> dict[str, str]:
    found: dict[str, str] = {}
    for tenant in {ticket.tenant for ticket in tickets}:
        found |= store.talks(tenant).troubles_of([t.id for t in tickets if t.tenant == tenant])
    return found


def change_of(ticket: Ticket) -> Change:
    """Empty for a flow that is about no change."""
    return Change.of(ticket) if ticket.flow in ("change", "pull") else Change()


def _pr_url(ticket: Ticket) -> str:
    pr = change_of(ticket).pr
    return pr.url if pr else ""


def commands(ticket: Ticket) -> list[str]:
    """What moves a stopped ticket on."""
    if not ticket.waits_for_a_person:
        return []
    words = ["approve {}", "reject {} --notes TEXT"] if ticket.gate else []
    if not ticket.needs_a_decision:
        words = ["retry {}", "answer {} TEXT", *words[:1], "cancel {}"]
    return [f"openflows {command.format(ticket.id)}" for command in words]


def exit_status(tickets: Sequence[Ticket]) -> int:
    undecided = [ticket for ticket in tickets if ticket.needs_a_decision]
    if any(t.state in (BLOCKED, CANCELLED) and t not in undecided for t in tickets):
        return 1
    return 3 if undecided else 0


def report(store: SharedStore, tickets: Sequence[Ticket], json: bool) -> None:
    if json:
        return terminal.print_json({"tickets": as_json(store, tickets)})
    screen, schedule = terminal.console(), store.schedule.snapshot()
    in_line, troubles = schedule.in_line(), _troubles(store, tickets)
    for ticket, cost in zip(tickets, store.ledger.costs(tickets), strict=True):
        heading = (f"{ticket.id} ", "bold"), terminal.state(ticket.state), f"  {ticket.title}"
        screen.print(Text.assemble(*heading, (f"  ${cost:.2f}" if cost else "", "dim")))
        lines = printable(ticket.reason).splitlines()
        if trouble := troubles[ticket.id]:
            lines.append(f"The code host is not up to date: {trouble}")
        change = change_of(ticket)
        if ticket.needs_a_decision and ticket.commits.head:
            diff = _pr_url(ticket) or f"git diff {ticket.base}...{ticket.branch}"
            lines.append(f"Look: openflows show {ticket.id}{f'  |  {diff}' * (not change.offered)}")
        elif url := _pr_url(ticket):
            lines.append(url)
        if ahead := in_line.get(ticket.id):
            lines.append(f"It waits for {ahead}, whose contract claims the same files.")
        if ticket.waits_for_a_person:
            lines.append(f"Next: {'  |  '.join(commands(ticket))}")
        elif ticket.work and schedule.paused:
            lines.append("OpenFlows is paused. Next: openflows resume")
        elif ticket.work and not schedule.is_served(ticket.id):
            path = shlex.quote(store.tenants.get(ticket.tenant).path)
            lines.append(
                f"No worker is running. Next: openflows run --repo {path}  |  openflows serve"
            )
        for line in lines:
            terminal.say(f"  {line}")
    return None
