"""`show`: all that a person needs in order to decide on one ticket."""

import textwrap

from rich.text import Text

from harness.store.connection import open_store
from nexus.cli import opening, summaries, terminal
from sentinel.reports.terminal import as_blocks
from sentinel.review import Review


def show(ticket_id: str, with_prompts: bool, json: bool) -> None:
    with open_store(opening.settings()) as store:
        ticket = store.tickets.get(ticket_id)
        blobs = store.blobs(ticket.tenant)
        change = summaries.change_of(ticket)
        withheld = blobs.get(change.withheld).decode(errors="replace") if change.withheld else ""
        contract = blobs.get(change.contract).decode() if change.contract else None
        judgement = change.review or change.evidence
        review = Review.model_validate_json(blobs.get(judgement.review)) if judgement else None
        decisions, steps = store.tickets.decisions(ticket), store.ledger.by_step(ticket)
        prompts = [
            {"step": str(entry.data["step"]), "hash": str(entry.data["prompt"])}
            for entry in store.journal.of(ticket)
            if entry.kind == "prompted"
        ]
        for prompt in prompts if with_prompts else ():
            prompt["text"] = blobs.get(prompt["hash"]).decode()
        if json:
            details = {
                "body": ticket.body,
                "head": ticket.commits.head,
                "contract": contract,
                "review": review and review.as_json(),
                "withheld": withheld or None,
                "feedback": ticket.feedback,
                "decisions": [decision.model_dump() for decision in decisions],
                "steps": [step.model_dump() for step in steps],
                "prompts": prompts,
            }
            return terminal.print_json(summaries.as_json(store, [ticket])[0] | details)
        summaries.report(store, [ticket], json=False)

    at = f" at {ticket.commits.head[:10]}" if ticket.commits.head else ""
    terminal.say(f"  {ticket.tenant}: {ticket.branch}{at} into {ticket.base}, round {ticket.round}")
    _section("Task", ticket.body)
    _section("Not pushed until you approve", withheld)
    if review:
        stale = "" if review.head == ticket.commits.head else ", an earlier commit"
        terminal.console().print(Text(f"\nReview of {review.head[:10]}{stale}", style="bold"))
        terminal.print_blocks(as_blocks(review), indent=2)
    _section("FORGE's notes (its own claims)", change.notes)
    approved = "approved" if change.approved_contract == change.contract else "not approved"
    _section(f"Contract {change.contract[:12]} ({approved})", contract or "")
    lines = (f"{d.gate}: {d.outcome} by {d.actor}. {d.notes}".strip() for d in decisions)
    _section("Decisions", "\n".join(lines))
    if steps:
        terminal.say()
        rows = ((s.step, f"{s.seconds:.0f} s", str(s.turns), f"${s.cost_usd:.2f}") for s in steps)
        terminal.print_table(["Step", "Time", "Turns", "Cost"], rows)
    for prompt in prompts if with_prompts else ():
        _section(f"Prompt {prompt['hash'][:12]} for {prompt['step']}", prompt["text"])
    return None


def _section(title: str, text: str) -> None:
    if text.strip():
        terminal.console().print(Text(f"\n{title}", style="bold"))
        terminal.say(textwrap.indent(text.strip(), "  "))
