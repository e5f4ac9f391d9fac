"""A release's steps, which have no agent: deploy and scan, turn the flag on, and scan again."""

import os
import shlex
from typing import Self

from harness.checks.naming import matches_test
from harness.errors import InputError, NeedsOperatorError, PlatformError
from harness.flags.unleash import UnleashClient
from harness.records.base import Record
from harness.records.events import Event
from harness.records.registry import DeployGrant
from harness.records.ticket import NEXUS_ROLE, PendingStep, Ticket
from harness.steps.attempt import Attempt
from harness.steps.step import PlatformStep
from harness.text import format_list, tail
from harness.workspaces.protocol import EGRESS_SOCKET, OutputBuffer, SandboxCommand
from nexus.flows.discovery.orders import RELEASED, load_children
from nexus.flows.product import wrap_in_bash
from nexus.flows.story.holding import find_discovery
from nexus.flows.story.running import (
    get_standard_probes,
    open_clone,
    require_environment,
    run_probe,
)

DEPLOY_SECONDS = 1800
_REFRESH_SECONDS = 20  # Unleash's SDKs ask for news every 15


class ReleaseState(Record):
    flag: str = ""  # with none, it only proves the pipeline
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


class FlagTurnedOn(Event, kind="turned_on"):
    environment: str
    settles_in: float

    def __str__(self) -> str:
        return f"the flag is on in {self.environment}"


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
    """The base's tip, so only merged code, and never an older commit over a newer one."""
    release, tip = ReleaseState.of(attempt.ticket), attempt.tip
    if release.acceptance_test:
        _require_green(attempt, release.acceptance_test)
    _run_deploy(attempt)
    if trouble := _find_failure(attempt, tip, []):
        raise NeedsOperatorError(f"{tip[:10]} is deployed, and {trouble}")
    return ReleaseDeployed(commit=tip)


def _require_green(attempt: Attempt, test: str) -> None:
    tip, base = attempt.tip, attempt.ticket.base
    tree = attempt.mirror.get_tree(tip)
    results = {c.name: attempt.checks.run(c, tree, tip, "the tip") for c in attempt.config.checks}
    if red := [name for name, result in results.items() if not result.is_green]:
        raise NeedsOperatorError(
            f"{base} fails {format_list(red)}. No story starts until that is mended."
        )
    if {t.outcome for r in results.values() for t in r.tests if matches_test(test, t)} != {
        "passed"
    }:
        raise NeedsOperatorError(
            f"The acceptance test `{test}` does not run on {base}. Add it, then retry."
        )


def _run_deploy(attempt: Attempt) -> None:
    tenant, environ, said = attempt.ticket.tenant, attempt.engine.settings.environ, OutputBuffer()
    grant, script = (
        attempt.registry.deploy.get(tenant, DeployGrant()),
        require_environment(attempt).deploy,
    )
    if missing := [name for name in grant.secrets if not environ.get(name)]:
        raise NeedsOperatorError(
            f"`deploy.{tenant}.secrets` names {format_list(missing)}, which this worker lacks."
        )
    secrets = {name: environ[name] for name in grant.secrets}
    # On standard input, since a sandbox's variables show in its host's list of processes.
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in secrets.items())
    argv, env = (
        ["/bin/sh", "-c", 'eval "$(cat)"; exec "$@"', "sh", *wrap_in_bash(script)],
        attempt.config.env,
    )
    command = SandboxCommand(
        argv, env, os.fsencode(exports), said, None, DEPLOY_SECONDS, sockets=[EGRESS_SOCKET]
    )
    with open_clone(attempt, attempt.tip) as clone, clone.serve_egress(grant.egress) as proxy:
        attempt.require_lease()
        status = clone.run(command)
    output = said.text.partition("\n")[2] if said.overflowed else said.text  # half of a secret
    lines = {line.strip() for secret in secrets.values() for line in secret.splitlines()}
    for line in sorted(filter(None, lines), key=len, reverse=True):
        output = output.replace(line, "[secret]")
    attempt.log.write(output)
    if status != 0:
        how = f"did not finish in {DEPLOY_SECONDS} s" if status is None else "failed"
        hosts = (
            f"\nIt asked for {format_list(proxy.refused)}, which `deploy.{tenant}.egress` lacks."
        )
        raise NeedsOperatorError(
            f"`deploy` {how}: {tail(output, 1200)}{hosts * bool(proxy.refused)}"
        )


def _find_failure(attempt: Attempt, commit: str, also: list[str]) -> str:
    others = load_children(attempt.store, find_discovery(attempt.store, attempt.ticket))
    flags = filter(None, (ReleaseState.of(each).flag for each in others if each.state == RELEASED))
    on = [*flags, *also]
    for name, probe in get_standard_probes(require_environment(attempt)).items():
        attempt.log.write(f"Running `{name}`")
        if not (sight := run_probe(attempt, commit, probe, on, deployed=True)).holds:
            return f"`{name}` fails: {sight.output or 'it printed nothing'}"
    return ""


def _turn_on(attempt: Attempt) -> FlagTurnedOn:
    release, unleash = (
        ReleaseState.of(attempt.ticket),
        UnleashClient(attempt.engine.settings.environ),
    )
    settles_in = _REFRESH_SECONDS * bool(require_environment(attempt).url)
    attempt.require_lease()
    unleash.turn_on(release.flag, f"{attempt.ticket.title}. Approved by {release.approver}.")
    return FlagTurnedOn(environment=unleash.environment, settles_in=settles_in)


def _scan(attempt: Attempt) -> ReleaseScanned:
    release = ReleaseState.of(attempt.ticket)
    try:
        attempt.refresh_base()  # which brings the commit to this host
        return ReleaseScanned(trouble=_find_failure(attempt, release.commit, [release.flag]))
    except (
        InputError,
        PlatformError,
        NeedsOperatorError,
    ) as error:  # a flag does not stay on unscanned
        return ReleaseScanned(trouble=f"it could not be scanned. {error}")


def _turn_off(attempt: Attempt) -> FlagTurnedOff:
    attempt.require_lease()
    UnleashClient(attempt.engine.settings.environ).turn_off(ReleaseState.of(attempt.ticket).flag)
    return FlagTurnedOff()


DEPLOY = PlatformStep(name="deploy", role=NEXUS_ROLE, perform=_deploy)
TURN_ON = PlatformStep(name="turn_on", role=NEXUS_ROLE, perform=_turn_on)
SCAN = PlatformStep(name="scan", role=NEXUS_ROLE, perform=_scan)
TURN_OFF = PlatformStep(name="turn_off", role=NEXUS_ROLE, perform=_turn_off)
