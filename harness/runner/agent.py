"""Run an agent step: set up a workspace, render the prompt, start the agent, save its work."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.sockets import serve_unix_socket
from harness.checks.base_rules import load_contributing, load_instructions
from harness.config.tools import select_tools
from harness.git.mirror import GitIdentity
from harness.hosts.workflow_files import require_current_fork
from harness.prompts.skills import list_scripts, list_skills
from harness.prompts.templates import render_template
from harness.runner.agent_prompt import AgentPrompt
from harness.runner.attempt import Attempt
from harness.runner.checkpointer import Checkpointer, restore_prerequisites
from harness.runner.command_server import HarnessCommandServer
from harness.runner.conversation import AgentConversation, list_step_tools
from harness.runner.model_access import serve_gateway
from harness.runner.prompt_variables import StepInfo, format_check_command, with_common_variables
from harness.runner.session import AgentSession
from harness.runner.step import AgentStep
from harness.sandbox.protocol import HARNESS_SOCKET
from harness.store.connection import StoreError
from harness.tickets.events import AttemptFailed, Event
from harness.workspaces.build_cache import BuildCache
from harness.workspaces.clones import SetupFailure, WorkspaceClone

_OUTAGES = (PlatformError, StoreError)
_RECENT_COMMITS = 5


def run_agent(attempt: Attempt, step: AgentStep) -> Event:
    """Run `step` in a new workspace, and return its outcome."""
    if settled := step.shortcut(attempt):
        return settled
    if attempt.registry.agents[step.role].runtime == "none":
        message = f"The step {step.name} needs an agent, and {step.role}'s runtime is `none`."
        raise NeedsOperatorError(message)
    # Fail early, before any money is spent.
    if step.writable:
        attempt.host.check_writable(attempt.ticket.branch)
    if attempt.ticket.flow == "change" and not attempt.ticket.commits.head:
        require_current_fork(attempt.host, attempt.ticket.base, attempt.tip)
    restore_prerequisites(attempt, step.checkpoint_name)
    base = attempt.tip if _is_merging(attempt, step) else attempt.merge_base(attempt.head)
    with _open_clone(attempt, step, base) as clone:
        setup_failure = _set_up(attempt, step, clone, base)
        checkpointer = Checkpointer(attempt, step, clone, base)
        resumption = checkpointer.restore()
        prompt = _render_prompt(attempt, step, clone, setup_failure)
        session = AgentSession(attempt, step, clone, checkpointer)
        with session.resources, _serve_sockets(session):
            conversation = AgentConversation(session, checkpointer)
            with _checkpointed(session, checkpointer):
                failure = conversation.run(prompt, resumption)
        if session.gateway and session.is_finished:
            checkpointer.carry_conversation(session.gateway.forwarder.most_tokens)
        return session.outcome or AttemptFailed(reason=failure)


@contextmanager
def _checkpointed(session: AgentSession, checkpointer: Checkpointer) -> Iterator[None]:
    """However the agent's turn ends, its unfinished work is saved before the workspace goes."""
    try:
        with checkpointer.save_periodically():
            yield
        session.attempt.raise_if_aborted()
    except Exception as error:
        session.save_unfinished_work("outage" if isinstance(error, _OUTAGES) else "stop")
        raise
    if session.is_finished:
        session.attempt.on_recorded = checkpointer.discard
    elif session.outcome:
        session.save_unfinished_work("question")
    else:
        session.save_unfinished_work("time" if session.is_out_of_time else "failure")


def _is_merging(attempt: Attempt, step: AgentStep) -> bool:
    return bool(step.writable and attempt.ticket.commits.merge_in)


def _open_clone(
    attempt: Attempt, step: AgentStep, base: str
) -> AbstractContextManager[WorkspaceClone]:
    ticket, head = attempt.ticket, attempt.head
    if not step.writable and head != base:
        # A read-only step gets the change as one commit, without its author's messages.
        head = attempt.mirror.commit(attempt.mirror.get_tree(head), [base], "The change so far")
    identity = GitIdentity.for_role(step.role)
    return attempt.clones.open(head, ticket.branch, identity, {ticket.base: base})


def _set_up(
    attempt: Attempt, step: AgentStep, clone: WorkspaceClone, base: str
) -> SetupFailure | None:
    """Prepare the workspace. Return a set-up failure that the agent must fix; raise others."""
    ticket, merging = attempt.ticket, _is_merging(attempt, step)
    if merging:
        clone.start_merge(attempt.head, ticket.base, base)
    tree, trusted = "" if merging else attempt.head, not ticket.commits.head
    failure = clone.set_up(attempt.config, tree, trusted=trusted) if step.needs_setup else None
    if failure and trusted:
        raise failure.to_error()
    if step.needs_setup and attempt.config.setup:
        clone.ignore_untracked_files()
    if step.needs_setup and tree and not failure:
        BuildCache(attempt.clones, clone, attempt.config, tree, base).restore()
    for path, content in step.files(attempt).items():
        clone.write_file(path, content)
    for path, blob in ticket.discussion.pictures.items():
        clone.write_file(path, attempt.get_blob(blob))
    return failure


def _render_prompt(
    attempt: Attempt, step: AgentStep, clone: WorkspaceClone, setup_failure: SetupFailure | None
) -> AgentPrompt:
    library = attempt.library
    variables: dict[str, Any] = {
        "ticket": attempt.ticket,
        "discussion": attempt.discussion,
        "step": StepInfo.of(step),
        "config": attempt.config,
        "contract_path": attempt.contract_path,
        "check_commands": {c.name: format_check_command(c) for c in attempt.config.checks},
        "instructions": load_instructions(attempt.mirror, attempt.tip),
        "contributing": load_contributing(attempt.mirror, attempt.tip),
        "recent_commits": attempt.mirror.list_subjects(attempt.tip, _RECENT_COMMITS),
        "has_saved_scripts": bool(attempt.list_saved_scripts()),
        "skills": list_skills(library, attempt.agent_for(step.role, step.name).skills),
        "scripts": list_scripts(library),
        "lessons": [],
        "at_hand": select_tools(attempt.registry.tools, list_step_tools(attempt, step)),
        "egress": attempt.registry.workspace.egress,
        "minutes": attempt.registry.limits.step_minutes,
        "conflicts": clone.list_conflicts() if _is_merging(attempt, step) else [],
        "setup_failure": str(setup_failure or ""),
    }
    for extension in attempt.extensions:
        variables |= extension.extend_prompt(attempt, variables)
    variables |= step.variables(attempt)
    rendered = render_template(library, with_common_variables(step.prompt), variables)
    lessons = tuple(lesson.id for lesson in variables["lessons"] if lesson.text in rendered.text)
    return AgentPrompt(*rendered, lessons)


@contextmanager
def _serve_sockets(session: AgentSession) -> Iterator[None]:
    attempt, folder = session.attempt, session.clone.workspace.sockets
    server = HarnessCommandServer(session, attempt.engine.catalog.agent_steps)
    with (
        serve_gateway(session) as gateway,
        session.clone.serve_egress(),
        serve_unix_socket(folder / HARNESS_SOCKET, server.handle),
    ):
        session.gateway = gateway
        yield
