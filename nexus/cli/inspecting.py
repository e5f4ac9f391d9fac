"""`status`, `inbox`, `journal` and `logs`."""

from harness.store.connection import open_store
from harness.text import pluralise
from nexus.cli import accounts, opening, summaries, terminal
from nexus.flows.goal.account import build_goal_report
from nexus.flows.goal.facts import is_goal
from nexus.views.briefs import current_tickets, open_tickets, tenant_names

JOURNAL_SHOWN = 200


def print_status(tenant: str, json: bool) -> None:
    with open_store(opening.load_settings()) as store:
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
            accounts.print_outline(goal.id, build_goal_report(store, goal))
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
    with open_store(opening.load_settings()) as store:
        waiting = [t for t in open_tickets(store, tenant_names(store)) if t.waits_for_a_person]
        if waiting or json:
            summaries.print_tickets(store, waiting, json)
        else:
            terminal.say("Nothing waits for you.")


def print_journal(ticket_id: str, json: bool) -> None:
    with open_store(opening.load_settings()) as store:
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
    with open_store(opening.load_settings()) as store:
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
