"""The text of a ticket's status comment. It changes seldom, since each edit is a rationed write."""

from collections.abc import Sequence

from harness.markup import md_block, md_inline
from harness.records.events import JournalEntry
from harness.records.ticket import BLOCKED, Ticket
from harness.steps.dossier import TicketContext
from nexus.liaison.redaction import postable_reason, redact

_DECIDE_HINT = (
    "Approve the pull request, or comment `/openflows approve`. To send it back, request changes, "
    "or comment `/openflows reject` and say what should change."
)
_PUSH_GATE_HINT = "Comment `/openflows approve`, or `/openflows reject` and what should change."
_REVIEW_ONLY_HINT = (
    "A maintainer can settle the status with `/openflows approve` or `/openflows reject`."
)
_HUMAN_EVENT_KINDS = ("declined", "decided", "retried", "changes_requested")
_ANSWER_HINT = "Reply here to answer, or comment `/openflows retry`."
_RETRY_HINT = "To go on, comment `/openflows retry`."
_MERGE_BLOCKED_HINT = (
    "It goes on by itself once that changes. To try now, comment `/openflows retry`."
)
_FROZEN_EDITS = "These tests were seen to fail, and have been changed since:"
_STATE_PHRASES = {
    "queued": "is being planned",
    "planning": "is being planned",
    "building": "is being built",
    "testing": "is being built",
    "revising": "is being revised",
    "review_ready": "is being reviewed",
    "approved": "waits for your approval",
    "merging": "is in the merge queue",
    BLOCKED: "needs you",
}
_PATCH_CHARACTERS = 40_000


def decision_hint(ticket: Ticket) -> str:
    if ticket.flow != "change":
        return _REVIEW_ONLY_HINT
    return _PUSH_GATE_HINT if ticket.gate and ticket.gate.name == "push" else _DECIDE_HINT


def render_status(dossier: TicketContext, journal: Sequence[JournalEntry]) -> str:
    ticket, change = dossier.ticket, dossier.change
    blocks = [f"**{ticket.id} {_STATE_PHRASES.get(ticket.state, f'is {ticket.state}')}.**"]
    settings = dossier.engine.settings
    reason = redact(settings, change.held) if ticket.work else postable_reason(settings, ticket)
    if lines := [line for line in reason.splitlines() if line.strip()][:40]:
        blocks.append("\n>\n".join(f"> {md_inline(line, 8000 // len(lines))}" for line in lines))
    gate = ticket.gate.name if ticket.gate and ticket.waits_for_a_person else ""
    if gate == "push":
        patch = dossier.get_blob(change.withheld).decode(errors="replace")
        language = "text" if change.withheld_secrets else "diff"
        blocks.append(md_block(patch, _PATCH_CHARACTERS, language))
        cut = f"That is only the start. `openflows show {ticket.id}` prints all of it."
        blocks += [cut] * (len(patch) > _PATCH_CHARACTERS)
    if gate == "planning":
        contract = redact(settings, dossier.contract.text)
        blocks.append(md_block(contract, _PATCH_CHARACTERS, "markdown"))
        if edits := dossier.frozen_edits:
            edits = redact(settings, edits)
            blocks += [_FROZEN_EDITS, md_block(edits, _PATCH_CHARACTERS // 4, "diff")]
    if ticket.needs_a_decision:
        blocks.append(decision_hint(ticket))
    elif ticket.waits_for_a_person:
        takes_an_answer = dossier.engine.catalog.flows[ticket.flow].takes_an_answer(ticket)
        blocks.append(
            _MERGE_BLOCKED_HINT if change.held else _ANSWER_HINT if takes_an_answer else _RETRY_HINT
        )
        blocks += ["To go on with this plan, comment `/openflows approve`."] * (gate == "planning")
    elif ticket.state == "cancelled" and ticket.label:
        blocks.append("To start again, put the label on afresh.")
    by_people = (
        e for e in reversed(journal) if e.kind in _HUMAN_EVENT_KINDS and e.actor != "sentinel"
    )
    if (latest := next(by_people, None)) and latest.kind == "declined":
        blocks.append(md_inline(str(latest.data["reason"])))
    facts = [f"Pull request #{change.pr.number}"] if change.pr and ticket.issue else []
    facts += [f"round {ticket.round}"] * (ticket.round > 1)
    if not ticket.work and (cost := dossier.store.ledger.costs([ticket])[0]):
        facts.append(f"${cost:.2f} spent")
    return "\n\n".join([*blocks, *[" · ".join(facts)] * bool(facts)])
