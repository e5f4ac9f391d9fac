"""The one runner that starts every agent."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from harness.channel.server import Channel
from harness.checks.rules import instructions_at, require_a_whole_checkout
from harness.errors import Fault, Obstacle
from harness.gateway.model import ModelGateway
from harness.gateway.upstream import Upstream
from harness.library.equipment import scripts_in, skills_in
from harness.library.templates import compose
from harness.records.events import AttemptFailed, Event
from harness.records.lessons import ACCEPTED, Lesson, that_fit
from harness.records.tools import choose
from harness.runtimes.catalog import RUNTIMES
from harness.sockets import serving
from harness.steps.attempt import Attempt
from harness.steps.budget import Budget
from harness.steps.checkpoints import Checkpointer, restore_prerequisites
from harness.steps.conversation import Conversation, Prompt, tools_for
from harness.steps.prompts import About, with_the_usual
from harness.steps.session import Session
from harness.steps.step import AgentStep
from harness.store.client import StoreError
from harness.workspaces.clones import Clone, SetupFailure
from harness.workspaces.mirror import Identity
from harness.workspaces.protocol import (
    HARNESS_SOCKET,
    MODEL_SOCKET,
)

_OUTAGES = (Fault, StoreError)


def run_agent(attempt: Attempt, step: AgentStep) -> Event:
    """Carry out `step` in a new workspace. The event is what came of it."""
    if settled := step.shortcut(attempt):
        return settled
    if attempt.registry.agents[step.role].runtime == "none":
        raise Obstacle(f"The step {step.name} needs an agent, and {step.role}'s runtime is `none`.")
    # Before anything is spent.
    require_a_whole_checkout(attempt.mirror, attempt.tip)
    if step.writable:
        attempt.host.check_writable(attempt.ticket.branch)
    restore_prerequisites(attempt, step)
    base = attempt.tip if _is_merging(attempt, step) else attempt.base_of(attempt.head)
    with _checked_out(attempt, step, base) as clone:
        setup_failure = _set_up(attempt, step, clone)
        checkpointer = Checkpointer(attempt, step, clone, base)
        resumption = checkpointer.restore()
        prompt = _prompt(attempt, step, clone, setup_failure)
        session = Session(attempt, step, clone, checkpointer)
        with _connected(session) as gateway:
            conversation = Conversation(session, gateway)
            with _keeping_its_work(session, checkpointer):
                shortfall = conversation.run(prompt, resumption)
        return session.outcome or AttemptFailed(reason=shortfall)


@contextmanager
def _keeping_its_work(session: Session, checkpointer: Checkpointer) -> Iterator[None]:
    """However the agent's turn ends, its unfinished work is saved before the workspace goes."""
    try:
        with checkpointer.saving_periodically():
            yield
        session.attempt.watch()
    except Exception as error:
        session.save_unfinished_work("outage" if isinstance(error, _OUTAGES) else "stop")
        raise
    if session.is_finished:
        session.attempt.once_recorded = checkpointer.discard
    elif session.outcome:
        session.save_unfinished_work("question")
    else:
        session.save_unfinished_work("time" if session.is_out_of_time else "failure")


def _is_merging(attempt: Attempt, step: AgentStep) -> bool:
    return bool(step.writable and attempt.ticket.commits.merge_in)


def _checked_out(attempt: Attempt, step: AgentStep, base: str) -> AbstractContextManager[Clone]:
    ticket, head = attempt.ticket, attempt.head
    if not step.writable and head != base:
        # Whoever only reads gets the change as one commit, without its author's account of it.
        head = attempt.mirror.commit(attempt.mirror.tree_of(head), [base], "The change so far")
    return attempt.clones.open(head, ticket.branch, Identity.of(step.role), {ticket.base: base})


def _set_up(attempt: Attempt, step: AgentStep, clone: Clone) -> SetupFailure | None:
    """Get the workspace ready. A failure is returned if it is the agent's to mend."""
    ticket, merging = attempt.ticket, _is_merging(attempt, step)
    if merging:
        clone.start_merging(ticket.base)
    tree, trusted = "" if merging else attempt.head, not ticket.commits.head
    failure = clone.set_up(attempt.config, tree, trusted=trusted) if step.needs_setup else None
    if failure and trusted:
        raise failure.as_error()
    for path, content in step.files(attempt).items():
        clone.put(path, content)
    return failure


def _prompt(
    attempt: Attempt, step: AgentStep, clone: Clone, setup_failure: SetupFailure | None
) -> Prompt:
    library, lessons = attempt.library, _lessons(attempt, step.role)
    variables = {
        "ticket": attempt.ticket,
        "step": About.of(step),
        "config": attempt.config,
        "contract_path": attempt.contract_path,
        "instructions": instructions_at(attempt.mirror, attempt.tip),
        "skills": skills_in(library, attempt.agent_for(step.role, step.name).skills),
        "scripts": scripts_in(library),
        "lessons": lessons,
        "at_hand": choose(attempt.registry.tools, tools_for(attempt, step)),
        "egress": attempt.registry.workspace.egress,
        "minutes": attempt.registry.limits.step_minutes,
        "conflicts": clone.conflicts() if _is_merging(attempt, step) else [],
        "setup_failure": str(setup_failure or ""),
    }
    variables |= step.variables(attempt)
    text, sources = compose(library, with_the_usual(step.prompt), variables)
    return Prompt(text, sources, tuple(lesson.id for lesson in lessons if lesson.text in text))


def _lessons(attempt: Attempt, role: str) -> list[Lesson]:
    ticket, budget = attempt.ticket, attempt.registry.learning.lesson_characters
    accepted = [] if ticket.trial else attempt.store.tickets.ended_since(ticket.tenant, ACCEPTED, 0)
    return that_fit(accepted, role, budget)


@contextmanager
def _connected(session: Session) -> Iterator[ModelGateway | None]:
    """Listen on the attempt's sockets. There is a gateway if the worker has a credential."""
    attempt, folder = session.attempt, session.clone.workspace.sockets
    channel = Channel(session, attempt.platform.catalog.agent_steps)
    api, environ = RUNTIMES[session.agent.runtime].api, attempt.platform.settings.environ
    upstream = Upstream.find(api, environ, session.agent.upstream)
    with ExitStack() as stack:
        gateway = None
        if upstream:
            gateway = stack.enter_context(closing(ModelGateway(upstream, Budget(attempt))))
            stack.enter_context(serving(folder / MODEL_SOCKET, gateway.handle))
        stack.enter_context(session.clone.egress())
        stack.enter_context(serving(folder / HARNESS_SOCKET, channel.handle))
        yield gateway
