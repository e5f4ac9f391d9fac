"""Print ticket summaries, as text or JSON."""

import shlex
from collections.abc import Sequence

from rich.text import Text

from harness.base.text import format_list, printable
from harness.store.shared import SharedStore
from harness.tickets.ticket import ANSWERED, QUEUED, Ticket
from nexus.cli import terminal
from nexus.views.presenters import present
from nexus.views.summaries import advise_on_answer, change_of, summarise

_WITHOUT_A_DIFF = ("proposed", "planning")


def print_tickets(store: SharedStore, tickets: Sequence[Ticket], json: bool) -> None:
    summaries = summarise(store, tickets)
    if json:
        return terminal.print_json({"tickets": [b.model_dump() for b in summaries]})
    screen, schedule = terminal.console(), store.scheduler.snapshot()
    conflicts = schedule.find_file_conflicts()
    for ticket, summary in zip(tickets, summaries, strict=True):
        cost = summary.cost_usd
        heading = (f"{ticket.id} ", "bold"), terminal.state_label(ticket.state), f"  {ticket.title}"
        screen.print(Text.assemble(*heading, (f"  ${cost:.2f}" if cost else "", "dim")))
        lines = printable(ticket.reason).splitlines()
        if ticket.paused_by and not ticket.is_stopped_by_a_pause:
            lines.append(f"Paused by {ticket.paused_by}.")
        if summary.activity:
            lines.append(terminal.describe_activity(summary.activity, schedule.now))
        if error := summary.host_error:
            lines.append(f"The code host is not up to date: {error}")
        view = present(ticket)
        if ticket.needs_a_decision and (view.suggests_show or ticket.state in _WITHOUT_A_DIFF):
            lines.append(f"Look: openflows show {ticket.id}")
        elif ticket.needs_a_decision and ticket.commits.head:
            diff = summary.pr_url or f"git diff {ticket.base}...{ticket.branch}"
            also = "" if change_of(ticket).offered else f"  |  {diff}"
            lines.append(f"Look: openflows show {ticket.id}{also}")
        elif url := summary.pr_url:
            lines.append(url)
        if ticket.state == ANSWERED:
            lines.append(f"What was run: openflows show {ticket.id}")
            lines += (
                [] if ticket.is_bound or ticket.flow != "change" else [advise_on_answer(ticket)]
            )
        if ahead := conflicts.get(ticket.id):
            lines.append(f"It waits for {ahead}, whose contract claims the same files.")
        if ticket.resumes and not ticket.reason:
            others = ticket.waits_for if ticket.state == QUEUED else ticket.wanted
            lines.append(f"It waits for the end of {format_list(others)}.")
        if ticket.waits_for_a_person:
            lines.append(f"Next: {'  |  '.join(summary.next)}")
        elif ticket.work and schedule.paused:
            lines.append("OpenFlows is paused. Next: openflows resume")
        elif hold := schedule.find_hold(ticket.id):
            lines.append(f"It is held with {hold.ticket}'s model account. Next: openflows resume")
        elif ticket.work and not schedule.is_served(ticket.id):
            path = shlex.quote(store.tenants.get(ticket.tenant).path)
            command = view.resume_command(path)
            lines.append(f"No worker is running. Next: openflows {command}  |  openflows serve")
        for line in lines:
            terminal.say(f"  {line}")
    return None
