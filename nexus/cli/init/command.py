"""The command: write a new `openflows.toml`, or try an existing one and show what it lacks."""

from pathlib import Path
from typing import Annotated

import typer

from harness.base.errors import InputError, PlatformError
from harness.checks.base_rules import detect_projects_at
from harness.config.parsing import read_text
from harness.config.registry import load_registry
from harness.config.repo_config import CONFIG_FILE, RepoConfig, parse_config
from harness.git.command import Git
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.languages.catalog import DETECTED_KINDS
from harness.languages.project import list_worth_retrying, propose_config
from harness.sandbox.programs import list_missing_programs
from harness.sandbox.providers.factory import create_provider
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.cli import env
from nexus.cli.init import agent
from nexus.cli.init.gates import AdoptedGates, adopt_gates, try_with_gates
from nexus.cli.init.output import print_commands, print_summary
from nexus.cli.init.trial import AccessDeclinedError, ConfigTrial, TrialFailedError
from nexus.cli.options import Repo
from nexus.cli.terminal import say
from nexus.onboarding.config_file import EXAMPLE, amend_text, render_config, render_diff
from nexus.onboarding.summary import TrialResults
from nexus.onboarding.toolchains import required_programs
from nexus.protocol.tasks import check_budget

_AGAIN = "run `openflows init` again"


def init(
    repo: Repo = ".",
    yes: Annotated[
        bool, typer.Option("--yes", help="Accept the mounts, mirrors and hosts.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Add new gates to an existing file.")
    ] = False,
    budget: Annotated[
        float | None,
        typer.Option(metavar="USD", help="If detection fails, FORGE may spend this on the file."),
    ] = None,
) -> int:
    settings, root = env.load_settings(), find_repo_root(repo)
    check_budget(budget)
    if Git(root)("rev-parse", "--is-bare-repository") == "true":
        raise InputError(f"{root} is a bare repository. Run `openflows init` in a clone of it.")
    registry = load_registry(settings)
    host, base = LocalCodeHost(settings, str(root)), find_default_branch(root)
    tip, path = host.fetch(base), root / CONFIG_FILE
    clones = WorkspaceCloneFactory(settings, registry.workspace, host.mirror, tools=registry.tools)
    trial = ConfigTrial(clones, base, tip, detect_projects_at(host.mirror, tip), yes)
    text = read_text(path) if path.exists() or path.is_symlink() else None
    # A file that an earlier run left, and that nobody has edited or committed, is not yet theirs.
    is_a_draft = text == render_config(propose_config(trial.projects)) and budget
    try:
        if text is None or (is_a_draft and CONFIG_FILE not in trial.files.paths):
            works = _write_new(trial, path, base, budget)
        else:
            works = _try_existing(trial, path, text, update)
    except AccessDeclinedError:
        return 3
    if works and host.mirror.read(tip, CONFIG_FILE) != path.read_bytes():
        say(f"\nCommit {CONFIG_FILE} to {base}: OpenFlows reads it from there.")
    return 0 if works else 1


def _write_new(trial: ConfigTrial, path: Path, base: str, budget: float | None) -> bool:
    if not trial.projects:
        kinds = f"{', '.join(DETECTED_KINDS[:-1])} or {DETECTED_KINDS[-1]}"
        problem = f"Found no {kinds} tests on {base} in {path.parent}."
        budget = agent.choose_budget(trial, budget, problem)
        if budget and _write_with_forge(trial, path, budget, problem):
            return True
        say(f"\nHere is a whole {CONFIG_FILE} to edit:\n\n{EXAMPLE}")
        raise InputError(f"{problem} Write {CONFIG_FILE} from the example, and {_AGAIN}.")
    detected = trial.projects
    try:
        adopted, results = _try_detected(trial)
    except TrialFailedError as error:
        trial.projects = detected
        text = render_config(config := propose_config(detected))
        if budget := agent.choose_budget(trial, budget, "What was detected does not work."):
            tried = f"This was detected, and does not work:\n\n{text}\n{error}"
            if _write_with_forge(trial, path, budget, tried):
                return True
        _require_programs(trial, [name for project in detected for name in project.programs])
        _write(path, text)
        return _ask_to_mend(trial, config)
    _write(path, render_config(adopted.config))
    print_summary(results, adopted.left_out)
    return True


