"""Write a pull request's description, for a reader who has never heard of OpenFlows."""

import re

from harness.base.markup import md_block, md_details, md_inline
from harness.changes.pr_template import Topic, fill_pr_template
from harness.contracts.contract import Contract
from harness.hosts.api import MAX_BODY_CHARACTERS, STATUS_NAME
from harness.tickets.ticket import Ticket

_CONTRACT_CHARACTERS, _SECTION_CHARACTERS = 40_000, 6000
_INTRODUCTION = (
    "> An AI agent wrote this, as OpenFlows ticket {ticket}. OpenFlows runs the tests itself, and "
    f"posts its verdict below and as the check `{STATUS_NAME}`. Wait for that, and then review "
    "this as you would a colleague's: if you request changes, the agent makes them."
)
_ABOUT_TEMPLATE = "It ticks no box, and leaves open what it cannot know."
_TO_BE_SHOWN = "The review below reports on each of these:"


def describe_pull_request(ticket: Ticket, contract: Contract, why: str, template: str) -> str:
    """`why` is the explanation in its commits. All that an agent wrote is escaped."""
    criteria = [f"- {md_inline(f'{c.id}: {c.text}', 500)}" for c in contract.criteria]
    has_risks = contract.risks.strip("-*_. ").lower() != "none"
    answers: dict[Topic, str] = {
        "summary": _render_paragraphs(contract.goal),
        "why": _render_paragraphs(why),
        "issue": f"Closes #{ticket.issue}" if ticket.issue else "",
        "tests": f"{_TO_BE_SHOWN}\n\n{_join_within_limit(criteria, chr(10))}",
        "risks": f"In the agent's view: {md_inline(contract.risks, 2000)}" if has_risks else "",
    }
    filled = fill_pr_template(template, answers)
    introduction = _INTRODUCTION.format(ticket=ticket.id)
    unplaced = [answers[t] for t in ("summary", "why", "issue") if t not in filled.answered]
    blocks = [*unplaced, f"{introduction} {_ABOUT_TEMPLATE}" if filled.text else introduction]
    text = "\n\n".join(filter(None, [*blocks, filled.text]))
    room = min(_CONTRACT_CHARACTERS, (MAX_BODY_CHARACTERS - len(text)) * 3 // 4)
    plan = md_block(contract.text, room, "markdown")
    return f"{text}\n\n{md_details('The plan that it is built and reviewed against', plan)}"


def _render_paragraphs(text: str) -> str:
    paragraphs = (md_inline(part, 2000) for part in re.split(r"\n\s*\n|\n(?=[-*] )", text))
    # A bot may take a line that begins with a slash for a command.
    return _join_within_limit([re.sub("^/", r"\\/", each) for each in paragraphs if each], "\n\n")


def _join_within_limit(parts: list[str], separator: str) -> str:
    """Leave out whole parts, since half of one may no longer be escaped."""
    kept, size = list[str](), 0
    for part in parts:
        if (size := size + len(part) + len(separator)) > _SECTION_CHARACTERS:
            return separator.join([*kept, "…"])
        kept.append(part)
    return separator.join(kept)
