"""Release a merged story, with no agent: deploy and scan, turn the flag on, and scan again.

deploying -> staged -> releasing -> released
    ^       a person       |
    +--- blocked, with the flag off again
"""

import os
import shlex
from typing import Self

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError, PlatformError
from harness.base.record import Record
from harness.base.text import format_list, tail
from harness.checks.names import matches_test
from harness.config.registry import DeployPermissions, Registry
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.sandbox.protocol import EGRESS_SOCKET, OutputBuffer, SandboxCommand
from harness.tickets import flow
from harness.tickets.events import Cancelled, Decided, Event
from harness.tickets.flow import Flow, Transition, advance, block, finish
from harness.tickets.ticket import (
    BLOCKED,
    FAILED,
    NEXUS_ROLE,
    Gate,
    PendingStep,
    Ticket,
    TicketReason,
    public_reason,
)
from harness.tickets.transition import cancel
from nexus.features.discovery.state import tickets
from nexus.features.discovery.state.gates import RELEASE
from nexus.features.discovery.state.tickets import RELEASED
from nexus.features.discovery.stories import environment
from nexus.features.discovery.unleash.client import UnleashClient
from nexus.features.probes import wrap_in_bash

DEPLOY_SECONDS = 1800
_REFRESH_SECONDS = 20  # Unleash's SDKs poll every 15 seconds


class ReleaseState(Record):
    flag: str = ""  # empty for iteration zero, which only tests the pipeline
    acceptance_test: str = ""
    commit: str = ""  # that was deployed
    approver: str = ""
    trouble: str = ""  # why the flag is turned off again
    cancelled_by: str = ""

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


class ReleaseDeployed(Event, kind="deployed"):
    commit: str

    def __str__(self) -> str:
        return f"deployed {self.commit[:10]}, which passes the smoke test and the scan"


class FlagTurnedOn(Event, kind="turned_on", text="the flag is on in {environment}"):
    environment: str
    settles_in: float


class ReleaseScanned(Event, kind="scanned"):
    trouble: str

    def __str__(self) -> str:
        return self.trouble or "it passes the smoke test and the scan again"


class FlagTurnedOff(Event, kind="turned_off"):
    def __str__(self) -> str:
        return "the flag is off again"


def make_deploy_step(tenant: str) -> PendingStep:
    return DEPLOY.work.replace(lock=f"{tenant}:deploy")


def _deploy(attempt: Attempt) -> ReleaseDeployed:
    """Deploy the base's tip: only merged code, and never an older commit over a newer one."""
    release, tip = ReleaseState.of(attempt.ticket), attempt.tip
    if release.acceptance_test:
        _require_green(attempt, release.acceptance_test)
    _run_deploy(attempt)
    if failure := _find_failure(attempt, tip, []):
        raise NeedsOperatorError(f"{tip[:10]} is deployed, and {failure}")
    return ReleaseDeployed(commit=tip)


def _require_green(attempt: Attempt, test: str) -> None:
    tip, base = attempt.tip, attempt.ticket.base
    tree = attempt.mirror.get_tree(tip)
    results = {c.name: attempt.checks.run(c, tree, tip, "the tip") for c in attempt.config.checks}
    if red := format_list([name for name, result in results.items() if not result.is_green]):
        raise NeedsOperatorError(f"{base} fails {red}. No story starts until that is mended.")
    outcomes = {t.outcome for r in results.values() for t in r.tests if matches_test(test, t)}
    if outcomes != {"passed"}:
        raise NeedsOperatorError(
            f"The acceptance test `{test}` does not run on {base}. Add it, then retry."
        )


