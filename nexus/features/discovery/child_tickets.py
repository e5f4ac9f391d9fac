"""File the tickets that merge a discovery's files, set up its repository and build its stories."""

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
from harness.tickets.story import StoryProgress
from harness.tickets.ticket import Ticket, TicketPurpose
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.delivery import CiPipelinePlan
from nexus.features.discovery.documents.stories import UserStory
from nexus.features.discovery.state import files, tickets
from nexus.features.discovery.state.artifact_specs import ArtifactSpec, get_spec, get_story_specs
from nexus.features.discovery.state.artifact_store import ArtifactStore
from nexus.features.discovery.state.records import ChildTicketsReserved
from nexus.features.discovery.state.tickets import ITERATION_ZERO, ChildWorkItem
from nexus.features.discovery.stories.environment import build_probe_argv
from nexus.features.discovery.stories.release import ReleaseState, make_deploy_step
from nexus.features.probes import to_check
from nexus.intake.children import draft_child, submit_child
from nexus.protocol.tasks import TaskText
from sentinel.steps import VERIFY

_DOCS_TEMPLATE = PromptTemplate(
    "discovery/papers.md", {"slots": list[ArtifactSpec], "discovery": Ticket}
)
_ZERO_TEMPLATE = PromptTemplate("discovery/zero.md", {"pipeline": CiPipelinePlan})
_STORY_TEMPLATE = PromptTemplate(
    "discovery/story.md",
    {spec.kind: spec.form for spec in get_story_specs("S1")}
    | {"building": StoryProgress, "before": StoryProgress},
)
TEMPLATES = (_DOCS_TEMPLATE, _ZERO_TEMPLATE, _STORY_TEMPLATE)


def _reserve_ids(attempt: Attempt, count: int, artifacts: Sequence[str]) -> tuple[str, ...]:
    """Take fresh ids on each attempt. What a dead attempt filed is found by its purpose."""
    names = tuple(attempt.store.tickets.next_id() for _ in range(count))
    attempt.record(ChildTicketsReserved(children=names, artifacts=tuple(artifacts)))
    return names


def _draft_child(
    attempt: Attempt, name: str, task: TaskText, purpose: TicketPurpose, flow: str = "change"
) -> Ticket:
    """Draft a stand-alone child, which waits for a person as long as any other ticket would."""
    ticket = draft_child(attempt, name, task, flow, attempt.ticket.base, "")
    cause = f"{purpose.name}, as of {purpose.version}"
    return ticket.replace(caused_by=cause, purpose=purpose, stands_alone=True)


def commit_files(attempt: Attempt, docs: ArtifactStore, names: Sequence[str], parent: str) -> str:
    texts = {get_spec(n).path: files.render(docs.get(n, Document)).encode() for n in names}
    approver = docs.project.artifacts[names[-1]].confirmed_by
    return attempt.commit_approved(texts, parent, f"Record {format_list(list(names))}", approver)


def hash_docs(docs: ArtifactStore, names: Sequence[str]) -> str:
    artifacts = docs.project.artifacts
    return digest(" ".join(f"{artifacts[name].content}:{artifacts[name].file}" for name in names))


def file_docs_change(attempt: Attempt, docs: ArtifactStore, names: Sequence[str]) -> str:
    """File an ordinary change, already built, which carries the approval given at the gate."""
    [name], title = _reserve_ids(attempt, 1, names), f"Record {format_list(list(names), 4)}"
    purpose = tickets.make_purpose(tickets.DOCS_CHANGE, hash_docs(docs, names))
    ticket = _draft_child(attempt, name, TaskText(title, ""), purpose)
    ticket = ticket.replace(state="review_ready", work=VERIFY.work)
    head = commit_files(attempt, docs, names, attempt.tip)
    variables = {"slots": list(map(get_spec, names)), "discovery": attempt.ticket}
    text = parse_contract(attempt.render(_DOCS_TEMPLATE, **variables).encode()).text
    context = TicketContext(attempt.engine, ticket, attempt.host)
    contract = context.put_blob(text)
    change = ChangeState(
        is_paperwork=True,
        contract=contract,
        approved_contract=contract,
        title=title,
        offered=(head,),
        standing_approver=docs.project.artifacts[names[-1]].confirmed_by,
    )
    ticket = ticket.replace(commits=context.store_commits(head))
    submit_child(attempt, ticket.with_flow_data(change))
    return name


