"""`init`: write `openflows.toml`, try it in a real sandbox, and offer what it turns out to need."""

import json
import sys
from dataclasses import replace

import tomli_w
import typer

from harness.checks.projects import Project, config_for
from harness.checks.rules import projects_at
from harness.errors import BadInput
from harness.hosts.local import LocalHost
from harness.hosts.locate import default_branch, locate
from harness.records.config import CONFIG_FILE, RepoConfig, parse_config
from harness.records.documents import read_text
from harness.records.evidence import CheckResult
from harness.records.registry import WorkspacePolicy, load_registry, read_own_registry
from harness.settings import Settings
from harness.text import count, tail
from harness.workspaces.clones import Clones, provider_for
from nexus.cli import opening
from nexus.cli.terminal import say
from nexus.engine.trial import Needs, mounts_for, try_checks, try_setup

_ROUNDS = 6  # a package manager asks for its hosts one after another
_HEADER = "# How OpenFlows sets up and checks this repository. It is read from the base branch.\n"


def init(repo: str, accept: bool) -> int:
    settings, root = opening.settings(), locate(repo)
    policy = load_registry(settings).workspace
    host, base = LocalHost(settings, str(root)), default_branch(root)
    tip = host.fetch(base)
    projects = projects_at(host.mirror, tip)
    path = root / CONFIG_FILE
    if path.exists():
        say(f"Keeping {path}.")
    elif projects:
        path.write_text(_as_toml(config_for(projects)))
        say(f"Found {', '.join(project.name for project in projects)}. Wrote {path}.")
    else:
        raise BadInput(
            f"Found no pytest, npm, pnpm, Go or Cargo tests on {base} in {root}. Write "
            f"{CONFIG_FILE} yourself: a `[[checks]]` table with `name` and `run` is enough."
        )
    config = parse_config(read_text(path), str(path))
    provider_for(settings, policy).check(policy.mounts)
    status = _try(Clones(settings, policy, host.mirror), tip, config, projects, accept)
    if host.mirror.read(tip, CONFIG_FILE) != path.read_bytes():
        say(f"\nCommit {CONFIG_FILE} to {base}: OpenFlows reads it from there.")
    return status


def _try(
    clones: Clones, tip: str, config: RepoConfig, projects: list[Project], accept: bool
) -> int:
    needs = Needs(mounts=mounts_for(projects, config, clones))
    for _ in range(_ROUNDS):
        if needs.mounts or needs.egress:
            if not _offer(clones.settings, clones.policy, needs, accept):
                return 3
            clones = replace(clones, policy=load_registry(clones.settings).workspace)
        say("\nTrying it in a sandbox.")
        failure, needs = try_setup(clones, tip, config, projects)
        if failure is None:
            results = try_checks(clones, tip, config)
            usable = [_tell(name, result) for name, result in results.items()]
            return 0 if all(usable) else 1
        if not needs.egress:
            break
    say(f"{failure}\nMend `setup` in {CONFIG_FILE}, and run `openflows init` again.")
    return 1


def _offer(settings: Settings, policy: WorkspacePolicy, needs: Needs, accept: bool) -> bool:
    """Only the operator widens a sandbox, so nothing is added without their word."""
    say("\nThe sandbox needs:")
    for mount in needs.mounts:
        say(f"  to read   {mount}")
    for host in needs.egress:
        say(f"  to reach  {host}")
    question = f"Allow that for every repository, in {settings.registry}?"
    if not (accept or (sys.stdin.isatty() and typer.confirm(question))):
        say(f"To allow that in {settings.registry}, run `openflows init --yes`.")
        return False
    own = read_own_registry(settings)
    own["workspace"] = own.get("workspace", {}) | {
        "mounts": [*policy.mounts, *needs.mounts],
        "egress": [*policy.egress, *needs.egress],
    }
    target = settings.registry.resolve()
    draft = target.with_name(f"{target.name}.new")
    draft.write_text(json.dumps({"version": 1} | own, indent=2, ensure_ascii=False) + "\n")
    draft.replace(target)
    say(f"Added to {settings.registry}.")
    return True


def _tell(name: str, result: CheckResult) -> bool:
    """Whether the check can serve as evidence. Tests that fail already do not prevent that."""
    usable = not result.problem and (bool(result.having("passed")) or result.status == 0)
    if not usable:
        why = result.problem or f"exit status {result.status}, and no test passed"
        say(f"`{name}` does not work: {why}.\n{tail(result.output, 1500)}")
    elif result.tests:
        failed = len(result.having("failed"))
        passed = count(len(result.having("passed")), "test")
        say(f"`{name}`: {passed} passed and {failed} failed, in {result.seconds:.1f} s.")
    else:
        say(f"`{name}` passes, but reports no single tests, so its evidence is weaker.")
    return usable


def _as_toml(config: RepoConfig) -> str:
    data = config.model_dump(exclude_defaults=True)
    checks = [f"\n[[checks]]\n{tomli_w.dumps(check)}" for check in data.pop("checks")]
    return "".join([_HEADER, tomli_w.dumps(data), *checks])