def _run_deploy(attempt: Attempt) -> None:
    tenant, environ, out = attempt.ticket.tenant, attempt.engine.settings.environ, OutputBuffer()
    grant = attempt.registry.deploy.get(tenant, DeployPermissions())
    script = environment.require_environment(attempt).deploy
    if missing := [name for name in grant.secrets if not environ.get(name)]:
        raise NeedsOperatorError(
            f"`deploy.{tenant}.secrets` names {format_list(missing)}, which this worker lacks."
        )
    secrets = {name: environ[name] for name in grant.secrets}
    # On standard input, since a sandbox's variables show in its host's list of processes.
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in secrets.items())
    argv = ["/bin/sh", "-c", 'eval "$(cat)"; exec "$@"', "sh", *wrap_in_bash(script)]
    env, stdin = attempt.config.env, os.fsencode(exports)
    command = SandboxCommand(argv, env, stdin, out, None, DEPLOY_SECONDS, sockets=[EGRESS_SOCKET])
    with (
        environment.open_clone(attempt, attempt.tip) as clone,
        clone.serve_egress(grant.egress) as proxy,
    ):
        attempt.require_lease()
        status = clone.run(command)
    # The first line of truncated output may begin in the middle of a secret.
    output = out.text.partition("\n")[2] if out.overflowed else out.text
    lines = {line.strip() for secret in secrets.values() for line in secret.splitlines()}
    for line in sorted(filter(None, lines), key=len, reverse=True):
        output = output.replace(line, "[secret]")
    attempt.log.write(output)
    if status != 0:
        how = f"did not finish in {DEPLOY_SECONDS} s" if status is None else "failed"
        message = f"`deploy` {how}: {tail(output, 1200)}"
        if hosts := format_list(proxy.refused):
            message += f"\nIt asked for {hosts}, which `deploy.{tenant}.egress` lacks."
        raise NeedsOperatorError(message)


def _find_failure(attempt: Attempt, commit: str, also: list[str]) -> str:
    others = tickets.load_siblings(attempt.store, attempt.ticket)
    flags = filter(None, (ReleaseState.of(each).flag for each in others if each.state == RELEASED))
    on = [*flags, *also]
    for name, probe in environment.get_standard_probes(
        environment.require_environment(attempt)
    ).items():
        attempt.log.write(f"Running `{name}`")
        if not (result := environment.run_probe(attempt, commit, probe, on, deployed=True)).passed:
            return f"`{name}` fails: {result.output or 'it printed nothing'}"
    return ""


def _turn_on(attempt: Attempt) -> FlagTurnedOn:
    release = ReleaseState.of(attempt.ticket)
    unleash = UnleashClient(attempt.engine.settings.environ)
    settles_in = _REFRESH_SECONDS if environment.require_environment(attempt).url else 0
    attempt.require_lease()
    unleash.turn_on(release.flag, f"{attempt.ticket.title}. Approved by {release.approver}.")
    return FlagTurnedOn(environment=unleash.environment, settles_in=settles_in)


def _scan(attempt: Attempt) -> ReleaseScanned:
    release = ReleaseState.of(attempt.ticket)
    try:
        attempt.refresh_base()  # which brings the commit to this host
        return ReleaseScanned(trouble=_find_failure(attempt, release.commit, [release.flag]))
    except (InputError, PlatformError, NeedsOperatorError) as error:
        # A flag must not stay on without a scan.
        return ReleaseScanned(trouble=f"it could not be scanned. {error}")


def _turn_off(attempt: Attempt) -> FlagTurnedOff:
    attempt.require_lease()
    UnleashClient(attempt.engine.settings.environ).turn_off(ReleaseState.of(attempt.ticket).flag)
    return FlagTurnedOff()


DEPLOY = PlatformStep(name="deploy", role=NEXUS_ROLE, perform=_deploy)
TURN_ON = PlatformStep(name="turn_on", role=NEXUS_ROLE, perform=_turn_on)
SCAN = PlatformStep(name="scan", role=NEXUS_ROLE, perform=_scan)
TURN_OFF = PlatformStep(name="turn_off", role=NEXUS_ROLE, perform=_turn_off)


