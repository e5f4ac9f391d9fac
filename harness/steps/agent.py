"""The one runner that starts every agent."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from harness.channel.server import Channel
from harness.checks.rules import instructions_at, require_a_whole_checkout
from harness.errors import BadInput, Fault, Obstacle, Refusal
from harness.gateway.model import ModelGateway
from harness.gateway.upstream import Upstream, no_credential
from harness.library.equipment import files_of, scripts_in, skills_in
from harness.library.templates import compose
from harness.records.events import AttemptFailed, Blocked, Event, Prompted
from harness.records.lessons import ACCEPTED, Lesson, that_fit
from harness.records.tools import choose
from harness.runtimes.catalog import RUNTIMES
from harness.runtimes.protocol import GATEWAY_ENVIRONMENT
from harness.sockets import serving
from harness.steps.attempt import Attempt
from harness.steps.budget import Budget
from harness.steps.narration import Narration
from harness.steps.prompts import REMINDER, About, with_the_usual
from harness.steps.session import OutOfTime, Session
from harness.steps.step import AgentStep
from harness.text import one_line
from harness.workspaces.clones import Clone
from harness.workspaces.mirror import Identity
from harness.workspaces.protocol import (
    EGRESS_SOCKET,
    HARNESS_SOCKET,
    KILLED,
    MAYBE_MEMORY,
    MODEL_SOCKET,
    Command,
)
from harness.workspaces.services import NOT_READY, with_services

_NOT_FOUND = 127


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
    with _checked_out(attempt, step) as clone:
        prompt, trace = _prepare(attempt, step, clone)
        session = Session(attempt, step, clone)
        try:
            with _connected(session) as gateway:
                shortfall = _converse(session, prompt, trace, gateway)
        finally:
            if session.outcome is None or isinstance(session.outcome, Blocked):
                _salvage(session)
        attempt.watch()
        return session.outcome or AttemptFailed(reason=shortfall)


@contextmanager
def _checked_out(attempt: Attempt, step: AgentStep) -> Iterator[Clone]:
    ticket, head = attempt.ticket, attempt.head
    base = attempt.base_of(head)
    if not step.writable and head != base:
        # Whoever only reads gets the change as one commit, without its author's account of it.
        head = attempt.mirror.commit(attempt.mirror.tree_of(head), [base], "The change so far")
    known_base = attempt.tip if step.writable and ticket.commits.merge_in else base
    identity = Identity.of(step.role)
    with attempt.clones.open(head, ticket.branch, identity, {ticket.base: known_base}) as clone:
        yield clone


def _prepare(attempt: Attempt, step: AgentStep, clone: Clone) -> tuple[str, Prompted]:
    """Get the workspace ready. Returns the prompt, and what it was made from."""
    ticket = attempt.ticket
    merging = step.writable and ticket.commits.merge_in
    conflicts = clone.start_merging(ticket.base) if merging else []
    tree, trusted = "" if merging else attempt.head, not ticket.commits.head
    failure = clone.set_up(attempt.config, tree, trusted=trusted) if step.needs_setup else None
    if failure and trusted:
        raise failure.as_error()
    for path, content in step.files(attempt).items():
        clone.put(path, content)
    library, lessons = attempt.library, _lessons(attempt, step.role)
    variables = {
        "ticket": ticket,
        "step": About.of(step),
        "config": attempt.config,
        "contract_path": attempt.contract_path,
        "instructions": instructions_at(attempt.mirror, attempt.tip),
        "skills": skills_in(library, attempt.agent_for(step.role, step.name).skills),
        "scripts": scripts_in(library),
        "lessons": lessons,
        "at_hand": choose(attempt.registry.tools, _tools(attempt, step)),
        "egress": attempt.registry.workspace.egress,
        "minutes": attempt.registry.limits.step_minutes,
        "conflicts": conflicts,
        "setup_failure": str(failure or ""),
    }
    variables |= step.variables(attempt)
    text, sources = compose(library, with_the_usual(step.prompt), variables)
    told = tuple(lesson.id for lesson in lessons if lesson.text in text)
    return text, Prompted(
        step=step.name, prompt="", library=library.commit, sources=sources, lessons=told
    )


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


def _converse(session: Session, prompt: str, trace: Prompted, gateway: ModelGateway | None) -> str:
    """Run the agent, with one reminder if it stops short. Returns what it failed to do, if so."""
    attempt, step = session.attempt, session.step
    runtime = RUNTIMES[session.agent.runtime]
    if runtime.needs_a_model:
        if gateway is None:
            raise Obstacle(no_credential(runtime.api, session.agent.upstream))
        Budget(attempt).require_room()
    attempt.store.ledger.note_the_model(attempt.ticket, attempt.work, session.agent.model)
    again, sources = compose(attempt.library, REMINDER, {"step": About.of(step)})
    reminded = trace.but(sources=sources, lessons=())
    if not runtime.remembers:
        again, reminded = f"{prompt}\n{again}", trace.but(sources=trace.sources + sources)
    narration = Narration(runtime.narrate, attempt.log.write)
    for text, made_from in (prompt, trace), (again, reminded):
        attempt.record(made_from.but(prompt=attempt.keep(text)))
        try:
            status = _start(session, text, narration, again=text is again, model=bool(gateway))
        except OutOfTime:
            minutes = attempt.registry.limits.step_minutes
            return f"The agent did not finish {step.name} in {minutes:g} minutes."
        if session.outcome:
            return ""
        if gateway and gateway.trouble:
            raise gateway.trouble
        if status == _NOT_FOUND and narration.last_words.startswith("Cannot start"):
            raise Obstacle(f"{narration.last_words}. Is it under one of `workspace.mounts`?")
        if status == NOT_READY and attempt.config.services:
            raise Obstacle(f"A service did not get ready. Its last output: {narration.last_words}")
        if narration.last_words.startswith("bwrap:"):
            raise Fault(f"The sandbox did not start: {narration.last_words}")
        if status != 0:
            break
    if session.complaints:
        return f"The result of {step.name} is not valid. {one_line(session.complaints[-1], 1000)}"
    said = f" Its last output: {narration.last_words}" if narration.last_words else ""
    if status == KILLED:
        said += f" {MAYBE_MEMORY}"
    return f"The agent exited with status {status} without finishing {step.name}.{said}"


def _start(
    session: Session, prompt: str, narration: Narration, *, again: bool, model: bool
) -> int | None:
    attempt, role = session.attempt, session.step.role
    agent, hooks = session.agent, session.step.hooks
    launch = RUNTIMES[agent.runtime].launch(agent, [hook.installed for hook in hooks], again=again)
    about = {
        "OPENFLOWS_TENANT": attempt.ticket.tenant,
        "OPENFLOWS_TICKET": attempt.ticket.id,
        "OPENFLOWS_ROLE": role,
    }
    command = Command(
        with_services(attempt.config.services if session.step.needs_setup else (), launch.argv),
        env={**attempt.config.env, **about, **(GATEWAY_ENVIRONMENT if model else {}), **launch.env},
        stdin=prompt.encode(errors="replace"),
        stdout=narration,
        watch=session.watch,
        sockets=[HARNESS_SOCKET, EGRESS_SOCKET, *[MODEL_SOCKET] * model],
        tools=launch.tools,
        files={
            **launch.files,
            **{hook.installed.path: hook.script.read_bytes() for hook in hooks},
            **files_of(attempt.library, skills_in(attempt.library, agent.skills)),
        },
        read_only=agent.plan_mode,
        uses=_tools(attempt, session.step),
    )
    session.heartbeat.reset()
    attempt.heartbeat = session.heartbeat
    try:
        return session.clone.run(command)
    finally:
        attempt.heartbeat = None
        narration.flush()
        with session.exclusive():  # a command that the agent did not wait for ends first
            session.heartbeat.stop()


def _tools(attempt: Attempt, step: AgentStep) -> list[str]:
    """Whoever may run the checks needs what they need."""
    named = {*attempt.ticket.tools, *(t for check in attempt.config.checks for t in check.tools)}
    return sorted(named) if step.needs_setup else []


def _salvage(session: Session) -> None:
    """Whatever was committed is where the next attempt starts."""
    outcome = session.outcome
    with suppress(BadInput, Refusal):
        # Not HEAD: the agent may have died in the middle of a bisect or a rebase.
        session.save_commits(f"refs/heads/{session.attempt.ticket.branch}")
    session.outcome = outcome
