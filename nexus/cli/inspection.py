"""`show`: all that a person needs in order to decide on one ticket."""

import time

from rich.text import Text

from harness.base.text import format_list, pluralise, printable
from harness.store.shared import open_store
from nexus.cli import env, summaries, terminal
from nexus.features.discovery import discovery_printer
from nexus.features.goals import goal_printer
from nexus.features.goals.report import build_goal_report
from nexus.features.goals.state import is_goal
from nexus.features.learning.benchmark import run_printer
from nexus.features.learning.lessons.lesson import LESSON
from nexus.views.details import TicketDetails, TicketDetailsReader
from nexus.views.summaries import current_tickets, has_rounds, open_tickets, tenant_names
from sentinel.reports.terminal import render_blocks

# FOLDED: `status`, `inbox`, `journal` and `logs`.
JOURNAL_SHOWN = 200


def print_status(tenant: str, json: bool) -> None:
    with open_store(env.load_settings()) as store:
        tickets = current_tickets(store, tenant)
        if json:
            return summaries.print_tickets(store, tickets, json)
        if not tickets:
            return terminal.say('No tickets yet. Try `openflows run --task "..."` in a repository.')
        own = [ticket for ticket in tickets if not (ticket.is_bound or ticket.trial)]
        rows = (
            (t.id, t.tenant, terminal.state_label(t.state), f"${cost:.2f}", t.title)
            for t, cost in zip(own, store.ledger.costs(own), strict=True)
        )
        terminal.print_table(["Ticket", "Tenant", "State", "Cost", "Title"], rows)
        goals = [ticket for ticket in own if is_goal(ticket) and ticket.children]
        for goal in (goal for goal in goals if not goal.finished or goal is goals[-1]):
            goal_printer.print_outline(goal.id, build_goal_report(store, goal))
        schedule = store.scheduler.snapshot()
        if waiting := sum(ticket.waits_for_a_person for ticket in tickets):
            terminal.say(
                f"\nWaiting for you: {pluralise(waiting, 'ticket')}. See `openflows inbox`."
            )
        if schedule.paused:
            terminal.say("\nOpenFlows is paused. `openflows resume` goes on.")
        elif idle := sum(bool(t.work) and not schedule.is_served(t.id) for t in tickets):
            fix = "Start `openflows serve`, or `openflows run` in the repository."
            terminal.say(f"\nNo worker is running for {pluralise(idle, 'ticket')}. {fix}")
        return None


def print_inbox(json: bool) -> None:
    with open_store(env.load_settings()) as store:
        waiting = [t for t in open_tickets(store, tenant_names(store)) if t.waits_for_a_person]
        if waiting or json:
            summaries.print_tickets(store, waiting, json)
        else:
            terminal.say("Nothing waits for you.")


def print_journal(ticket_id: str, json: bool) -> None:
    with open_store(env.load_settings()) as store:
        if ticket_id:
            entries = store.journal.read(store.tickets.get(ticket_id))
        else:
            entries = store.journal.latest(tenant_names(store), JOURNAL_SHOWN)
    if json:
        return terminal.print_json({"entries": [entry.model_dump() for entry in entries]})
    screen = terminal.console()
    for entry in entries:
        screen.print(terminal.journal_line(entry, "%Y-%m-%d %H:%M:%S"), soft_wrap=True)
    return None if entries else terminal.say("Nothing has happened yet.")


def print_logs(ticket_id: str, follow: bool) -> None:
    with open_store(env.load_settings()) as store:
        position, fence = "0-0", 0
        while True:
            ticket = store.tickets.get(ticket_id)
            more_to_come = follow and bool(ticket.work or ticket.resumes)
            chunks = store.logs.read(ticket, position, wait=0.5 if more_to_come else 0)
            if not chunks and not more_to_come:
                break
            for chunk in chunks:
                if chunk.fence != fence:
                    terminal.say(f"--- {ticket.id} {chunk.step} (attempt {chunk.fence}) ---")
                terminal.say(chunk.text)
                position, fence = chunk.position, chunk.fence
        if not fence:
            why = (
                "has no log, or it is no longer kept"
                if ticket.finished
                else "has logged nothing yet"
            )
            terminal.say(f"{ticket.id} {why}.", stderr=True)


