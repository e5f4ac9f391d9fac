"""The words of a ticket's status comment, for a reader who may never have heard of OpenFlows.

Where it stands and what to do come first, and then whatever they are asked to approve.
"""

import re
from collections.abc import Sequence

from harness.base.markup import md_block, md_details, md_inline
from harness.base.text import pluralise
from harness.changes.adopted_pulls import waits_for_author
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import CiStop
from harness.tickets.conclusion import Conclusion
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.host_sync.redaction import details_hint, postable_reason, redact
from nexus.views.summaries import advise_on_answer

MAX_ANSWER_CHARACTERS = 16_000
# What people do that moves a ticket on.
HUMAN_EVENT_KINDS = (
    *("decided", "retried", "changes_requested"),
    *("guidance_given", "paused", "unpaused", "handed_back"),
)
_PATCH_CHARACTERS = 40_000
_SEND_BACK = "`/openflows reject` and say what should change."
_DECISION_HINTS = {
    "planning": f"Comment `/openflows approve` to have this plan built, or {_SEND_BACK}",
    "push": f"Comment `/openflows approve` to allow the push, or {_SEND_BACK}",
}
# The commands come first: whoever lent their own token is the author, and cannot use a review.
_MERGE_HINT = (
    f"Comment `/openflows approve` to merge it, or {_SEND_BACK} "
    "Any maintainer but the pull request's author can also decide it in a review, which the "
    "branch's rules may require."
)
_REVIEW_ONLY_HINT = (
    "A maintainer can settle the status with `/openflows approve` or `/openflows reject`."
)
_ANSWER_HINT = "Reply here to answer, or comment `/openflows retry`."
_CI_HINT = "A reply here has the code revised as you say. A rerun needs no reply."
_RETRY_HINT = "To go on, comment `/openflows retry`."
_BLOCKED_HINT = "It goes on by itself once that changes. To try now, comment `/openflows retry`."
_ABOUT = (
    "OpenFlows is a team of coding agents that this repository's maintainers run. FORGE writes the "
    "change. SENTINEL checks it against its plan, on tests that OpenFlows runs itself. Anyone with "
    "write access can comment:\n\n"
    "- `/openflows say TEXT` to guide the work, or `/openflows ask TEXT` for an answer about it.\n"
    "- `/openflows pause`, `/openflows resume` or `/openflows cancel`."
)
_ROLES = {"FORGE": "the coding agent", "SENTINEL": "the automatic reviewer"}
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


def format_advice(ticket: Ticket) -> str:
    if ticket.flow != "change":
        return _REVIEW_ONLY_HINT
    return _DECISION_HINTS.get(ticket.gate.name if ticket.gate else "", _MERGE_HINT)


def render_status(context: TicketContext, journal: Sequence[JournalEntry]) -> str:
    return _render(context, journal, _acknowledge(journal), _list_facts(context))


def render_notice(context: TicketContext, journal: Sequence[JournalEntry]) -> str:
    """Only what a person is needed for. A notice is never edited, so it has nothing that ages."""
    return _render(context, journal, "", "")


def _render(
    context: TicketContext, journal: Sequence[JournalEntry], acknowledgement: str, facts: str
) -> str:
    ticket = context.ticket
    is_freed = ticket.waits_for_a_person and journal[-1].kind == "ci_recovered"
    blocks = [
        f"**OpenFlows: {ticket.id} {_describe_state(ticket)}.**",
        "The repository's CI no longer holds it up." if is_freed else "",
        *_render_reason(context),
        _advise(context),
        acknowledgement,
        *_render_evidence(context),
        facts,
        "" if ticket.finished else md_details("What is this?", _ABOUT),
    ]
    return "\n\n".join(filter(None, blocks))


def quote_whole(text: str) -> str:
    """Quote all of it, as text: no link, image or mention in it takes effect."""
    lines = [md_inline(line, len(line)) for line in text.splitlines() if line.strip()]
    quoted = "\n>\n".join(f"> {line}" for line in lines)
    return quoted if len(quoted) <= MAX_ANSWER_CHARACTERS else md_block(text, len(text))


def _describe_state(ticket: Ticket) -> str:
    if ticket.paused_by:
        return "is paused"
    if waits_for_author(ticket):
        return "waits for this pull request's author"
    if ticket.resumes:
        return "is waiting"
    if ticket.state == "planning" and ticket.needs_a_decision:
        return "waits for your approval of its plan"
    return _STATE_PHRASES.get(ticket.state, f"is {ticket.state}")


