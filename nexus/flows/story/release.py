"""A release's steps, which have no agent: deploy and scan, turn the flag on, and scan again."""

import os
import shlex
from typing import Self

from harness.checks.naming import means
from harness.errors import BadInput, Fault, Obstacle
from harness.flags.unleash import Unleash
from harness.records.base import Record
from harness.records.events import Event
from harness.records.registry import DeployGrant
from harness.records.ticket import PLATFORM, Ticket, Work
from harness.steps.attempt import Attempt
from harness.steps.step import PlatformStep
from harness.text import listing, tail
from harness.workspaces.protocol import EGRESS_SOCKET, Capture, Command
from nexus.flows.discovery.orders import RELEASED, children_of
from nexus.flows.product import in_bash
from nexus.flows.story.holding import discovery_of
from nexus.flows.story.running import environment_of, look, set_up, smoke_and_scan

DEPLOY_SECONDS = 1800
_REFRESH_SECONDS = 20  # Unleash's SDKs ask for news every 15


class Release(Record):
    flag: str = ""  # with none, it only proves the pipeline
    acceptance_test: str = ""
    commit: str = ""  # that was deployed
    approver: str = ""
    trouble: str = ""  # why the flag is turned off again
    cancelled_by: str = ""

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


class Deployed(Event, kind="deployed"):
    commit: str

    def __str__(self) -> str:
        return f"deployed {self.commit[:10]}, which passes the smoke test and the scan"


class TurnedOn(Event, kind="turned_on"):
    environment: str
    settles_in: float

    def __str__(self) -> str:
        return f"the flag is on in {self.environment}"


class Scanned(Event, kind="scanned"):
    trouble: str

    def __str__(self) -> str:
        return self.trouble or "it passes the smoke test and the scan again"


class TurnedOff(Event, kind="turned_off"):
    def __str__(self) -> str:
        return "the flag is off again"


def deploying(tenant: str) -> Work:
    return DEPLOY.work.but(lock=f"{tenant}:deploy")


def _deploy(attempt: Attempt) -> Deployed:
    """The base's tip, so only merged code, and never an older commit over a newer one."""
    release, tip = Release.of(attempt.ticket), attempt.tip
    if release.acceptance_test:
        _require_green(attempt, release.acceptance_test)
    _run_deploy(attempt)
    if trouble := _trouble(attempt, tip, []):
        raise Obstacle(f"{tip[:10]} is deployed, and {trouble}")
    return Deployed(commit=tip)


def _require_green(attempt: Attempt, test: str) -> None:
    tip, base = attempt.tip, attempt.ticket.base
    tree = attempt.mirror.tree_of(tip)
    results = {c.name: attempt.checks.run(c, tree, tip, "the tip") for c in attempt.config.checks}
    if red := [name for name, result in results.items() if not result.is_green]:
        raise Obstacle(f"{base} fails {listing(red)}. No story starts until that is mended.")
    if {t.outcome for r in results.values() for t in r.tests if means(test, t)} != {"passed"}:
        raise Obstacle(f"The acceptance test `{test}` does not run on {base}. Add it, then retry.")


def _run_deploy(attempt: Attempt) -> None:
    tenant, environ, said = attempt.ticket.tenant, attempt.platform.settings.environ, Capture()
    grant, script = (
        attempt.registry.deploy.get(tenant, DeployGrant()),
        environment_of(attempt).deploy,
    )
    if missing := [name for name in grant.secrets if not environ.get(name)]:
        raise Obstacle(
            f"`deploy.{tenant}.secrets` names {listing(missing)}, which this worker lacks."
        )
    secrets = {name: environ[name] for name in grant.secrets}
    # On standard input, since a sandbox's variables show in its host's list of processes.
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in secrets.items())
    argv, env = (
        ["/bin/sh", "-c", 'eval "$(cat)"; exec "$@"', "sh", *in_bash(script)],
        attempt.config.env,
    )
    command = Command(
        argv, env, os.fsencode(exports), said, None, DEPLOY_SECONDS, sockets=[EGRESS_SOCKET]
    )
    with set_up(attempt, attempt.tip) as clone, clone.egress(grant.egress) as proxy:
        attempt.require_lease()
        status = clone.run(command)
    output = said.text.partition("\n")[2] if said.overflowed else said.text  # half of a secret
    lines = {line.strip() for secret in secrets.values() for line in secret.splitlines()}
    for line in sorted(filter(None, lines), key=len, reverse=True):
        output = output.replace(line, "[secret]")
    attempt.log.write(output)
    if status != 0:
        how = f"did not finish in {DEPLOY_SECONDS} s" if status is None else "failed"
        hosts = f"\nIt asked for {listing(proxy.refused)}, which `deploy.{tenant}.egress` lacks."
        raise Obstacle(f"`deploy` {how}: {tail(output, 1200)}{hosts * bool(proxy.refused)}")


def _trouble(attempt: Attempt, commit: str, also: list[str]) -> str:
    others = children_of(attempt.store, discovery_of(attempt.store, attempt.ticket))
    flags = filter(None, (Release.of(each).flag for each in others if each.state == RELEASED))
    on = [*flags, *also]
    for name, probe in smoke_and_scan(environment_of(attempt)).items():
        attempt.log.write(f"Running `{name}`")
        if not (sight := look(attempt, commit, probe, on, deployed=True)).holds:
            return f"`{name}` fails: {sight.output or 'it printed nothing'}"
    return ""


def _turn_on(attempt: Attempt) -> TurnedOn:
    release, unleash = Release.of(attempt.ticket), Unleash(attempt.platform.settings.environ)
    settles_in = _REFRESH_SECONDS * bool(environment_of(attempt).url)
    attempt.require_lease()
    unleash.turn_on(release.flag, f"{attempt.ticket.title}. Approved by {release.approver}.")
    return TurnedOn(environment=unleash.environment, settles_in=settles_in)


def _scan(attempt: Attempt) -> Scanned:
    release = Release.of(attempt.ticket)
    try:
        attempt.look_again()  # which brings the commit to this host
        return Scanned(trouble=_trouble(attempt, release.commit, [release.flag]))
    except (BadInput, Fault, Obstacle) as error:  # a flag does not stay on unscanned
        return Scanned(trouble=f"it could not be scanned. {error}")


def _turn_off(attempt: Attempt) -> TurnedOff:
    attempt.require_lease()
    Unleash(attempt.platform.settings.environ).turn_off(Release.of(attempt.ticket).flag)
    return TurnedOff()


DEPLOY = PlatformStep(name="deploy", role=PLATFORM, perform=_deploy)
TURN_ON = PlatformStep(name="turn_on", role=PLATFORM, perform=_turn_on)
SCAN = PlatformStep(name="scan", role=PLATFORM, perform=_scan)
TURN_OFF = PlatformStep(name="turn_off", role=PLATFORM, perform=_turn_off)
