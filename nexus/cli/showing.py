"""`show`: all that a person needs in order to decide on one ticket."""

import time

from rich.text import Text

from harness.records.lessons import LESSON
from harness.store.connection import open_store
from harness.text import format_list, printable
from nexus.cli import accounts, artifacts, opening, runs, summaries, terminal
from nexus.views.briefs import has_rounds
from nexus.views.papers import TicketDetails, TicketDetailsReader
from sentinel.reports.terminal import render_blocks


def print_ticket(ticket_id: str, with_prompts: bool, json: bool) -> None:
    with open_store(opening.load_settings()) as store:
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
        runs.print_report(details.run)
    if details.account:
        accounts.print_plan(details.account)
        accounts.print_progress(details.account)
    if papers.discovery and details.discovery:
        artifacts.print_progress(details.discovery)
        artifacts.print_open_gate(papers.discovery)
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
