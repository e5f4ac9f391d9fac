"""File the tickets that land a discovery's files, set up its repository and build its stories."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from harness.base.errors import NotAllowedError
from harness.base.record import digest
from harness.base.text import format_list, slugify
from harness.config.repo_config import Check
from harness.contracts.contract import parse_contract
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState
from harness.tickets.events import Cancelled, Event
from harness.tickets.story import StoryProgress as Building
from harness.tickets.ticket import Ticket, TicketPurpose
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.delivery import PipelinePlan
from nexus.features.discovery.documents.stories import UserStory
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import ArtifactSpec, get_spec, get_story_specs
from nexus.features.discovery.state.artifact_store import ArtifactStore
from nexus.features.discovery.state.records import ChildrenReserved
from nexus.features.discovery.state.tickets import (
    DOCS_CHANGE,
    ITERATION_ZERO,
    RELEASE_FLOW,
    ChildWorkItem,
    compute_version,
    list_source_artifacts,
    make_purpose,
)
from nexus.features.discovery.stories.environment import build_probe_argv
from nexus.features.discovery.stories.release import ReleaseState, make_deploy_step
from nexus.features.probes import to_check
from nexus.intake.children import draft_child, submit_child
from nexus.intake.submission import TaskText
from sentinel.steps import VERIFY

_DOCS_TEMPLATE = PromptTemplate(
    "discovery/papers.md", {"slots": list[ArtifactSpec], "discovery": Ticket}
)
_ZERO_TEMPLATE = PromptTemplate("discovery/zero.md", {"pipeline": PipelinePlan})
_STORY_TEMPLATE = PromptTemplate(
    "discovery/story.md",
    {slot.kind: slot.form for slot in get_story_specs("S1")}
    | {"building": Building, "before": Building},
)
TEMPLATES = (_DOCS_TEMPLATE, _ZERO_TEMPLATE, _STORY_TEMPLATE)


def _reserve_ids(attempt: Attempt, many: int, artifacts: Sequence[str]) -> tuple[str, ...]:
    """A number that a dead attempt took is skipped. What it did file is found by its purpose."""
    names = tuple(attempt.store.tickets.next_id() for _ in range(many))
    attempt.record(ChildrenReserved(children=names, artifacts=tuple(artifacts)))
    return names


def _draft_child(
    attempt: Attempt, name: str, task: TaskText, purpose: TicketPurpose, flow: str = "change"
) -> Ticket:
    """It stands alone, so that it waits for a person for as long as any other ticket would."""
    ticket = draft_child(attempt, name, task, flow, attempt.ticket.base, "")
    cause = f"{purpose.name}, as of {purpose.version}"
    return ticket.replace(caused_by=cause, purpose=purpose, stands_alone=True)


def commit_artifacts(
    attempt: Attempt, shelf: ArtifactStore, names: Sequence[str], parent: str
) -> str:
    texts = {get_spec(n).path: files.render(shelf.get(n, Document)).encode() for n in names}
    approver = shelf.project.artifacts[names[-1]].confirmed_by
    return attempt.commit_approved(texts, parent, f"Record {format_list(list(names))}", approver)


def hash_docs(shelf: ArtifactStore, names: Sequence[str]) -> str:
    artifacts = shelf.project.artifacts
    return digest(" ".join(f"{artifacts[name].content}:{artifacts[name].file}" for name in names))


def file_docs_change(attempt: Attempt, shelf: ArtifactStore, names: Sequence[str]) -> str:
    """An ordinary change, already built, whose approval is the one that was given at the gate."""
    [name], title = _reserve_ids(attempt, 1, names), f"Record {format_list(list(names), 4)}"
    why = make_purpose(DOCS_CHANGE, hash_docs(shelf, names))
    ticket = _draft_child(attempt, name, TaskText(title, ""), why).replace(
        state="review_ready", work=VERIFY.work
    )
    head = commit_artifacts(attempt, shelf, names, attempt.tip)
    about = {"slots": list(map(get_spec, names)), "discovery": attempt.ticket}
    text = parse_contract(attempt.render(_DOCS_TEMPLATE, **about).encode()).text
    its_own = TicketContext(attempt.engine, ticket, attempt.host)
    contract = its_own.put_blob(text)
    change = ChangeState(
        is_paperwork=True,
        contract=contract,
        approved_contract=contract,
        title=title,
        offered=(head,),
        standing_approver=shelf.project.artifacts[names[-1]].confirmed_by,
    )
    submit_child(
        attempt, ticket.replace(commits=its_own.store_commits(head)).with_flow_data(change)
    )
    return name


def file_work(
    attempt: Attempt, shelf: ArtifactStore, what: str, built: ChildWorkItem | None = None
) -> None:
    """A story or iteration zero, and the release that follows its merge."""
    name, release = _reserve_ids(attempt, 2, list_source_artifacts(what))
    ticket = (
        _draft_iteration_zero(attempt, shelf, name)
        if what == ITERATION_ZERO
        else _draft_story(attempt, shelf, name, what, built)
    )
    change = ChangeState.of(ticket).replace(standing_approver=shelf.project.approves_merges)
    ticket = ticket.replace(holds_up=(release,), guidance=attempt.ticket.guidance).with_flow_data(
        change
    )
    submit_child(attempt, ticket)
    file_release(attempt, shelf, what, ticket, release)


def file_release(
    attempt: Attempt, shelf: ArtifactStore, what: str, of: Ticket, name: str = ""
) -> None:
    name = name or _reserve_ids(attempt, 1, list_source_artifacts(what))[0]
    if story := ChangeState.of(of).story:
        title, release = f"Release {of.title}", ReleaseState(flag=story.flag)
    else:
        pipeline = shelf.get("pipeline", PipelinePlan)
        title, release = (
            "Prove the pipeline",
            ReleaseState(acceptance_test=pipeline.acceptance_test),
        )
    ticket = _draft_child(attempt, name, TaskText(title, ""), of.purpose, RELEASE_FLOW)
    submit_child(
        attempt,
        ticket.replace(waits_for=(of.id,), work=make_deploy_step(ticket.tenant)).with_flow_data(
            release
        ),
    )


def send_event(attempt: Attempt, order: ChildWorkItem, event: Event) -> Ticket:
    with suppress(NotAllowedError):  # it has ended, or is landing
        return attempt.engine.apply(order.ticket, event, attempt.ticket.id, attempt.lease)
    return order.ticket


def withdraw(attempt: Attempt, order: ChildWorkItem) -> Ticket:
    actor = f"{attempt.ticket.id}, which no longer wants it as it was filed"
    return send_event(attempt, order, Cancelled(actor=actor, cause="withdrawal"))


def _split_criteria(
    shelf: ArtifactStore, story: str, built: ChildWorkItem | None
) -> tuple[dict[str, str], ...]:
    """Those that are still to be built, and those that have been."""
    every = {each.id: str(each) for each in shelf.get(story, UserStory).criteria}
    had = built.story.kept | built.story.criteria if built and built.story else {}
    kept = {name: text for name, text in every.items() if had.get(name) == text}
    return {name: text for name, text in every.items() if name not in kept}, kept


def is_built(shelf: ArtifactStore, what: str, built: ChildWorkItem) -> bool:
    """Once a story has merged, only its criteria count."""
    if what == ITERATION_ZERO:
        return built.version == compute_version(shelf.project, ITERATION_ZERO)
    return not _split_criteria(shelf, what, built)[0]


def _draft_iteration_zero(attempt: Attempt, shelf: ArtifactStore, name: str) -> Ticket:
    pipeline = shelf.get("pipeline", PipelinePlan)
    config, body = pipeline.config, attempt.render(_ZERO_TEMPLATE, pipeline=pipeline)
    assert config.environment is not None
    ways = config.environment
    hard = [Check(name="ci", run=f"test -s {shlex.quote(pipeline.ci_file)}")]
    hard += (check for check in config.checks if check.name in pipeline.scanners)
    for check, run in ("smoke", ways.smoke), ("scan", ways.scan):
        hard.append(to_check(check, shlex.join(build_probe_argv(ways, run)), ways.tools))
    why = make_purpose(ITERATION_ZERO, compute_version(shelf.project, ITERATION_ZERO))
    ticket = _draft_child(attempt, name, TaskText("Set up iteration zero", body), why)
    return ticket.replace(config=pipeline.openflows_toml).with_flow_data(
        ChangeState(hard_checks=tuple(hard))
    )


def _draft_story(
    attempt: Attempt, shelf: ArtifactStore, name: str, what: str, built: ChildWorkItem | None
) -> Ticket:
    story, version = shelf.get(what, UserStory), compute_version(shelf.project, what)
    # No two tickets share one, since the earlier's may be on. Other stores number theirs alike.
    flag = slugify(f"{what} {slugify(story.title, 40)} {name.replace('-', '')} {version[:4]}", 80)
    criteria, kept = _split_criteria(shelf, what, built)
    building = Building(id=what, version=version, criteria=criteria, kept=kept, flag=flag)
    papers = {slot.kind: shelf.get(slot.name, Document) for slot in get_story_specs(what)}
    about = {**papers, "building": building, "before": built and built.story}
    task = TaskText(f"{what}: {story.title}", attempt.render(_STORY_TEMPLATE, **about))
    return _draft_child(attempt, name, task, make_purpose(what, version)).with_flow_data(
        ChangeState(story=building)
    )
