"""Start an agent's CLI, prompt it again where that may help, and say what it failed to do."""

import time

from harness.base.disk import DiskLimitExceeded
from harness.base.errors import NeedsOperatorError, OpenFlowsError, PlatformError
from harness.base.text import one_line
from harness.gateway.failures import ContextOverflowError, RequestRejectedError, build_outage
from harness.gateway.upstream import describe_missing_key
from harness.languages.catalog import read_reporters
from harness.prompts.skills import list_sandbox_files, list_skills
from harness.prompts.templates import PromptTemplate, render_template
from harness.runner.activity import CommandTracker
from harness.runner.agent_prompt import AgentPrompt
from harness.runner.attempt import Attempt
from harness.runner.attempt_log import AgentOutputLogger
from harness.runner.checkpointer import Checkpointer
from harness.runner.prompt_variables import (
    OVERFLOWED,
    REMINDER,
    RESUMED,
    STALLED,
    STANDING,
    SYSTEM,
    ResumeInfo,
    Standing,
    StepInfo,
)
from harness.runner.session import AgentSession, OutOfTime
from harness.runner.step import AgentStep
from harness.runtimes.catalog import RUNTIMES
from harness.runtimes.protocol import LaunchOptions, build_gateway_environment
from harness.sandbox import protocol
from harness.sandbox.protocol import KILLED, KILLED_HINT, OutputBuffer, SandboxCommand
from harness.tickets.events import PromptStored
from harness.workspaces.services import NOT_READY, with_services

_NOT_FOUND = 127
_MAX_COMMITS = 20  # that a prompt lists
_EXIT_SECONDS = 30  # for an agent to exit once the gateway refuses its calls
_SILENT_SECONDS = 300  # a reply that takes longer is the provider's fault
_NEVER_FITS = (
    "The first prompt alone is too long for the model. Choose one with a larger context window."
)


class _StillRunning(Exception):
    """The agent has not exited, though it will get no further reply from its model."""


