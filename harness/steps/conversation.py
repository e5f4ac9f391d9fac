"""Start an agent's CLI with its prompt, remind it once, and say what it failed to do."""

from typing import NamedTuple

from harness.disk import DiskLimitExceeded
from harness.errors import Fault, Obstacle
from harness.gateway.model import ModelGateway
from harness.gateway.upstream import no_credential
from harness.library.equipment import files_of, skills_in
from harness.library.templates import Template, compose
from harness.records.events import Prompted
from harness.runtimes.catalog import RUNTIMES
from harness.runtimes.protocol import GATEWAY_ENVIRONMENT
from harness.steps.attempt import Attempt
from harness.steps.budget import Budget
from harness.steps.narration import Narration
from harness.steps.prompts import REMINDER, RESUMED, About, Resumption
from harness.steps.session import OutOfTime, Session
from harness.steps.step import AgentStep
from harness.text import one_line
from harness.workspaces.protocol import (
    EGRESS_SOCKET,
    HARNESS_SOCKET,
    KILLED,
    MAYBE_MEMORY,
    MODEL_SOCKET,
    Capture,
    Command,
)
from harness.workspaces.services import NOT_READY, with_services

_NOT_FOUND = 127


class Prompt(NamedTuple):
    text: str
    sources: tuple[str, ...]  # the library's files that went into it
    lessons: tuple[str, ...] = ()

    def followed_by(self, other: "Prompt") -> "Prompt":
        return Prompt(f"{self.text}\n{other.text}", self.sources + other.sources, self.lessons)


class Conversation:
    def __init__(self, session: Session, gateway: ModelGateway | None) -> None:
        """Raises if the agent needs a model and may not have one."""
        self._session, self._attempt, self._gateway = session, session.attempt, gateway
        self._runtime = runtime = RUNTIMES[session.agent.runtime]
        self._narration = Narration(runtime.narrate, session.attempt.log.write)
        if runtime.needs_a_model:
            if gateway is None:
                raise Obstacle(no_credential(runtime.api, session.agent.upstream))
            Budget(session.attempt).require_room()

    def run(self, prompt: Prompt, earlier: Resumption | None) -> str:
        """Returns what the agent failed to do, if the session has no outcome."""
        session, attempt = self._session, self._attempt
        attempt.store.ledger.note_the_model(attempt.ticket, attempt.work, session.agent.model)
        try:
            status, prompt = self._begin(prompt, earlier)
            if status == 0 and not session.outcome:
                reminder = self._compose(REMINDER)
                remembers = bool(self._runtime.conversation)
                status = self._say(
                    reminder if remembers else prompt.followed_by(reminder), remembers
                )
        except OutOfTime:
            minutes = attempt.registry.limits.step_minutes
            return f"The agent did not finish {session.step.name} in {minutes:g} minutes."
        except DiskLimitExceeded as error:
            session.outcome = None
            return str(error)
        return self._shortfall(status)

    def _begin(self, prompt: Prompt, earlier: Resumption | None) -> tuple[int | None, Prompt]:
        """The exit status, and all that the agent was told."""
        if earlier and earlier.has_conversation:
            told = prompt.followed_by(self._compose(RESUMED, earlier=earlier))
            status = self._say(told, again=True)
            if status in (0, KILLED) or self._session.outcome or self._has_reached_the_model():
                return status, told
            self._attempt.log.write(
                "The conversation cannot be taken up again, so a new one begins."
            )
            self._session.clone.shell('rm -rf "$1"', self._runtime.conversation, stdout=Capture())
            earlier = earlier._replace(has_conversation=False)
        if earlier:
            prompt = prompt.followed_by(self._compose(RESUMED, earlier=earlier))
        return self._say(prompt, again=False), prompt

    def _has_reached_the_model(self) -> bool:
        return self._gateway is not None and self._gateway.has_answered

    def _compose(self, template: Template, **variables: object) -> Prompt:
        variables["step"] = About.of(self._session.step)
        return Prompt(*compose(self._attempt.library, template, variables))

    def _say(self, prompt: Prompt, again: bool) -> int | None:
        """Run the CLI until it exits. Raises if it stopped short through no fault of its own."""
        session, attempt = self._session, self._attempt
        attempt.record(
            Prompted(
                step=session.step.name,
                prompt=attempt.keep(prompt.text),
                library=attempt.library.commit,
                sources=prompt.sources,
                lessons=prompt.lessons,
            )
        )
        session.heartbeat.reset()
        attempt.heartbeat = session.heartbeat
        try:
            status = session.clone.run(self._command(prompt.text, again))
        finally:
            attempt.heartbeat = None
            self._narration.flush()
            with session.exclusive():  # a command that the agent did not wait for ends first
                session.heartbeat.stop()
        if not session.outcome:
            self._raise_platform_errors(status)
        return status

    def _command(self, prompt: str, again: bool) -> Command:
        session, attempt, step = self._session, self._attempt, self._session.step
        agent, library = session.agent, attempt.library
        launch = self._runtime.launch(agent, [hook.installed for hook in step.hooks], again=again)
        about = {
            "OPENFLOWS_TENANT": attempt.ticket.tenant,
            "OPENFLOWS_TICKET": attempt.ticket.id,
            "OPENFLOWS_ROLE": step.role,
        }
        model = GATEWAY_ENVIRONMENT if self._gateway else {}
        return Command(
            with_services(attempt.config.services if step.needs_setup else (), launch.argv),
            env={**attempt.config.env, **about, **model, **launch.env},
            stdin=prompt.encode(errors="replace"),
            stdout=self._narration,
            watch=session.watch,
            sockets=[HARNESS_SOCKET, EGRESS_SOCKET, *([MODEL_SOCKET] if self._gateway else [])],
            tools=launch.tools,
            files={
                **launch.files,
                **{hook.installed.path: hook.script.read_bytes() for hook in step.hooks},
                **files_of(library, skills_in(library, agent.skills)),
            },
            read_only=agent.plan_mode,
            uses=tools_for(attempt, step),
        )

    def _raise_platform_errors(self, status: int | None) -> None:
        last_words = self._narration.last_words
        if self._gateway and self._gateway.trouble:
            raise self._gateway.trouble
        if status == _NOT_FOUND and last_words.startswith("Cannot start"):
            raise Obstacle(f"{last_words}. Is it under one of `workspace.mounts`?")
        if status == NOT_READY and self._attempt.config.services:
            raise Obstacle(f"A service did not get ready. Its last output: {last_words}")
        if last_words.startswith("bwrap:"):
            raise Fault(f"The sandbox did not start: {last_words}")

    def _shortfall(self, status: int | None) -> str:
        step, complaints = self._session.step.name, self._session.complaints
        if complaints:
            return f"The result of {step} is not valid. {one_line(complaints[-1], 1000)}"
        last_words = self._narration.last_words
        said = f" Its last output: {last_words}" if last_words else ""
        if status == KILLED:
            said += f" {MAYBE_MEMORY}"
        return f"The agent exited with status {status} without finishing {step}.{said}"


def tools_for(attempt: Attempt, step: AgentStep) -> list[str]:
    """Whoever may run the checks needs what they need."""
    named = {*attempt.ticket.tools, *(t for check in attempt.config.checks for t in check.tools)}
    return sorted(named) if step.needs_setup else []
