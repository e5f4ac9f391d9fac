"""`status`, `inbox`, `show`, `logs` and `journal`: the commands that only read."""

import time
from typing import Annotated

import typer

from harness.base.text import format_list, pluralise, printable
from harness.store.shared import open_store
from harness.tickets.conclusion import Conclusion
from nexus.cli import env, summaries, terminal
from nexus.cli.options import Id, Json, TenantName
from nexus.views.costs import describe_costs
from nexus.views.details import TicketDetails, TicketDetailsReader
from nexus.views.presenters import feature_uis, quiet_steps
from nexus.views.summaries import current_tickets, open_tickets, tenant_names
from sentinel.reports.terminal import render_blocks

JOURNAL_SHOWN = 200
QUIET_SECONDS = 10  # `logs --follow` names only an activity that lasts this long


def status(tenant: TenantName = "", json: Json = False) -> None:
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
        for ui in feature_uis():
            ui.print_status(store, own)
        schedule = store.scheduler.snapshot()
        if waiting := sum(ticket.waits_for_a_person for ticket in tickets):
            count = pluralise(waiting, "ticket")
            terminal.say(f"\nWaiting for you: {count}. See `openflows inbox`.")
        for hold in schedule.holds.values():
            terminal.say(f"\n{hold.describe()} Then run `openflows resume`.")
        if schedule.paused:
            terminal.say("\nOpenFlows is paused. `openflows resume` goes on.")
        elif idle := sum(bool(t.work) and not schedule.is_served(t.id) for t in tickets):
            fix = "Start `openflows serve`, or `openflows run` in the repository."
            terminal.say(f"\nNo worker is running for {pluralise(idle, 'ticket')}. {fix}")
        return None


def inbox(json: Json = False) -> None:
    with open_store(env.load_settings()) as store:
        waiting = [t for t in open_tickets(store, tenant_names(store)) if t.waits_for_a_person]
        if waiting or json:
            summaries.print_tickets(store, waiting, json)
        else:
            terminal.say("Nothing waits for you.")


def journal(ticket: Id = "", json: Json = False) -> None:
    with open_store(env.load_settings()) as store:
        if ticket:
            entries = store.journal.read(store.tickets.get(ticket))
        else:
            entries = store.journal.latest(tenant_names(store), JOURNAL_SHOWN)
    if json:
        return terminal.print_json({"entries": [entry.model_dump() for entry in entries]})
    screen = terminal.console()
    for entry in entries:
        screen.print(terminal.journal_line(entry, "%Y-%m-%d %H:%M:%S"), soft_wrap=True)
    return None if entries else terminal.say("Nothing has happened yet.")


def logs(
    ticket: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it stops.")] = False,
) -> None:
    with open_store(env.load_settings()) as store:
        position, fence, told = "0-0", 0, None
        while True:
            found = store.tickets.get(ticket)
            more_to_come = follow and bool(found.work or found.resumes)
            chunks = store.logs.read(found, position, wait=0.5 if more_to_come else 0)
            activity = None if chunks else store.leases.find_activities([found]).get(found.id)
            if activity and activity != told:
                now = store.now()
                if not follow or now - activity.since >= QUIET_SECONDS:
                    terminal.warn(summaries.describe_activity(activity, now))
                    told = activity
            if not chunks and not more_to_come:
                break
            for chunk in chunks:
                if chunk.fence != fence:
                    terminal.say(f"--- {found.id} {chunk.step} (attempt {chunk.fence}) ---")
                terminal.say(chunk.text)
                position, fence = chunk.position, chunk.fence
    if not fence:
        why = "no log, or it is no longer kept" if found.finished else "logged nothing yet"
        terminal.warn(f"{found.id} has {why}.")


def show(
    ticket: Id,
    prompts: Annotated[bool, typer.Option("--prompts", help="Add the exact prompts.")] = False,
    json: Json = False,
) -> None:
    with open_store(env.load_settings()) as store:
        reader = TicketDetailsReader(store, store.tickets.get(ticket))
        details = reader.details(with_prompts=prompts)
        if json:
            terminal.print_json(details.model_dump())
        else:
            summaries.print_tickets(store, [reader.ticket], json=False)
            _print_details(reader, details, prompts)