class AgentConversation:
    def __init__(self, session: AgentSession, checkpointer: Checkpointer) -> None:
        """Raises if the agent needs a model and may not have one."""
        self._session, self._attempt, self._gateway = session, session.attempt, session.gateway
        self._checkpointer = checkpointer
        self._runtime = runtime = RUNTIMES[session.agent.runtime]
        self._commands = CommandTracker(runtime, session.attempt.activity)
        self._output = AgentOutputLogger(
            runtime.format_line, session.attempt.log.write, self._commands.read_line
        )
        self._system_prompt = ""
        self._exit_by = 0.0
        if runtime.needs_a_model:
            if self._gateway is None:
                api = runtime.get_api(session.agent)
                raise NeedsOperatorError(describe_missing_key(api, session.agent.upstream))
            self._gateway.forwarder.meter.require_funds()

    def run(self, prompt: AgentPrompt, earlier: ResumeInfo | None) -> str:
        """Returns what the agent failed to do, if the session has no outcome."""
        session, attempt = self._session, self._attempt
        if self._runtime.takes_a_system_prompt:
            system = self._render(SYSTEM)
            self._system_prompt = f"{system.text}\n{prompt.stable_part}"
            prompt = prompt._replace(sources=prompt.sources + system.sources)
        attempt.store.ledger.record_model(attempt.ticket, attempt.work, session.agent.model)
        try:
            status = self._follow_up(*self._begin(prompt, earlier))
        except OutOfTime:
            session.drop_provisional_outcome()
            is_waiting = self._gateway and self._gateway.forwarder.longest_wait > _SILENT_SECONDS
            if is_waiting and not session.outcome:
                raise build_outage(
                    "The step's time ran out while it waited for the model."
                ) from None
            minutes = attempt.registry.limits.step_minutes
            return f"The agent did not finish {session.step.name} in {minutes:g} minutes."
        except DiskLimitExceeded as error:
            session.outcome = None
            return str(error)
        if not session.outcome:
            self._raise_model_error()
        return self._describe_failure(status)

    def _follow_up(self, status: int | None, prompt: AgentPrompt) -> int | None:
        """Run the agent, and restart it once for each reason that makes it stop early."""
        remembers, used = bool(self._runtime.conversation), []
        while (template := self._choose_follow_up(status)) and template not in used:
            used.append(template)
            about = {"repeated_call": self._session.repeated_call} if template is STALLED else {}
            note = self._render(template, **about)
            message = note if remembers else prompt.followed_by(note)
            status = self._run_cli(message, message.text, again=remembers)
        return status

    def _choose_follow_up(self, status: int | None) -> PromptTemplate | None:
        if self._session.outcome:
            return None
        if self._session.repeated_call:
            return STALLED
        # Codex compacts only at the start of its next turn, and other agents begin anew.
        if isinstance(self._model_error, ContextOverflowError) and self._has_reached_model:
            return OVERFLOWED
        return REMINDER if status == 0 and not self._model_error else None

    def _begin(
        self, prompt: AgentPrompt, earlier: ResumeInfo | None
    ) -> tuple[int | None, AgentPrompt]:
        """Resume the earlier conversation or start one. Return the status and the prompt."""
        hashes = prompt.section_hashes
        if earlier and earlier.has_conversation:
            news, unchanged = prompt.without(self._checkpointer.told)
            note = self._render_resumption(earlier, unchanged)
            resumed = prompt.followed_by(note)
            status = self._run_prompt(resumed, f"{news}\n{note.text}", hashes, again=True)
            if not self._was_resuming_refused(status):
                return status, resumed
            log, clone = self._attempt.log, self._session.clone
            log.write("The conversation cannot be taken up again, so a new one begins.")
            clone.run_script('rm -rf "$1"', self._runtime.conversation, stdout=OutputBuffer())
            earlier = earlier._replace(has_conversation=False)
        if earlier and earlier.cause != "finished":
            prompt = prompt.followed_by(self._render_resumption(earlier, []))
        message = prompt.ticket_part if self._runtime.takes_a_system_prompt else prompt.text
        return self._run_prompt(prompt, message, hashes, again=False), prompt

    def _was_resuming_refused(self, status: int | None) -> bool:
        if self._session.outcome or self._has_reached_model:
            return False
        if error := self._model_error:
            return isinstance(error, RequestRejectedError)
        return status not in (0, KILLED)

    def _run_prompt(
        self, prompt: AgentPrompt, message: str, hashes: tuple[str, ...], again: bool
    ) -> int | None:
        """Run the CLI, and note which sections its conversation then holds."""
        self._checkpointer.told = ()  # a checkpoint that is saved meanwhile may have either prompt
        try:
            return self._run_cli(prompt, message, again)
        finally:
            self._checkpointer.told = hashes if self._has_reached_model else ()

    @property
    def _has_reached_model(self) -> bool:
        return self._gateway is not None and self._gateway.has_answered

    @property
    def _model_error(self) -> OpenFlowsError | None:
        return self._gateway.last_error if self._gateway else None

    def _render_resumption(self, earlier: ResumeInfo, unchanged: list[str]) -> AgentPrompt:
        attempt, can_commit = self._attempt, bool(self._session.step.writable)
        change = attempt.change if can_commit and attempt.ticket.flow == "change" else None
        work = Standing(
            is_a_new_step=earlier.cause == "finished",
            unchanged=unchanged,
            commits=self._list_commits() if can_commit else [],
            is_a_change=change is not None,
            has_red_proof=bool(change and change.red),
            pr_title=change.title if change else "",
        )
        standing = self._render(STANDING, work=work)
        if work.is_a_new_step:
            return standing
        return self._render(RESUMED, earlier=earlier).followed_by(standing)

    def _list_commits(self) -> list[str]:
        """Ask the workspace, which may have commits that the ticket does not have yet."""
        script = f'git log --oneline --no-decorate --no-color --reverse -{_MAX_COMMITS} "$1.." --'
        output, base = OutputBuffer(), f"refs/heads/{self._attempt.ticket.base}"
        self._session.clone.run_script(f"{script} 2>/dev/null || true", base, stdout=output)
        return [one_line(line, 100) for line in output.text.splitlines()[:_MAX_COMMITS]]

    def _render(self, template: PromptTemplate, **variables: object) -> AgentPrompt:
        variables["step"] = StepInfo.of(self._session.step)
        return AgentPrompt(*render_template(self._attempt.library, template, variables))

    def _run_cli(self, prompt: AgentPrompt, message: str, again: bool) -> int | None:
        """Run the CLI until it exits. Raise if the platform made it stop early.

        `message` is as much of the prompt as the CLI does not have in another way.
        """
        session, attempt = self._session, self._attempt
        stored = PromptStored(
            step=session.step.name,
            prompt=attempt.put_blob(prompt.text),
            library=attempt.library.commit,
            sources=prompt.sources,
            lessons=prompt.lessons,
        )
        attempt.record(stored)
        session.prompt_sources.update(prompt.sources)
        if self._gateway:
            self._gateway.begin_run()
        session.heartbeat.reset()
        attempt.heartbeat, self._exit_by = session.heartbeat, time.monotonic() + _EXIT_SECONDS
        try:
            with attempt.activity.report("agent"):
                status = session.clone.run(self._build_command(message, again))
        except _StillRunning:
            status = None
        finally:
            attempt.heartbeat = None
            self._output.flush()
            self._commands.end_all()
            with session.command_lock:  # a command that the agent did not wait for ends first
                session.heartbeat.stop()
        if self._model_error or session.repeated_call:
            session.drop_provisional_outcome()
        if not session.outcome:
            self._raise_start_errors(status)
        return status

    def _watch(self) -> None:
        session, now = self._session, time.monotonic()
        session.watch()
        is_refused = self._gateway and (self._gateway.has_given_up or session.repeated_call)
        if not is_refused or session.command_lock.locked():
            self._exit_by = now + _EXIT_SECONDS
        elif now > self._exit_by:
            raise _StillRunning

    def _build_command(self, prompt: str, again: bool) -> SandboxCommand:
        session, attempt, step = self._session, self._attempt, self._session.step
        agent, library = session.agent, attempt.library
        hooks = [hook.installed for hook in step.all_hooks]
        options = LaunchOptions(hooks, again, self._system_prompt, attempt.config.checks)
        launch = self._runtime.build_launch(agent, options)
        sockets = [protocol.HARNESS_SOCKET, protocol.EGRESS_SOCKET]
        about = {
            "OPENFLOWS_TENANT": attempt.ticket.tenant,
            "OPENFLOWS_TICKET": attempt.ticket.id,
            "OPENFLOWS_ROLE": step.role,
        }
        model = build_gateway_environment(self._gateway.upstream.api) if self._gateway else {}
        return SandboxCommand(
            with_services(attempt.config.services if step.needs_setup else (), launch.argv),
            env={**attempt.config.env, **about, **model, **launch.env},
            stdin=prompt.encode(errors="replace"),
            stdout=self._output,
            watch=self._watch,
            sockets=[*sockets, protocol.MODEL_SOCKET] if self._gateway else sockets,
            tools=launch.tools,
            files={
                **launch.files,
                **read_reporters(*(check.run for check in attempt.config.checks)),
                **{hook.installed.path: hook.script.read_bytes() for hook in step.all_hooks},
                **list_sandbox_files(library, list_skills(library, agent.skills)),
            },
            read_only=agent.plan_mode,
            uses=list_step_tools(attempt, step),
        )

    def _raise_model_error(self) -> None:
        error = self._model_error
        if isinstance(error, ContextOverflowError) and not self._has_reached_model:
            stop = NeedsOperatorError(f"{error} {_NEVER_FITS}", public=_NEVER_FITS)
            raise stop.with_cause(error.cause)
        if error:
            raise error

    def _raise_start_errors(self, status: int | None) -> None:
        tail = self._output.tail
        if status == _NOT_FOUND and tail.startswith("Cannot start"):
            raise NeedsOperatorError(f"{tail}. Is it under one of `workspace.mounts`?")
        if status == NOT_READY and self._attempt.config.services:
            raise NeedsOperatorError(f"A service did not get ready. Its last output: {tail}")
        if tail.startswith("bwrap:"):
            raise PlatformError(f"The sandbox did not start: {tail}")

    def _describe_failure(self, status: int | None) -> str:
        step, problems = self._session.step.name, self._session.rejections
        if problems:
            return f"The result of {step} is not valid. {one_line(problems[-1], 1000)}"
        if call := self._session.repeated_call:
            return f"The agent kept making the same calls with the same results. The last: {call}"
        output = f" Its last output: {tail}" if (tail := self._output.tail) else ""
        hint = f" {KILLED_HINT}" if status == KILLED else ""
        return f"The agent exited with status {status} without finishing {step}.{output}{hint}"


def list_step_tools(attempt: Attempt, step: AgentStep) -> list[str]:
    """The ticket's and the checks' tools, for a step that can run the checks."""
    named = {*attempt.ticket.tools, *(t for check in attempt.config.checks for t in check.tools)}
    return sorted(named) if step.needs_setup else []
