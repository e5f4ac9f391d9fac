"""Make a suite's cases from a repository's past commits."""

from collections.abc import Callable, Iterator

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.text import clip, one_line, printable, slugify
from harness.checks.base_rules import load_repo_config
from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.git.lfs import uses_lfs
from harness.git.mirror import GitMirror
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.features.learning.benchmark.grading import list_passing, select_graded_checks

MAX_COMMITS, MAX_LINES = 200, 400
CASE_USD = 3.0


def derive_cases(
    clones: WorkspaceCloneFactory, tip: str, fallback_config: str, log: Callable[[str], None]
) -> Iterator[dict[str, object]]:
    """A case for each small commit with a test that fails without its code, latest first."""
    mirror = clones.mirror
    args = ("rev-list", "--first-parent", "--parents", f"--max-count={MAX_COMMITS}", tip)
    for commit, *parents in map(str.split, mirror.git(*args).splitlines()):
        if not parents or mirror.count_changed_lines(parents[0], commit) > MAX_LINES:
            continue
        message = printable(mirror.git("log", "-1", "--no-show-signature", "--format=%B", commit))
        subject = one_line(message.partition("\n")[0], 70)
        try:
            _require_plain_files(mirror, parents[0])
            config = load_repo_config(mirror, commit, commit[:10], fallback_config).config
            comparison = ChangeTrees(mirror, config, parents[0], commit)
            if not (subject and comparison.code_edits and comparison.test_edits):
                continue
            is_proved = _has_fail_to_pass_test(comparison, CheckRunner(clones, config))
        except (InputError, NeedsOperatorError) as error:
            log(f"{commit[:10]} left out: {one_line(str(error))}")
            continue
        outcome = "taken" if is_proved else "left out, as no test needs it"
        log(f"{commit[:10]} {outcome}: {subject}")
        if is_proved:
            yield {
                "name": f"{commit[:7]}-{slugify(subject, 30)}".rstrip("-"),
                "task": clip(message.strip(), 8000),
                "usd": CASE_USD,
                "repository": mirror.source,
                "commit": commit,
            }


def _require_plain_files(mirror: GitMirror, commit: str) -> None:
    """A case gets a repository of its own, which holds nothing but a copy of the tree."""
    files = mirror.list_files(commit)
    if any(entry.is_submodule for entry in files.values()) or uses_lfs(mirror, files):
        raise InputError("A case cannot have submodules or Git LFS files.")


def _has_fail_to_pass_test(comparison: ChangeTrees, runner: CheckRunner) -> bool:
    found = False
    for check in select_graded_checks(comparison.config):
        green = list_passing(runner.run(check, comparison.head_tree, comparison.head, "the commit"))
        if not green:
            raise NeedsOperatorError(f"nothing of `{check.name}` passes on it.")
        red = runner.run(check, comparison.red_tree, comparison.base, "its tests alone")
        found |= bool(green - list_passing(red))
    return found
