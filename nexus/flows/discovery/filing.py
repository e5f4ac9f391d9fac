"""File the tickets that land a discovery's files, set up its repository and build its stories."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from harness.errors import Refusal
from harness.library.templates import Template
from harness.records.base import digest
from harness.records.change import Change
from harness.records.config import Check
from harness.records.contract import parse_contract
from harness.records.events import Cancelled, Event
from harness.records.story import Story as Building
from harness.records.ticket import Purpose, Ticket
from harness.steps.attempt import Attempt
from harness.steps.dossier import Dossier
from harness.text import listing, slug
from nexus.engine.intake import Task
from nexus.flows.children import child, submit
from nexus.flows.discovery import files
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.delivery import Pipeline
from nexus.flows.discovery.documents.stories import Story
from nexus.flows.discovery.facts import Ordering
from nexus.flows.discovery.kinds import Slot, of_a_story, slot_of
from nexus.flows.discovery.orders import (
    PAPERS,
    RELEASE_FLOW,
    ZERO,
    Order,
    made_from,
    order_for,
    version_of,
)
from nexus.flows.discovery.shelf import Shelf
from nexus.flows.product import LOOK_SECONDS
from nexus.flows.story.release import Release, deploying
from nexus.flows.story.running import against_the_product
from sentinel.steps import VERIFY

_PAPERS = Template("discovery/papers.md", {"slots": list[Slot], "discovery": Ticket})
_ZERO = Template("discovery/zero.md", {"pipeline": Pipeline})
_STORY = Template(
    "discovery/story.md",
    {slot.kind: slot.form for slot in of_a_story("S1")}
    | {"building": Building, "before": Building},
)
TEMPLATES = (_PAPERS, _ZERO, _STORY)


def _numbers(attempt: Attempt, many: int, artifacts: Sequence[str]) -> tuple[str, ...]:
    """A number that a dead attempt took is skipped. What it did file is found by its purpose."""
    names = tuple(attempt.store.tickets.next_id() for _ in range(many))
    attempt.record(Ordering(children=names, artifacts=tuple(artifacts)))
    return names


def _child(
    attempt: Attempt, name: str, task: Task, purpose: Purpose, flow: str = "change"
) -> Ticket:
    """It stands alone, so that it waits for a person for as long as any other ticket would."""
    ticket = child(attempt, name, task, flow, attempt.ticket.base, "")
    cause = f"{purpose.name}, as of {purpose.version}"
    return ticket.but(caused_by=cause, purpose=purpose, stands_alone=True)


def commit_of(attempt: Attempt, shelf: Shelf, names: Sequence[str], parent: str) -> str:
    texts = {slot_of(n).path: files.as_text(shelf.get(n, Document)).encode() for n in names}
    approver = shelf.project.artifacts[names[-1]].confirmed_by
    return attempt.commit_approved(texts, parent, f"Record {listing(list(names))}", approver)


def papers_version(shelf: Shelf, names: Sequence[str]) -> str:
    artifacts = shelf.project.artifacts
    return digest(" ".join(f"{artifacts[name].content}:{artifacts[name].file}" for name in names))


def file_papers(attempt: Attempt, shelf: Shelf, names: Sequence[str]) -> str:
    """An ordinary change, already built, whose approval is the one that was given at the gate."""
    [name], title = _numbers(attempt, 1, names), f"Record {listing(list(names), 4)}"
    why = order_for(PAPERS, papers_version(shelf, names))
    ticket = _child(attempt, name, Task(title, ""), why).but(state="review_ready", work=VERIFY.work)
    head = commit_of(attempt, shelf, names, attempt.tip)
    about = {"slots": list(map(slot_of, names)), "discovery": attempt.ticket}
    text = parse_contract(attempt.render(_PAPERS, **about).encode()).text
    its_own = Dossier(attempt.platform, ticket, attempt.host)
    contract = its_own.keep(text)
    change = Change(
        is_paperwork=True,
        contract=contract,
        approved_contract=contract,
        title=title,
        offered=(head,),
        standing_approver=shelf.project.artifacts[names[-1]].confirmed_by,
    )
    submit(attempt, ticket.but(commits=its_own.commits_up_to(head)).knowing(change))
    return name


def file_work(attempt: Attempt, shelf: Shelf, what: str, built: Order | None = None) -> None:
    """A story or iteration zero, and the release that follows its merge."""
    name, release = _numbers(attempt, 2, made_from(what))
    ticket = (
        _zero(attempt, shelf, name) if what == ZERO else _story(attempt, shelf, name, what, built)
    )
    change = Change.of(ticket).but(standing_approver=shelf.project.approves_merges)
    ticket = ticket.but(holds_up=(release,), guidance=attempt.ticket.guidance).knowing(change)
    submit(attempt, ticket)
    file_release(attempt, shelf, what, ticket, release)


def file_release(attempt: Attempt, shelf: Shelf, what: str, of: Ticket, name: str = "") -> None:
    name = name or _numbers(attempt, 1, made_from(what))[0]
    if story := Change.of(of).story:
        title, release = f"Release {of.title}", Release(flag=story.flag)
    else:
        pipeline = shelf.get("pipeline", Pipeline)
        title, release = "Prove the pipeline", Release(acceptance_test=pipeline.acceptance_test)
    ticket = _child(attempt, name, Task(title, ""), of.purpose, RELEASE_FLOW)
    submit(attempt, ticket.but(waits_for=(of.id,), work=deploying(ticket.tenant)).knowing(release))


def tell(attempt: Attempt, order: Order, event: Event) -> Ticket:
    with suppress(Refusal):  # it has ended, or is landing
        return attempt.platform.apply(order.ticket, event, attempt.ticket.id, attempt.lease)
    return order.ticket


def withdraw(attempt: Attempt, order: Order) -> Ticket:
    actor = f"{attempt.ticket.id}, which no longer wants it as it was filed"
    return tell(attempt, order, Cancelled(actor=actor, cause="withdrawal"))


def _criteria(shelf: Shelf, story: str, built: Order | None) -> tuple[dict[str, str], ...]:
    """Those that are still to be built, and those that have been."""
    every = {each.id: str(each) for each in shelf.get(story, Story).criteria}
    had = built.story.kept | built.story.criteria if built and built.story else {}
    kept = {name: text for name, text in every.items() if had.get(name) == text}
    return {name: text for name, text in every.items() if name not in kept}, kept


def is_built(shelf: Shelf, what: str, built: Order) -> bool:
    """Once a story has merged, only its criteria count."""
    if what == ZERO:
        return built.version == version_of(shelf.project, ZERO)
    return not _criteria(shelf, what, built)[0]


def _zero(attempt: Attempt, shelf: Shelf, name: str) -> Ticket:
    pipeline = shelf.get("pipeline", Pipeline)
    config, body = pipeline.config, attempt.render(_ZERO, pipeline=pipeline)
    assert config.environment is not None
    ways = config.environment
    hard = [
        Check(name="ci", run=f"test -s {shlex.quote(pipeline.ci_file)}"),
        *(check for check in config.checks if check.name in pipeline.scanners),
        *(
            Check(
                name=check,
                run=shlex.join(against_the_product(ways, run)),
                report="none",
                tools=ways.tools,
                timeout_seconds=LOOK_SECONDS,
            )
            for check, run in (("smoke", ways.smoke), ("scan", ways.scan))
        ),
    ]
    why = order_for(ZERO, version_of(shelf.project, ZERO))
    ticket = _child(attempt, name, Task("Set up iteration zero", body), why)
    return ticket.but(config=pipeline.openflows_toml).knowing(Change(hard_checks=tuple(hard)))


def _story(attempt: Attempt, shelf: Shelf, name: str, what: str, built: Order | None) -> Ticket:
    story, version = shelf.get(what, Story), version_of(shelf.project, what)
    # No two tickets share one, since the earlier's may be on. Other stores number theirs alike.
    flag = slug(f"{what} {slug(story.title, 40)} {name.replace('-', '')} {version[:4]}", 80)
    criteria, kept = _criteria(shelf, what, built)
    building = Building(id=what, version=version, criteria=criteria, kept=kept, flag=flag)
    papers = {slot.kind: shelf.get(slot.name, Document) for slot in of_a_story(what)}
    about = {**papers, "building": building, "before": built and built.story}
    task = Task(f"{what}: {story.title}", attempt.render(_STORY, **about))
    return _child(attempt, name, task, order_for(what, version)).knowing(Change(story=building))
