"""`show`: all that a person needs in order to decide on one ticket."""

import textwrap
from typing import Any

from rich.text import Text

from harness.store.connection import open_store
from nexus.cli import opening, summaries, terminal
from sentinel.reports.terminal import as_blocks
from sentinel.review import Review


def show(ticket_id: str, with_prompts: bool, json: bool) -> None:
    with open_store(opening.settings()) as store:
        ticket = store.tickets.get(ticket_id)
        change, gone = summaries.change_of(ticket), set()

        def text_of(blob: str) -> str | None:
            content = store.blobs(ticket.tenant).find(blob) if blob else None
            if blob and content is None:
                gone.add(blob)
            return None if content is None else content.decode(errors="replace")

        withheld, contract = text_of(change.withheld), text_of(change.contract)
        judgement = change.review or change.evidence
        stored = text_of(judgement.review) if judgement else None
        review = Review.model_validate_json(stored) if stored else None
        decisions, steps = store.tickets.decisions(ticket), store.ledger.by_step(ticket)
        prompts: list[dict[str, Any]] = [
            {"step": str(entry.data["step"]), "hash": str(entry.data["prompt"])}
            for entry in store.journal.of(ticket)
            if entry.kind == "prompted"
        ]
        for prompt in prompts if with_prompts else ():
            prompt["text"] = text_of(prompt["hash"])
        if json:
            details = {
                "body": ticket.body,
                "head": ticket.commits.head,
                "contract": contract,
                "review": review and review.as_json(),
                "withheld": withheld,
                "feedback": ticket.feedback,
                "decisions": [decision.model_dump() for decision in decisions],
                "steps": [step.model_dump() for step in steps],
                "prompts": prompts,
            }
            return terminal.print_json(summaries.as_json(store, [ticket])[0] | details)
        summaries.report(store, [ticket], json=False)

    at = f" at {ticket.commits.head[:10]}" if ticket.commits.head else ""
    terminal.say(f"  {ticket.tenant}: {ticket.branch}{at} into {ticket.base}, round {ticket.round}")
    if gone:
        terminal.say("  Its contract, review and prompts are no longer kept. See `retention`.")
    _section("Task", ticket.body)
    _section("Not pushed until you approve", withheld)
    if review:
        stale = "" if review.head == ticket.commits.head else ", an earlier commit"
        terminal.console().print(Text(f"\nReview of {review.head[:10]}{stale}", style="bold"))
        terminal.print_blocks(as_blocks(review), indent=2)
    _section("FORGE's notes (its own claims)", change.notes)
    approved = "approved" if change.approved_contract == change.contract else "not approved"
    _section(f"Contract {change.contract[:12]} ({approved})", contract)
    lines = (f"{d.gate}: {d.outcome} by {d.actor}. {d.notes}".strip() for d in decisions)
    _section("Decisions", "\n".join(lines))
    if steps:
        terminal.say()
        rows = ((s.step, f"{s.seconds:.0f} s", str(s.turns), f"${s.cost_usd:.2f}") for s in steps)
        terminal.print_table(["Step", "Time", "Turns", "Cost"], rows)
    for prompt in prompts if with_prompts else ():
        _section(f"Prompt {prompt['hash'][:12]} for {prompt['step']}", prompt["text"])
    return None


def _section(title: str, text: str | None) -> None:
    if text and text.strip():
        terminal.console().print(Text(f"\n{title}", style="bold"))
        terminal.say(textwrap.indent(text.strip(), "  "))