def _render_reason(context: TicketContext) -> list[str]:
    ticket, change, settings = context.ticket, context.change, context.engine.settings
    if ticket.work:
        reason = redact(settings, change.held or change.came_back)
    else:
        reason = postable_reason(settings, ticket, MAX_ANSWER_CHARACTERS)
    if change.conclusion:
        return [quote_whole(reason), *_describe_conclusion(context, change.conclusion)]
    lines = [line for line in _introduce_roles(reason).splitlines() if line.strip()][:40]
    return ["\n>\n".join(f"> {md_inline(line, 8000 // len(lines))}" for line in lines)]


def _introduce_roles(text: str) -> str:
    for name, role in _ROLES.items():
        text = re.sub(rf"(?<!\S){name}(?= )", f"{name} ({role})", text, count=1)
    return text


def _describe_conclusion(context: TicketContext, conclusion: Conclusion) -> list[str]:
    # A command may hold a path, or a piece of a secret that no scan would know.
    commands = pluralise(len(conclusion.commands) + conclusion.commands_left_out, "command")
    checks = pluralise(len(conclusion.checks), "check")
    closes_pull = context.change.pr and not context.change.adopted
    return [
        f"The platform saw {commands} and {checks} run. {details_hint(context.ticket.id)}",
        "The pull request is closed, and its branch is kept." if closes_pull else "",
        "" if context.ticket.is_bound else advise_on_answer(context.ticket),
    ]


def _advise(context: TicketContext) -> str:
    ticket, change = context.ticket, context.change
    if ticket.paused_by:
        taken = f"{md_inline(ticket.paused_by)} has taken it over. " if change.checked_out else ""
        return f"{taken}To have the agents go on, comment `/openflows resume`."
    if ticket.needs_a_decision:
        return format_advice(ticket)
    if ticket.state == "cancelled" and ticket.label:
        return "To start again, put the label on afresh."
    if not ticket.waits_for_a_person:
        return ""
    if waits_for_author(ticket):
        return ""
    if change.held:
        return _BLOCKED_HINT
    if CiStop.is_asking(ticket):
        return _CI_HINT
    takes_an_answer = context.engine.catalog.flows[ticket.flow].takes_an_answer(ticket)
    hint = _ANSWER_HINT if takes_an_answer else _RETRY_HINT
    has_a_plan = ticket.gate is not None and ticket.gate.name == "planning"
    return f"{hint} To go on with this plan, comment `/openflows approve`." if has_a_plan else hint


def _acknowledge(journal: Sequence[JournalEntry]) -> str:
    """Answer a person's latest command, if the ticket's state does not show what came of it."""
    kinds = (*HUMAN_EVENT_KINDS, "declined")
    by_people = [entry for entry in journal if entry.kind in kinds and entry.actor != "sentinel"]
    if by_people and (latest := by_people[-1]).kind == "declined":
        return md_inline(str(latest.data["reason"]))
    if by_people and latest.kind == "guidance_given":
        is_taken_up = any(entry.kind == "handed_off" for entry in journal[journal.index(latest) :])
        return "" if is_taken_up else f"The agents will follow what {md_inline(latest.actor)} said."
    return ""


def _render_evidence(context: TicketContext) -> list[str]:
    """What a person is asked to approve is shown unfolded, so that nobody approves it unseen."""
    ticket, change, settings = context.ticket, context.change, context.engine.settings
    gate = ticket.gate.name if ticket.gate and ticket.waits_for_a_person else ""
    if gate == "push":
        patch = context.get_blob(change.withheld).decode(errors="replace")
        shown = md_block(patch, _PATCH_CHARACTERS, "text" if change.withheld_secrets else "diff")
        rest = f"That is only the start. `openflows show {ticket.id}` prints all of it."
        return [shown, rest] if len(patch) > _PATCH_CHARACTERS else [shown]
    if gate != "planning":
        return []
    blocks = [md_block(redact(settings, context.contract.text), _PATCH_CHARACTERS, "markdown")]
    if edits := context.frozen_edits:
        blocks.append("These tests were seen to fail, and have been changed since:")
        blocks.append(md_block(redact(settings, edits), _PATCH_CHARACTERS // 4, "diff"))
    return blocks


def _list_facts(context: TicketContext) -> str:
    ticket, pr = context.ticket, context.change.pr
    facts = [f"Pull request #{pr.number}"] if pr and ticket.issue else []
    if ticket.round > 1:
        facts.append(f"round {ticket.round}")
    if not ticket.work and (cost := context.store.ledger.costs([ticket])[0]):
        facts.append(f"${cost:.2f} spent")
    return " · ".join(facts)