def print_ticket(ticket_id: str, with_prompts: bool, json: bool) -> None:
    with open_store(env.load_settings()) as store:
        ticket = store.tickets.get(ticket_id)
        papers = TicketDetailsReader(store, ticket)
        details = papers.details(with_prompts=with_prompts)
        if json:
            terminal.print_json(details.model_dump())
        else:
            summaries.print_tickets(store, [ticket], json=False)
            _print_details(papers, details, with_prompts)


def _print_details(papers: TicketDetailsReader, details: TicketDetails, with_prompts: bool) -> None:
    ticket, change, review, steps = papers.ticket, papers.change, papers.review, details.steps
    at = f" at {ticket.commits.head[:10]}" if ticket.commits.head else ""
    way = f"{ticket.branch}{at} into {ticket.base}, round {ticket.round}"
    terminal.say(f"  {ticket.tenant}: {way if has_rounds(ticket) else ticket.base}")
    if details.prompts or details.run:
        terminal.say(f"  Library: {details.library[:10] or 'as shipped'}")
    if papers.has_expired_blobs:
        terminal.say("  Its contract, review and prompts are no longer kept. See `retention`.")
    for checkpoint in papers.checkpoints:
        at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(checkpoint.saved_at))
        but = f", but for {format_list(checkpoint.left_out)}" if checkpoint.left_out else ""
        terminal.say(f"  Its unfinished work on {checkpoint.name} is kept as of {at}{but}.")
    if ticket.lineage:
        terminal.say(f"  It serves {ticket.root}. {ticket.caused_by}.")
    elif ticket.caused_by:
        terminal.say(f"  {ticket.caused_by}.")
    terminal.print_section("Evidence" if ticket.flow == LESSON else "Task", ticket.body)
    terminal.print_section("Benchmark", details.benchmark)
    if details.run:
        run_printer.print_report(details.run)
    if details.account:
        goal_printer.print_plan(details.account)
        goal_printer.print_progress(details.account)
    if papers.discovery and details.discovery:
        discovery_printer.print_progress(details.discovery)
        discovery_printer.print_open_gate(papers.discovery)
    terminal.print_section("Not pushed until you approve", details.withheld)
    if review:
        stale = "" if review.head == ticket.commits.head else ", an earlier commit"
        terminal.console().print(Text(f"\nReview of {review.head[:10]}{stale}", style="bold"))
        terminal.print_blocks(render_blocks(review), indent=2)
    terminal.print_section("FORGE's notes (its own claims)", change.notes)
    approved = "approved" if change.approved_contract == change.contract else "not approved"
    terminal.print_section(f"Contract {change.contract[:12]} ({approved})", details.contract)
    terminal.print_section("Frozen tests that were changed", papers.frozen_edits)
    lines = (f"{d.gate}: {d.outcome} by {d.actor}. {d.notes}".strip() for d in details.decisions)
    terminal.print_section("Decisions", "\n".join(lines))
    if steps := [step for step in steps if step.step != "take_stock"]:
        terminal.say()
        rows = ((s.step, f"{s.seconds:.0f} s", str(s.turns), f"${s.cost_usd:.2f}") for s in steps)
        terminal.print_table(["Step", "Time", "Turns", "Cost"], rows)
    for prompt in details.prompts if with_prompts else ():
        origin = f"library {prompt.library[:10] or 'as shipped'}: {', '.join(prompt.sources)}"
        lessons = f"; lessons {', '.join(prompt.lessons)}" * bool(prompt.lessons)
        title = f"Prompt {prompt.hash[:12]} for {prompt.step}, from {origin}{lessons}"
        terminal.print_section(printable(title), prompt.text or "It is no longer kept.")