def _print_conclusion(reader: TicketDetailsReader, conclusion: Conclusion) -> None:
    terminal.print_section("What the platform saw run", conclusion.describe_runs())
    if reader.ticket.commits.head not in ("", reader.change.pushed):
        diff = reader.diff()
        title = "Commits that were not pushed" + ("" if diff.is_whole else " (not whole)")
        terminal.print_section(title, diff.patch or "They are no longer kept. See `retention`.")


def _print_details(reader: TicketDetailsReader, details: TicketDetails, with_prompts: bool) -> None:
    ticket, change, review, view = reader.ticket, reader.change, reader.review, reader.view
    at = f" at {ticket.commits.head[:10]}" if ticket.commits.head else ""
    branch = f"{ticket.branch}{at} into {ticket.base}, round {ticket.round}"
    terminal.say(f"  {ticket.tenant}: {branch if view.has_rounds else ticket.base}")
    if details.prompts or (view.shows_library and reader.report):
        terminal.say(f"  Library: {details.library[:10] or 'as shipped'}")
    if ticket.model:
        terminal.say(f"  FORGE's model: {ticket.model}")
    if ticket.budget_usd:
        terminal.say(f"  Budget: ${ticket.budget_usd:.2f}")
    if reader.has_expired_blobs:
        terminal.say("  Its contract, review and prompts are no longer kept. See `retention`.")
    for checkpoint in reader.checkpoints:
        at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(checkpoint.saved_at))
        excluded = f", but for {format_list(checkpoint.left_out)}" if checkpoint.left_out else ""
        terminal.say(f"  Its unfinished work on {checkpoint.name} is kept as of {at}{excluded}.")
    if ticket.lineage:
        terminal.say(f"  It serves {ticket.root}. {ticket.caused_by}.")
    elif ticket.caused_by:
        terminal.say(f"  {ticket.caused_by}.")
    terminal.print_section(view.body_title, ticket.body)
    if change.conclusion:
        _print_conclusion(reader, change.conclusion)
    terminal.print_section("Benchmark", details.benchmark)
    if reader.report:
        view.print_report(reader.report)
    terminal.print_section("Not pushed until you approve", details.withheld)
    if review:
        stale = "" if review.head == ticket.commits.head else ", an earlier commit"
        terminal.print_heading(f"Review of {review.head[:10]}{stale}")
        terminal.print_blocks(render_blocks(review), indent=2)
    terminal.print_section("FORGE's notes (its own claims)", change.notes)
    approved = "approved" if change.approved_contract == change.contract else "not approved"
    terminal.print_section(f"Contract {change.contract[:12]} ({approved})", details.contract)
    terminal.print_section("Frozen tests that were changed", reader.frozen_edits)
    lines = (f"{d.gate}: {d.outcome} by {d.actor}. {d.notes}".strip() for d in details.decisions)
    terminal.print_section("Decisions", "\n".join(lines))
    if steps := [step for step in details.steps if step.step not in quiet_steps()]:
        terminal.say()
        rows = ((s.step, f"{s.seconds:.0f} s", str(s.turns), f"${s.cost_usd:.2f}") for s in steps)
        terminal.print_table(["Step", "Time", "Turns", "Cost"], rows)
        for note in describe_costs(steps):
            terminal.say(note)
    for prompt in details.prompts if with_prompts else ():
        origin = f"library {prompt.library[:10] or 'as shipped'}: {', '.join(prompt.sources)}"
        lessons = f"; lessons {', '.join(prompt.lessons)}" if prompt.lessons else ""
        title = f"Prompt {prompt.hash[:12]} for {prompt.step}, from {origin}{lessons}"
        terminal.print_section(printable(title), prompt.text or "It is no longer kept.")
