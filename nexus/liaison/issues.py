"""An issue becomes a ticket: a frozen copy of the words that someone with write access saw."""

from harness.errors import BadInput
from harness.hosts.api import Act, NotFound, Wording
from harness.hosts.remote import RemoteHost
from harness.markup import inline
from harness.records.events import Cancelled
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from nexus.engine.intake import Task, draft, parse_task, submit, submit_once
from nexus.liaison.marks import mark
from nexus.liaison.visible import visible_markdown, visible_text

_DECLINED = "declined"


def take_in(platform: Platform, tenant: Tenant, host: RemoteHost, number: int) -> None:
    """Each putting-on of the label starts one ticket, however often it is seen."""
    api, store = host.api, platform.store
    if (act := api.labelling(number, tenant.label)) is None:
        return
    origins, origin = store.origins(tenant.name), _origin(number, act)
    outcome = origins.outcome_of(origin)
    if outcome == _DECLINED or (outcome and store.tickets.exists(outcome)):
        return
    issue = api.issue(number)  # this may be a second try, long after the first
    if not (issue.is_open and issue.has_label(tenant.label)):
        return
    try:
        task = _as_labelled(host, number, act)
    except BadInput as objection:
        own = mark(host.address.name, origin)
        if not any(comment.body.startswith(own) for comment in api.comments(number)):
            api.add_comment(number, f"{own}\n\n**No work was started.** {inline(str(objection))}")
        origins.settle(origin, _DECLINED)
        return
    if earlier := _at_work_on(platform, tenant, number):
        if not earlier.label:
            origins.settle(origin, earlier.id)
            return
        platform.apply(earlier, Cancelled(actor=f"labelling issue {number} afresh"), act.actor)

    def make(name: str) -> Ticket:
        return draft(tenant, host, task, name).but(issue=number, label=tenant.label)

    submit_once(platform, tenant.name, origin, make, act.actor)


def take_by_hand(
    platform: Platform, tenant: Tenant, host: RemoteHost, number: int, actor: str, base: str
) -> Ticket:
    """Whoever runs the command vouches for the words, so no label is needed."""
    if earlier := _at_work_on(platform, tenant, number):
        return earlier
    try:
        issue = host.api.issue(number)
    except NotFound as error:
        raise BadInput(f"{host.address.url} has no issue {number}.") from error
    if issue.is_pull or not issue.is_open:
        what = "a pull request" if issue.is_pull else "closed"
        raise BadInput(f"{host.address.name}#{number} is {what}. --issue takes an open issue.")
    task = _task(issue.title, issue.body)
    act = host.api.labelling(number, tenant.label) if tenant.label else None
    ticket = submit(platform, tenant, host, task, actor, base=base, issue=number)
    if act:
        platform.store.origins(tenant.name).settle(_origin(number, act), ticket.id)
    return ticket


def _origin(number: int, act: Act) -> str:
    return f"label:{number}:{act.id}"


def _at_work_on(platform: Platform, tenant: Tenant, number: int) -> Ticket | None:
    return next((t for t in platform.store.tickets.open(tenant.name) if t.issue == number), None)


def _as_labelled(host: RemoteHost, number: int, act: Act) -> Task:
    again = "Someone with write access can read it, and put the label on afresh."
    if not host.api.can_write(act.actor):
        raise BadInput(f"The label was set by {act.actor}, who has no write access. {again}")
    wording = host.api.wording(number)
    for edit in (edit for edit in wording.edits if _may_be_later(wording, edit, act)):
        if not host.api.can_write(edit.actor):
            raise BadInput(f"{edit.actor} may have changed the text since it was labelled. {again}")
    return _task(wording.title, wording.body)


def _may_be_later(wording: Wording, edit: Act, labelling: Act) -> bool:
    return edit.at > labelling.at or (wording.only_edits and edit.at == labelling.at)


def _task(title: str, body: str) -> Task:
    return parse_task(f"{visible_text(title)}\n{visible_markdown(body)}", "The issue")
