"""An issue becomes a ticket: a frozen copy of the words that someone with write access saw."""

import re
from typing import Any

from harness.base.errors import InputError
from harness.base.markup import md_inline
from harness.hosts.api import HostNotFoundError, IssueEvent, IssueText
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.host_sync.posts import make_marker
from nexus.intake.submission import TaskText, draft_ticket, parse_task, submit_once, submit_ticket

# FOLDED: An issue's text without the usual ways of hiding words from whoever labels it.
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")  # a whole alphabet that no screen shows


def visible_text(text: str) -> str:
    return _TAG_CHARACTERS.sub("", text)


def visible_markdown(markdown: str) -> str:
    """Without HTML comments, and link definitions that no link uses. Code shows its own."""
    from markdown_it import MarkdownIt  # slow to import, and most commands read no issue

    lines = [
        f"{line}\n" for line in re.split(r"\r\n?|\n", visible_text(markdown).replace("\0", ""))
    ]
    found: dict[str, Any] = {}
    used = set()
    for token in MarkdownIt().enable("table").parse("".join(lines), found):
        parts = [token, *(token.children or ())]
        used |= {part.attrs.get(name) for part in parts for name in ("href", "src")}
        html = (part.content for part in parts if part.type in ("html_block", "html_inline"))
        for comment in (comment for text in html for comment in _HTML_COMMENT.findall(text)):
            assert token.map is not None
            # The parser has taken quote marks and indentation off each line, and unescaped bars.
            pieces = (
                re.escape(line.strip()).replace(r"\|", r"\\?\|")
                for line in comment.strip().split("\n")
            )
            start, end = token.map
            kept = re.sub(r"[\s>]*".join(filter(None, pieces)), "", "".join(lines[start:end]))
            lines[start:end] = [kept, *[""] * (end - start - 1)]
    unused = (one for one in found.get("references", {}).values() if one["href"] not in used)
    for start, end in (one["map"] for one in (*unused, *found.get("duplicate_refs", ()))):
        lines[start:end] = [""] * (end - start)
    return "".join(lines).strip()


_DECLINED = "declined"


def import_labelled_issue(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, number: int
) -> None:
    """Each putting-on of the label starts one ticket, however often it is seen."""
    api, store = host.api, engine.store
    if (act := api.get_label_event(number, tenant.label)) is None:
        return
    origins, origin = store.idempotency_keys(tenant.name), _idempotency_key(number, act)
    outcome = origins.get(origin)
    if outcome == _DECLINED or (outcome and store.tickets.exists(outcome)):
        return
    issue = api.get_issue(number)  # this may be a second try, long after the first
    if not (issue.is_open and issue.has_label(tenant.label)):
        return
    try:
        task = _task_as_labelled(host, number, act)
    except InputError as objection:
        own = make_marker(host.address.name, origin)
        if not any(comment.body.startswith(own) for comment in api.list_comments(number)):
            api.add_comment(
                number, f"{own}\n\n**No work was started.** {md_inline(str(objection))}"
            )
        origins.set_once(origin, _DECLINED)
        return
    if earlier := _find_open_ticket(engine, tenant, number):
        if not earlier.label:
            origins.set_once(origin, earlier.id)
            return
        engine.apply(earlier, Cancelled(actor=f"labelling issue {number} afresh"), act.actor)

    def make(name: str) -> Ticket:
        return draft_ticket(tenant, host, task, name).replace(issue=number, label=tenant.label)

    submit_once(engine, tenant.name, origin, make, act.actor)


def import_issue(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, number: int, actor: str, base: str
) -> Ticket:
    """Whoever runs the command vouches for the words, so no label is needed."""
    if earlier := _find_open_ticket(engine, tenant, number):
        return earlier
    try:
        issue = host.api.get_issue(number)
    except HostNotFoundError as error:
        raise InputError(f"{host.address.url} has no issue {number}.") from error
    if issue.is_pull or not issue.is_open:
        what = "a pull request" if issue.is_pull else "closed"
        raise InputError(f"{host.address.name}#{number} is {what}. --issue takes an open issue.")
    task = _parse_issue(issue.title, issue.body)
    act = host.api.get_label_event(number, tenant.label) if tenant.label else None
    ticket = submit_ticket(engine, tenant, host, task, actor, base=base, issue=number)
    if act:
        engine.store.idempotency_keys(tenant.name).set_once(
            _idempotency_key(number, act), ticket.id
        )
    return ticket


def _idempotency_key(number: int, act: IssueEvent) -> str:
    return f"label:{number}:{act.id}"


def _find_open_ticket(engine: Engine, tenant: Tenant, number: int) -> Ticket | None:
    return next((t for t in engine.store.tickets.open(tenant.name) if t.issue == number), None)


def _task_as_labelled(host: RemoteCodeHost, number: int, act: IssueEvent) -> TaskText:
    again = "Someone with write access can read it, and put the label on afresh."
    if not host.api.can_write(act.actor):
        raise InputError(f"The label was set by {act.actor}, who has no write access. {again}")
    wording = host.api.get_issue_text(number)
    for edit in (edit for edit in wording.edits if _may_be_later(wording, edit, act)):
        if not host.api.can_write(edit.actor):
            raise InputError(
                f"{edit.actor} may have changed the text since it was labelled. {again}"
            )
    return _parse_issue(wording.title, wording.body)


def _may_be_later(wording: IssueText, edit: IssueEvent, labelling: IssueEvent) -> bool:
    return edit.at > labelling.at or (wording.only_edits and edit.at == labelling.at)


def _parse_issue(title: str, body: str) -> TaskText:
    return parse_task(f"{visible_text(title)}\n{visible_markdown(body)}", "The issue")
