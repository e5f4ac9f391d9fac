"""Run the product and a command against it, in a clean sandbox that no agent has been in."""

import io
import shlex
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from harness.base.errors import NeedsOperatorError
from harness.base.text import tail
from harness.checks.change_trees import can_reuse_result
from harness.config.repo_config import DESIGN_FILE, Check
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import OUT, OutputBuffer
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.services import with_services
from nexus.features import probes
from nexus.features.goals import state
from nexus.features.goals.schemas import GoalHardCheck, GoalPlan
from nexus.features.goals.state import CriterionEvidence, GoalState, HardCheckResult
from nexus.features.probes import ProbeResult

PICTURES_DIR = f"{OUT}/pictures"
MAX_PICTURES, _MAX_PICTURE_BYTES = 4, 8 << 20
_PNG = b"\x89PNG\r\n\x1a\n"
_MAX_OUTPUT = 1500


def update_evidence(old: CriterionEvidence, result: ProbeResult, tree: str) -> CriterionEvidence:
    output = tail(result.output, _MAX_OUTPUT)
    return old.replace(status=result.status, output=output, pictures=result.pictures, tree=tree)


def _build_probe_argv(plan: GoalPlan, run: str) -> Sequence[str]:
    """A command that starts the product afresh, if it has a server, and then runs `run`."""
    start, port = (plan.server.run, plan.server.port) if plan.server else ("", 0)
    script = f'mkdir -p {PICTURES_DIR} && exec "$@"'
    argv = ["/bin/sh", "-c", script, "sh", *probes.wrap_in_bash(run)]
    return probes.with_product_server(argv, start, port, [f"PICTURES={PICTURES_DIR}"])


def build_probe_command(plan: GoalPlan, run: str) -> str:
    return shlex.join(_build_probe_argv(plan, run))


def to_repo_checks(plan: GoalPlan) -> Iterator[Check]:
    """The hard checks, in the form in which SENTINEL and the merge queue run them."""
    for hard in plan.hard_checks:
        yield probes.to_check(hard.name, build_probe_command(plan, hard.run), hard.tools)


def observe(attempt: Attempt, run: str, tools: Sequence[str]) -> ProbeResult:
    """Run a judge's command. A tool that is unavailable fails only the command, not the step."""
    try:
        return _run_probe(attempt, run, tools)
    except NeedsOperatorError as error:
        if not tools:
            raise
        return ProbeResult(None, str(error))


def _run_probe(attempt: Attempt, run: str, tools: Sequence[str]) -> ProbeResult:
    """Run a command against the product at the ticket's pinned commit."""
    goal, config = GoalState.of(attempt.ticket), attempt.config
    tree = attempt.mirror.get_tree(attempt.tip)
    with probes.open_clean_clone(attempt, attempt.tip) as clone:
        if failure := clone.set_up(config, tree, trusted=True):
            return ProbeResult(None, str(failure))
        if goal.design_file:  # restore the agreed version, in case a ticket has edited it
            clone.run_script('mkdir -p "$(dirname "$1")"', DESIGN_FILE, stdout=OutputBuffer())
            design = attempt.mirror.git.output("cat-file", "blob", goal.design_file)
            clone.write_file(DESIGN_FILE, design)
        argv = with_services(config.services, _build_probe_argv(goal.agreed, run))
        pictures = partial(_store_pictures, attempt, clone)
        return probes.run_probe(clone, argv, config.env, tools, 8000, collect_pictures=pictures)


def _store_pictures(attempt: Attempt, clone: WorkspaceClone) -> tuple[str, ...]:
    archive, found = OutputBuffer(_MAX_PICTURE_BYTES), list[bytes]()
    script = f"tar --create --sort=name --directory {PICTURES_DIR} . | head -c {_MAX_PICTURE_BYTES}"
    clone.run_script(script, stdout=archive, stderr=OutputBuffer())
    # Past the limit, the archive is cut short in the middle of a picture.
    with (
        suppress(tarfile.TarError),
        tarfile.open(fileobj=io.BytesIO(archive.data), mode="r:") as tar,
    ):
        for file in filter(None, (tar.extractfile(member) for member in tar if member.isreg())):
            found.append(file.read())
    pictures = [content for content in found if content.startswith(_PNG)]
    return tuple(map(attempt.put_blob, pictures[:MAX_PICTURES]))


def require_start_in_base(attempt: Attempt) -> None:
    """Raise if the base has lost the commit that the goal began at: its PR would bring it back."""
    if start := GoalState.of(attempt.ticket).start:
        attempt.require_in_base(start, attempt.host.fetch(attempt.ticket.base))


def run_hard_checks(attempt: Attempt) -> state.HardChecksRun:
    """The part of a round that needs no model: run the hard checks, and refresh stale evidence."""
    goal = GoalState.of(attempt.ticket)
    require_start_in_base(attempt)
    attempt.record(state.CommitPinned(commit=attempt.host.fetch(goal.branch)))
    tip = attempt.refresh_base()
    tree, outcomes = attempt.mirror.get_tree(tip), []
    for check in attempt.config.checks:
        result = attempt.checks.run(check, tree, tip, "the product")
        output = "" if result.is_green else tail(f"{result.output}\n{result.problem}", _MAX_OUTPUT)
        outcomes.append(HardCheckResult(name=check.name, passes=result.is_green, output=output))
    if goal.agreed.server:
        outcomes.append(
            _run_hard_check(attempt, GoalHardCheck(name=state.STARTUP_CHECK, run="true"))
        )
    starts = not goal.agreed.server or outcomes[-1].passes
    due = [hard for hard in goal.agreed.hard_checks if hard.stage <= goal.stage and starts]
    outcomes += [_run_hard_check(attempt, hard) for hard in due]

    evidence, carried = {}, []
    for name, seen in goal.evidence.items():
        # A judge listed the files that the evidence depends on. The last stage does not trust that.
        must_rerun = goal.is_last_stage and seen.command and seen.tree != tree
        is_reusable = seen.holds and can_reuse_result(attempt.mirror, seen.tree, tree, seen.files)
        if starts and is_reusable and not must_rerun:
            evidence[name] = seen
            carried.append(name)
        elif starts and seen.command:
            attempt.log.write(f"Observing {name} again")
            evidence[name] = update_evidence(seen, observe(attempt, seen.command, seen.tools), tree)
    return state.HardChecksRun(checks=tuple(outcomes), evidence=evidence, carried=tuple(carried))


def _run_hard_check(attempt: Attempt, hard: GoalHardCheck) -> HardCheckResult:
    attempt.log.write(f"Running the hard check `{hard.name}`")
    result = _run_probe(attempt, hard.run, hard.tools)
    passes, output = result.passed, "" if result.passed else tail(result.output, _MAX_OUTPUT)
    return HardCheckResult(name=hard.name, passes=passes, output=output, pictures=result.pictures)
