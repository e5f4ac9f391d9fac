"""Answer `openflows-harness` for one attempt. A step offers only the commands that it declares."""

import inspect
import socket
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial

import typer

from harness.base.disk import DiskLimitExceeded
from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.channel.connection import HarnessConnection
from harness.runner.command import HarnessCall, HarnessCommand
from harness.runner.common_commands import COMMON_COMMANDS
from harness.runner.session import AgentSession
from harness.runner.step import AgentStep

_PROGRAM = "openflows-harness"


class HarnessCommandServer:
    def __init__(self, session: AgentSession, all_steps: Iterable[AgentStep]) -> None:
        self._session, self._all_steps = session, list(all_steps)

    @property
    def _offered(self) -> dict[str, HarnessCommand]:
        return {each.name: each for each in (*COMMON_COMMANDS, *self._session.step.commands)}

    def handle(self, peer: socket.socket) -> None:
        client = HarnessConnection(peer)
        try:
            client.reply(0, self._dispatch(client))
        except (NotAllowedError, DiskLimitExceeded) as refusal:
            client.reply(1, str(refusal))
        except InputError as error:
            client.reply(2, str(error))
        except ConnectionError:
            pass  # the caller has gone
        except Exception as error:
            # The platform's own error ends the attempt. The agent is not told, nor blamed.
            self._session.attempt.abort(error)

    def _dispatch(self, client: HarnessConnection) -> str:
        argv = client.read_arguments()
        one_word = {c.name for s in self._all_steps for c in s.commands if " " not in c.name}
        words = 1 if argv and argv[0] in one_word else 2
        name = " ".join(argv[:words])
        hooks = {f"hook {hook.name}": hook for hook in self._session.step.all_hooks}
        if hook := hooks.get(name):
            return hook.answer(HarnessCall(self._session, client))
        if name not in self._offered:
            return self._format_usage_or_error(argv, name)
        command = self._offered[name]
        self._session.attempt.require_lease()
        with self._session.command_lock if command.exclusive else nullcontext():
            try:
                return _invoke(command, argv[words:], HarnessCall(self._session, client))
            except (NotAllowedError, InputError):
                self._session.may_go_on = True  # it may have meant to replace its decision
                raise
            finally:
                if not client.answered and (guidance := self._session.inbox.take()):
                    client.add_note(guidance)

    def _format_usage_or_error(self, argv: list[str], name: str) -> str:
        step = self._session.step
        if owners := [s for s in self._all_steps if any(c.name == name for c in s.commands)]:
            places = " and ".join(f"{s.role.upper()}'s {s.name} step" for s in owners)
            raise NotAllowedError(
                f"`{name}` belongs to {places}; this is {step.role.upper()}'s {step.name} step. "
                + step.finish
            )
        rows = (
            f"  {command.name:<17}{inspect.cleandoc(command.function.__doc__ or '')}"
            for command in self._offered.values()
        )
        usage = "\n".join([f"Usage: {_PROGRAM} COMMAND [--help]", "", *rows])
        if not argv or "--help" in argv:
            return usage
        raise InputError(f"There is no command `{one_line(name, 60)}`.\n\n{usage}")


def _invoke(command: HarnessCommand, arguments: list[str], call: HarnessCall) -> str:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    settings = {"allow_interspersed_args": not command.passes_on}
    # Typer would print help on the worker.
    app.command(add_help_option=False, context_settings=settings)(command.function)
    parser = typer.main.get_command(app)
    name = f"{_PROGRAM} {command.name}"
    usage = partial(parser.get_help, typer.Context(parser, info_name=name))
    if arguments == ["--help"]:
        return usage()
    try:
        with parser.make_context(name, arguments, obj=call) as context:
            return str(parser.invoke(context))
    except typer.TyperException as error:
        raise InputError(f"{one_line(error.format_message())}\n\n{usage()}") from error