def _on_deployed(ticket: Ticket, event: ReleaseDeployed, _: Registry) -> Ticket:
    release, at = ReleaseState.of(ticket).replace(commit=event.commit), event.commit[:10]
    done = f"{at} is deployed, and passes the smoke test and the scan."
    ticket = ticket.with_flow_data(release)
    if not release.flag:
        return finish(ticket, "completed", public_reason(done))
    gate = Gate(name=RELEASE, subject=f"{release.flag}:{event.commit}")
    why = public_reason(f"{done} Approve to turn on {release.flag}.")
    return flow.wait_at_gate(ticket, "staged", gate, why)


def _on_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    release, decision = ReleaseState.of(ticket), event.decision
    if not decision.person:
        raise NotAllowedError("Only a person turns a flag on.")
    if decision.outcome != "approve":
        why = f"{decision.actor} left {release.flag} off. {decision.notes}".strip()
        again = "To be asked again: openflows discover --revisit release"
        return finish(ticket, tickets.UNRELEASED, public_reason(f"{why}\n{again}"))
    approved = ticket.with_flow_data(release.replace(approver=decision.actor))
    return advance(approved, "releasing", TURN_ON.work)


def _on_turned_on(ticket: Ticket, event: FlagTurnedOn, _: Registry) -> Ticket:
    return flow.schedule_step(advance(ticket, "releasing", SCAN.work), SCAN.work, event.settles_in)


def _on_scanned(ticket: Ticket, event: ReleaseScanned, _: Registry) -> Ticket:
    release = ReleaseState.of(ticket).replace(trouble=event.trouble)
    if event.trouble:
        return advance(ticket.with_flow_data(release), "releasing", TURN_OFF.work)
    why = public_reason(f"{release.flag} is on, as {release.approver} approved.")
    return finish(ticket, RELEASED, why)


def _on_turned_off(ticket: Ticket, _: FlagTurnedOff, __: Registry) -> Ticket:
    release = ReleaseState.of(ticket)
    if release.cancelled_by:
        return cancel(ticket, Cancelled(actor=release.cancelled_by))
    off = f"{release.flag} is off again, since with it on,"
    why = TicketReason(f"{off} {release.trouble}", f"{off} the deployment did not pass its checks.")
    return block(ticket, why, "deploying", make_deploy_step(ticket.tenant))


def _on_cancelled(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    """Turn the flag off first, since it may be on by now, without a scan."""
    release = ReleaseState.of(ticket)
    if ticket.state == BLOCKED:
        ended = cancel(ticket, event)
        may_be_on = ticket.suspended is not None and ticket.suspended.state == "releasing"
        warning = public_reason(f"See that {release.flag} is off." if may_be_on else "")
        return ended.with_reason(ended.why + warning)
    if release.cancelled_by:
        raise NotAllowedError(f"{ticket.id} ends once its flag is off.")
    ending = ticket.with_flow_data(release.replace(cancelled_by=event.actor))
    return advance(ending, "releasing", TURN_OFF.work)


FLOW = Flow(
    name=tickets.RELEASE_FLOW,
    first_state="deploying",
    first_work=DEPLOY.work,
    gates=(RELEASE,),
    ends=(RELEASED, tickets.UNRELEASED, "completed", FAILED),
    table=(
        Transition(["deploying"], ReleaseDeployed, _on_deployed, [DEPLOY.name]),
        Transition(["staged"], Decided, _on_decided),
        Transition(["releasing"], FlagTurnedOn, _on_turned_on, [TURN_ON.name]),
        Transition(["releasing"], ReleaseScanned, _on_scanned, [SCAN.name]),
        Transition(["releasing"], FlagTurnedOff, _on_turned_off, [TURN_OFF.name]),
        Transition(["releasing", BLOCKED], Cancelled, _on_cancelled),
    ),
)
STEPS = (DEPLOY, TURN_ON, SCAN, TURN_OFF)
