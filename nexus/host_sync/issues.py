"""Turns an issue into a ticket, with a copy of the text that someone with write access saw."""

import re
from typing import Any

from harness.base.errors import InputError
from harness.base.markup import md_inline
from harness.hosts.api import IssueEvent, NotFoundOnHostError
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.host_sync.posts import make_marker
from nexus.intake.submission import (
    NO_OPTIONS,
    TaskText,
    TicketOptions,
    draft_ticket,
    parse_task,
    submit_once,
    submit_ticket,
)

_DECLINED = "declined"
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")  # a whole alphabet that no screen shows


def import_labelled_issue(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, number: int
) -> None:
    """Start one ticket each time the label is set, however often that is seen."""
    api, store = host.api, engine.store
    if (event := api.get_label_event(number, tenant.label)) is None:
        return
    keys, key = store.idempotency_keys(tenant.name), _idempotency_key(number, event)
    outcome = keys.get(key)
    if outcome == _DECLINED or (outcome and store.tickets.exists(outcome)):
        return
    issue = api.get_issue(number)  # this may be a second try, long after the first
    if not (issue.is_open and issue.has_label(tenant.label)):
        return
    try:
        task = _task_as_labelled(host, number, event)
    except InputError as error:
        marker = make_marker(host.address.name, key)
        if not any(comment.body.startswith(marker) for comment in api.list_comments(issue.ref)):
            text = f"**No work was started.** {md_inline(str(error))}"
            api.add_comment(issue.ref, f"{marker}\n\n{text}")
        keys.set_once(key, _DECLINED)
        return
    if earlier := _find_open_ticket(engine, tenant, number):
        if not earlier.label:
            keys.set_once(key, earlier.id)
            return
        engine.apply(earlier, Cancelled(actor=f"labelling issue {number} afresh"), event.actor)

    def make(name: str) -> Ticket:
        return draft_ticket(tenant, host, task, name).replace(issue=number, label=tenant.label)

    submit_once(engine, tenant.name, key, make, event.actor)


def import_issue(
    engine: Engine,
    tenant: Tenant,
    host: RemoteCodeHost,
    number: int,
    actor: str,
    base: str,
    options: TicketOptions = NO_OPTIONS,
) -> Ticket:
    """Import an issue by command. Whoever runs that vouches for the text, so no label is needed."""
    if earlier := _find_open_ticket(engine, tenant, number):
        if options not in (NO_OPTIONS, (earlier.model, earlier.budget_usd)):
            raise InputError(
                f"Issue {number} is already {earlier.id}, and --model and --budget are for new "
                f"tickets. Leave them out, or first run `openflows cancel {earlier.id}`."
            )
        return earlier
    try:
        issue = host.api.get_issue(number)
    except NotFoundOnHostError as error:
        raise InputError(f"{host.address.url} has no issue {number}.") from error
    if issue.is_pull or not issue.is_open:
        what = "a pull request" if issue.is_pull else "closed"
        raise InputError(f"{host.address.name}#{number} is {what}. --issue takes an open issue.")
    task = _parse_issue(issue.title, issue.body)
    event = host.api.get_label_event(number, tenant.label) if tenant.label else None
    ticket = submit_ticket(
        engine, tenant, host, task, actor, base=base, issue=number, options=options
    )
    if event:
        keys = engine.store.idempotency_keys(tenant.name)
        keys.set_once(_idempotency_key(number, event), ticket.id)
    return ticket


def _idempotency_key(number: int, event: IssueEvent) -> str:
    return f"label:{number}:{event.id}"


def _find_open_ticket(engine: Engine, tenant: Tenant, number: int) -> Ticket | None:
    return next((t for t in engine.store.tickets.open(tenant.name) if t.issue == number), None)


def _task_as_labelled(host: RemoteCodeHost, number: int, event: IssueEvent) -> TaskText:
    again = "Someone with write access can read it, and put the label on afresh."
    if not host.api.can_write(event.actor):
        raise InputError(f"The label was set by {event.actor}, who has no write access. {again}")
    text = host.api.get_issue_text(number)
    for at, actor in ((edit.at, edit.actor) for edit in text.edits):
        may_be_later = at > event.at or (text.only_edits and at == event.at)
        if may_be_later and not host.api.can_write(actor):
            raise InputError(f"{actor} may have changed the text since it was labelled. {again}")
    return _parse_issue(text.title, text.body)


def _parse_issue(title: str, body: str) -> TaskText:
    return parse_task(f"{visible_text(title)}\n{visible_markdown(body)}", "The issue")


def visible_text(text: str) -> str:
    return _TAG_CHARACTERS.sub("", text)


def visible_markdown(markdown: str) -> str:
    """Remove what the labeller could not see: HTML comments, and unused link definitions."""
    from markdown_it import MarkdownIt  # slow to import, and most commands read no issue

    source = visible_text(markdown).replace("\0", "")
    lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", source)]
    found: dict[str, Any] = {}
    used = set()
    for token in MarkdownIt().enable("table").parse("".join(lines), found):
        parts = [token, *(token.children or ())]
        used |= {part.attrs.get(name) for part in parts for name in ("href", "src")}
        html = (part.content for part in parts if part.type in ("html_block", "html_inline"))
        for comment in (comment for text in html for comment in _HTML_COMMENT.findall(text)):
            assert token.map is not None
            # The parser has taken quote marks and indentation off each line, and unescaped bars.
            rows = comment.strip().split("\n")
            pieces = (re.escape(row.strip()).replace(r"\|", r"\\?\|") for row in rows)
            start, end = token.map
            kept = re.sub(r"[\s>]*".join(filter(None, pieces)), "", "".join(lines[start:end]))
            lines[start:end] = [kept, *[""] * (end - start - 1)]
    unused = (one for one in found.get("references", {}).values() if one["href"] not in used)
    for start, end in (one["map"] for one in (*unused, *found.get("duplicate_refs", ()))):
        lines[start:end] = [""] * (end - start)
    return "".join(lines).strip()
