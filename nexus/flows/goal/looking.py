"""Run the product and a command against it, in a clean sandbox that no agent has been in."""

import io
import shlex
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.checks.carrying import still_stands
from harness.checks.reserved import DESIGN_FILE
from harness.disk import DiskLimitExceeded
from harness.errors import Obstacle
from harness.records.config import Check
from harness.steps.attempt import Attempt
from harness.text import tail
from harness.workspaces.clones import Clone
from harness.workspaces.mirror import Identity
from harness.workspaces.protocol import OUT, Capture, Command
from harness.workspaces.services import with_services
from nexus.flows.goal.answers import HardCheck, Plan
from nexus.flows.goal.facts import (
    START,
    Checked,
    CheckOutcome,
    Evidence,
    Goal,
    Pinned,
)
from nexus.flows.product import LOOK_SECONDS, in_bash, what_it_said, with_the_product

PICTURES = f"{OUT}/pictures"
MOST_PICTURES, _MOST_PICTURE_BYTES = 4, 8 << 20
_PNG = b"\x89PNG\r\n\x1a\n"
_OUTPUT_KEPT = 1500


class Sight(NamedTuple):
    status: int | None
    output: str
    pictures: tuple[str, ...] = ()  # blobs

    def as_evidence(self, earlier: Evidence, tree: str) -> Evidence:
        output = tail(self.output, _OUTPUT_KEPT)
        return earlier.but(status=self.status, output=output, pictures=self.pictures, tree=tree)


def _against_the_product(plan: Plan, run: str) -> Sequence[str]:
    """A command that starts the product afresh, if it has a server, and then runs `run`."""
    start, port = (plan.server.run, plan.server.port) if plan.server else ("", 0)
    argv = ["/bin/sh", "-c", f'mkdir -p {PICTURES} && exec "$@"', "sh", *in_bash(run)]
    return with_the_product(argv, start, port, [f"PICTURES={PICTURES}"])


def with_its_product(plan: Plan, run: str) -> str:
    return shlex.join(_against_the_product(plan, run))


def as_checks(plan: Plan) -> Iterator[Check]:
    """The hard checks, in the form in which SENTINEL and the merge queue run them."""
    for hard in plan.hard_checks:
        run = with_its_product(plan, hard.run)
        yield Check(
            name=hard.name, run=run, report="none", tools=hard.tools, timeout_seconds=LOOK_SECONDS
        )


def observe(attempt: Attempt, run: str, tools: Sequence[str]) -> Sight:
    """A judge's command. If its tool needs a person, the judge may try another or ask one."""
    try:
        return _look(attempt, run, tools)
    except Obstacle as lack:
        if not tools:
            raise
        return Sight(None, str(lack))


def _look(attempt: Attempt, run: str, tools: Sequence[str]) -> Sight:
    """The tree is the ticket's pinned commit."""
    goal, config, said = Goal.of(attempt.ticket), attempt.config, Capture()
    tree = attempt.mirror.tree_of(attempt.tip)
    with attempt.clones.open(attempt.tip, "under-test", Identity.of("nexus")) as clone:
        if failure := clone.set_up(config, tree, trusted=True):
            return Sight(None, str(failure))
        if goal.design_file:  # as it was agreed, whatever a ticket has done to it since
            clone.shell('mkdir -p "$(dirname "$1")"', DESIGN_FILE, stdout=Capture())
            clone.put(DESIGN_FILE, attempt.mirror.git.output("cat-file", "blob", goal.design_file))
        argv = with_services(config.services, _against_the_product(goal.agreed, run))
        command = Command(argv, config.env, stdout=said, timeout=LOOK_SECONDS, uses=tools)
        try:
            status = clone.run(command)
        except DiskLimitExceeded as error:
            return Sight(None, str(error))
        return Sight(
            status, what_it_said(said, status, 8000), tuple(map(attempt.keep, _taken(clone)))
        )


def _taken(clone: Clone) -> list[bytes]:
    archive, found = Capture(_MOST_PICTURE_BYTES), list[bytes]()
    script = f"tar --create --sort=name --directory {PICTURES} . | head -c {_MOST_PICTURE_BYTES}"
    clone.shell(script, stdout=archive, stderr=Capture())
    # Past the limit, the archive is cut short in the middle of a picture.
    with (
        suppress(tarfile.TarError),
        tarfile.open(fileobj=io.BytesIO(archive.data), mode="r:") as tar,
    ):
        for file in filter(None, (tar.extractfile(member) for member in tar if member.isreg())):
            found.append(file.read())
    return [content for content in found if content.startswith(_PNG)][:MOST_PICTURES]


def require_its_start(attempt: Attempt) -> None:
    """The goal's branch has the base's history up to there, and its PR would bring that along."""
    if start := Goal.of(attempt.ticket).start:
        attempt.require_in_the_base(start, attempt.host.fetch(attempt.ticket.base))


def check(attempt: Attempt) -> Checked:
    """All of a round that needs no model: the hard checks, and what earlier evidence is worth."""
    goal = Goal.of(attempt.ticket)
    require_its_start(attempt)
    attempt.record(Pinned(commit=attempt.host.fetch(goal.branch)))
    tip = attempt.look_again()
    tree, outcomes = attempt.mirror.tree_of(tip), []
    for own in attempt.config.checks:
        result = attempt.checks.run(own, tree, tip, "the product")
        output = "" if result.is_green else tail(f"{result.output}\n{result.problem}", _OUTPUT_KEPT)
        outcomes.append(CheckOutcome(name=own.name, passes=result.is_green, output=output))
    if goal.agreed.server:
        outcomes.append(_outcome(attempt, HardCheck(name=START, run="true")))
    starts = not goal.agreed.server or outcomes[-1].passes
    due = [hard for hard in goal.agreed.hard_checks if hard.stage <= goal.stage and starts]
    outcomes += [_outcome(attempt, hard) for hard in due]

    evidence, carried = {}, []
    for name, seen in goal.evidence.items():
        # A judge chose the evidence's files, so no delivery rests on their being all that matters.
        is_due = goal.is_last_stage and seen.command and seen.tree != tree
        stands = seen.holds and still_stands(attempt.mirror, seen.tree, tree, seen.files)
        if starts and stands and not is_due:
            evidence[name] = seen
            carried.append(name)
        elif starts and seen.command:
            attempt.log.write(f"Observing {name} again")
            evidence[name] = observe(attempt, seen.command, seen.tools).as_evidence(seen, tree)
    return Checked(checks=tuple(outcomes), evidence=evidence, carried=tuple(carried))


def _outcome(attempt: Attempt, hard: HardCheck) -> CheckOutcome:
    attempt.log.write(f"Running the hard check `{hard.name}`")
    sight = _look(attempt, hard.run, hard.tools)
    output = "" if sight.status == 0 else tail(sight.output, _OUTPUT_KEPT)
    passes = sight.status == 0
    return CheckOutcome(name=hard.name, passes=passes, output=output, pictures=sight.pictures)