def file_work(
    attempt: Attempt, docs: ArtifactStore, key: str, built: ChildWorkItem | None = None
) -> None:
    """File a story or iteration zero, and the release that follows its merge."""
    name, release = _reserve_ids(attempt, 2, tickets.list_source_artifacts(key))
    if key == ITERATION_ZERO:
        ticket = _draft_iteration_zero(attempt, docs, name)
    else:
        ticket = _draft_story(attempt, docs, name, key, built)
    change = ChangeState.of(ticket).replace(standing_approver=docs.project.approves_merges)
    ticket = ticket.replace(holds_up=(release,), guidance=attempt.ticket.guidance)
    ticket = ticket.with_flow_data(change)
    submit_child(attempt, ticket)
    file_release(attempt, docs, ticket, release)


def file_release(attempt: Attempt, docs: ArtifactStore, change: Ticket, name: str = "") -> None:
    name = name or _reserve_ids(attempt, 1, tickets.list_source_artifacts(change.purpose.name))[0]
    if story := ChangeState.of(change).story:
        title, release = f"Release {change.title}", ReleaseState(flag=story.flag)
    else:
        test = docs.get("pipeline", CiPipelinePlan).acceptance_test
        title, release = "Prove the pipeline", ReleaseState(acceptance_test=test)
    ticket = _draft_child(attempt, name, TaskText(title, ""), change.purpose, tickets.RELEASE_FLOW)
    ticket = ticket.replace(waits_for=(change.id,), work=make_deploy_step(ticket.tenant))
    submit_child(attempt, ticket.with_flow_data(release))


def send_event(attempt: Attempt, item: ChildWorkItem, event: Event) -> Ticket:
    with suppress(NotAllowedError):  # it has ended, or is landing
        return attempt.engine.apply(item.ticket, event, attempt.ticket.id, attempt.lease)
    return item.ticket


def withdraw(attempt: Attempt, item: ChildWorkItem) -> Ticket:
    actor = f"{attempt.ticket.id}, which no longer wants it as it was filed"
    return send_event(attempt, item, Cancelled(actor=actor, cause="withdrawal"))


def _split_criteria(
    docs: ArtifactStore, story: str, built: ChildWorkItem | None
) -> tuple[dict[str, str], ...]:
    """Return the criteria that are still to be built, and those that have been."""
    every = {each.id: str(each) for each in docs.get(story, UserStory).criteria}
    had = built.story.kept | built.story.criteria if built and built.story else {}
    kept = {name: text for name, text in every.items() if had.get(name) == text}
    return {name: text for name, text in every.items() if name not in kept}, kept


def is_built(docs: ArtifactStore, key: str, built: ChildWorkItem) -> bool:
    """Once a story has merged, only its criteria count."""
    if key == ITERATION_ZERO:
        return built.version == tickets.compute_version(docs.project, ITERATION_ZERO)
    return not _split_criteria(docs, key, built)[0]


def _draft_iteration_zero(attempt: Attempt, docs: ArtifactStore, name: str) -> Ticket:
    pipeline = docs.get("pipeline", CiPipelinePlan)
    config, body = pipeline.config, attempt.render(_ZERO_TEMPLATE, pipeline=pipeline)
    product = config.environment
    assert product is not None
    hard = [Check(name="ci", run=f"test -s {shlex.quote(pipeline.ci_file)}")]
    hard += (check for check in config.checks if check.name in pipeline.scanners)
    for check, run in ("smoke", product.smoke), ("scan", product.scan):
        hard.append(to_check(check, shlex.join(build_probe_argv(product, run)), product.tools))
    purpose = tickets.make_purpose(
        ITERATION_ZERO, tickets.compute_version(docs.project, ITERATION_ZERO)
    )
    ticket = _draft_child(attempt, name, TaskText("Set up iteration zero", body), purpose)
    ticket = ticket.replace(config=pipeline.openflows_toml)
    return ticket.with_flow_data(ChangeState(hard_checks=tuple(hard)))


def _draft_story(
    attempt: Attempt, docs: ArtifactStore, name: str, key: str, built: ChildWorkItem | None
) -> Ticket:
    story, version = docs.get(key, UserStory), tickets.compute_version(docs.project, key)
    # Unique to the ticket, since an earlier one's flag may be on. Another store may reuse its id.
    flag = slugify(f"{key} {slugify(story.title, 40)} {name.replace('-', '')} {version[:4]}", 80)
    criteria, kept = _split_criteria(docs, key, built)
    building = StoryProgress(id=key, version=version, criteria=criteria, kept=kept, flag=flag)
    documents = {spec.kind: docs.get(spec.name, Document) for spec in get_story_specs(key)}
    variables = {**documents, "building": building, "before": built and built.story}
    task = TaskText(f"{key}: {story.title}", attempt.render(_STORY_TEMPLATE, **variables))
    ticket = _draft_child(attempt, name, task, tickets.make_purpose(key, version))
    return ticket.with_flow_data(ChangeState(story=building))