def _try_detected(trial: ConfigTrial) -> tuple[AdoptedGates, TrialResults]:
    """Try what was detected, and failing that the same tests set up in another way."""
    while True:
        projects, config = trial.projects, propose_config(trial.projects)
        policy = trial.clones.policy
        failed = [p for p in projects if p.fallback and list_missing_programs(p.programs, policy)]
        if not failed:
            _require_programs(trial, [name for project in projects for name in project.programs])
            say(f"Found {', '.join(project.name for project in projects)}.")
            print_commands(config)
            _check_sandbox(trial)
            try:
                return try_with_gates(trial, adopt_gates(trial, config))
            except TrialFailedError as error:
                if not (failed := list_worth_retrying(projects, error.checks)):
                    raise
            ways = dict.fromkeys(project.fallback_way for project in failed)
            say(f"\nThat does not work. Trying {', and '.join(ways)}.")
        trial.projects = [(p.fallback if p in failed else None) or p for p in projects]


def _write_with_forge(trial: ConfigTrial, path: Path, budget: float, tried: str) -> bool:
    _check_sandbox(trial)
    if not (proposal := agent.ask_forge(trial, path.parent, budget, tried)):
        return False
    say("FORGE proposes:")
    print_commands(config := proposal.parse())
    try:
        adopted, results = try_with_gates(trial, adopt_gates(trial, config), proposal.failure)
    except TrialFailedError:
        say("FORGE's file does not work, so it is not written.")
        return False
    except AccessDeclinedError:
        # It was paid for, so it is kept, under a name that does not count.
        _write(draft := path.with_name(f"{CONFIG_FILE}.proposed"), render_config(config))
        say(f"It has not been tried. To go on with it, first rename {draft.name} to {CONFIG_FILE}.")
        raise
    if "reported" not in results.self_tests.values():
        say("FORGE's file did not report a planted failure, so it is not written.")
        return False
    _write(path, render_config(adopted.config))
    print_summary(results, adopted.left_out)
    say("\nA model wrote this file, so read it first.")
    return True


def _try_existing(trial: ConfigTrial, path: Path, text: str, update: bool) -> bool:
    config = parse_config(text, str(path))
    if not config.checks:
        raise InputError(
            f"{path} declares no checks. Add a `[[checks]]` table with `name` and `run`, or "
            f"delete the file and {_AGAIN}."
        )
    say(f"Keeping {path}:")
    print_commands(config)
    _check_sandbox(trial)
    try:
        adopted = adopt_gates(trial, config, text, may_widen=update)
        if is_applied := update and amend_text(text, config, adopted.config) is not None:
            adopted, results = try_with_gates(trial, adopted)
        else:
            results = trial.try_config(config)
    except TrialFailedError:
        return _ask_to_mend(trial, config)
    _print_other_tests(trial, config)
    if (amended := amend_text(text, config, adopted.config)) is None:
        diff = render_diff(render_config(config), render_config(adopted.config))
        say(f"\n{diff}\nThe file's layout leaves no safe place for that, so add it yourself.")
    elif amended != text:
        say(f"\n{render_diff(text, amended)}")
        if update:
            _write(path, amended)
        else:
            say("To make that change, run `openflows init --update`.")
    waiting = [] if is_applied else [gate.leave_out("") for gate in adopted.gates]
    print_summary(results, [*waiting, *adopted.left_out])
    return True


def _print_other_tests(trial: ConfigTrial, config: RepoConfig) -> None:
    """Nothing tells a person's edit from an older guess, so their commands are never replaced."""
    detected, commands = propose_config(trial.projects), [check.run for check in config.checks]
    if detected.setup not in config.setup or any(c.run not in commands for c in detected.checks):
        say("\nYour commands are kept. A new file would have these:")
        print_commands(detected)


def _check_sandbox(trial: ConfigTrial) -> None:
    policy = trial.clones.policy
    create_provider(trial.clones.settings, policy).check(policy.mounts)


def _require_programs(trial: ConfigTrial, programs: list[str]) -> None:
    if missing := list_missing_programs(programs, trial.clones.policy):
        raise PlatformError(f"`{missing[0]}` is not on PATH. Install it, and {_AGAIN}.")


def _ask_to_mend(trial: ConfigTrial, config: RepoConfig) -> bool:
    # Only now, since a person's `setup` may have been meant to install it.
    _require_programs(trial, list(required_programs(trial.projects, config)))
    say(f"\nMend {CONFIG_FILE}, and {_AGAIN}.")
    return False


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    say(f"\nWrote {path}.")
