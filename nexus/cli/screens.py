"""The terminal's views of the store, rendered where the store is.

So a client prints the same as the server's own command, and needs none of the features' code.
"""

from harness.base.errors import InputError
from harness.base.text import format_list, one_line, pluralise, printable
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.tickets.conclusion import Conclusion
from harness.tickets.ticket import Decision, Ticket
from nexus.cli import summaries, terminal
from nexus.operations.requests import Actor
from nexus.protocol.requests import MAX_PAGE, TextRequest, TicketQuery
from nexus.protocol.responses import TextResponse
from nexus.views.costs import describe_costs
from nexus.views.details import TicketDetails, TicketDetailsReader
from nexus.views.fleet import describe_hold
from nexus.views.presenters import feature_uis, quiet_steps
from nexus.views.progress import list_top_level
from nexus.views.search import find_tickets
from nexus.views.summaries import list_waiting
from sentinel.reports.terminal import render_blocks
from sentinel.review import Review
from sentinel.steps import REVIEW


def render(engine: Engine, _: Actor, request: TextRequest) -> TextResponse:
    """What the `openflows` command prints for people. Its wording may change."""
    store, screen = engine.store, terminal.Screen(request.width, request.color, request.utc_offset)
    if len(request.tickets) > 1 and request.view != "summary":
        raise InputError(f"The view `{request.view}` takes at most one ticket.")
    tickets = [store.tickets.get(name) for name in dict.fromkeys(request.tickets)]
    readers = (TicketDetailsReader(store, ticket) for ticket in tickets)
    with screen.capture():
        match request.view:
            case "status" if request.query.is_a_search:
                _print_search(store, request.query.replace(limit=MAX_PAGE))  # it reads every page
            case "status":
                _print_status(store, find_tickets(store, request.query)[0])
            case "inbox":
                _print_inbox(store)
            case "summary":
                summaries.print_tickets(store, tickets, json=False)
            case "plan":
                for reader in readers:
                    reader.view.print_plan(reader.report)
            case "outcome":
                for reader in readers:
                    reader.view.print_progress(reader.report)
                terminal.say()
                family = store.tickets.with_descendants(tickets)
                summaries.print_tickets(store, list_top_level(family), json=False)
            case "show":
                for reader in readers:
                    summaries.print_tickets(store, [reader.ticket], json=False)
                    details = reader.details(with_prompts=request.prompts)
                    _print_details(reader, details, request.prompts)
    return TextResponse(text=screen.printed.getvalue())


def _print_inbox(store: SharedStore) -> None:
    if waiting := list_waiting(store):
        summaries.print_tickets(store, waiting, json=False)
    else:
        terminal.say("Nothing waits for you.")


def _print_search(store: SharedStore, query: TicketQuery) -> None:
    tickets, before = find_tickets(store, query)
    while before is not None:
        more, before = find_tickets(store, query.replace(before=before))
        tickets += more
    if tickets:
        _print_table(store, tickets[::-1])
    else:
        terminal.say("No ticket matches.")


def _print_table(store: SharedStore, tickets: list[Ticket]) -> None:
    rows = (
        (t.id, t.tenant, terminal.state_label(t.state), f"${cost:.2f}", t.title)
        for t, cost in zip(tickets, store.ledger.costs(tickets), strict=True)
    )
    terminal.print_table(["Ticket", "Tenant", "State", "Cost", "Title"], rows)


def _print_status(store: SharedStore, tickets: list[Ticket]) -> None:
    if not tickets:
        terminal.say('No tickets yet. Try `openflows run --task "..."` in a repository.')
        return
    own = [ticket for ticket in tickets if not (ticket.is_bound or ticket.trial)]
    _print_table(store, own)
    for ui in feature_uis():
        ui.print_status(store, own)
    schedule = store.scheduler.snapshot()
    if waiting := sum(ticket.waits_for_a_person for ticket in tickets):
        count = pluralise(waiting, "ticket")
        terminal.say(f"\nWaiting for you: {count}. See `openflows inbox`.")
    for hold in schedule.holds.values():
        terminal.say(f"\n{describe_hold(store, hold)}")
    if schedule.paused:
        terminal.say("\nOpenFlows is paused. `openflows resume` goes on.")
    elif idle := sum(bool(t.work) and not schedule.is_served(t.id) for t in tickets):
        fix = "Start `openflows serve`, or `openflows run` in the repository."
        terminal.say(f"\nNo worker is running for {pluralise(idle, 'ticket')}. {fix}")


def _print_conclusion(reader: TicketDetailsReader, conclusion: Conclusion) -> None:
    terminal.print_section("What the platform saw run", conclusion.describe_runs())
    if reader.ticket.commits.head not in ("", reader.change.pushed):
        diff = reader.diff()
        title = "Commits that were not pushed" + ("" if diff.is_whole else " (not whole)")
        terminal.print_section(title, diff.patch or "They are no longer kept. See `retention`.")


def _describe_decision(decision: Decision, has_rounds: bool) -> str:
    lines = [f"{decision.gate}: {decision.outcome} by {decision.actor}. {decision.notes}".strip()]
    if decision.at:
        when = terminal.format_time(decision.at, "%Y-%m-%d %H:%M:%S")
        when += f", round {decision.round}" if has_rounds else ""
        lines.append(f"  {when}: {one_line(decision.question, 400)}".removesuffix(": "))
    return "\n".join(lines)


def _qualify_review(ticket: Ticket, review: Review) -> str:
    if review.head != ticket.commits.head:
        return ", an earlier commit"
    awaits_critic = ticket.work and ticket.work.step == REVIEW.name
    return ", so far: the critic has yet to judge it" if awaits_critic else ""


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
        at = terminal.format_time(checkpoint.saved_at, "%Y-%m-%d %H:%M:%S")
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
        terminal.print_heading(f"Review of {review.head[:10]}{_qualify_review(ticket, review)}")
        terminal.print_blocks(render_blocks(review), indent=2)
    terminal.print_section("FORGE's notes (its own claims)", change.notes)
    approved = "approved" if change.approved_contract == change.contract else "not approved"
    terminal.print_section(f"Contract {change.contract[:12]} ({approved})", details.contract)
    terminal.print_section("Frozen tests that were changed", reader.frozen_edits)
    lines = (_describe_decision(each, view.has_rounds) for each in details.decisions)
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
