"""See whether a check reports a failure that is planted in a commit on which it works."""

from typing import Literal

from pydantic import Field

from harness.base.record import Record
from harness.checks.canary import choose_neighbours
from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.config.repo_config import Check
from harness.tickets.evidence import CheckResult

SelfTestOutcome = Literal["reported", "missed", "unavailable"]


class BreakingEdit(Record):
    """An edit that makes a test fail, for a language in which no canary can be written."""

    path: str = Field(max_length=1000)
    old: str = Field(min_length=1, max_length=4000)
    new: str = Field(max_length=4000)


def is_usable(result: CheckResult) -> bool:
    """Whether a check works. Failing tests do not prevent that."""
    return not result.problem and (result.status == 0 or bool(result.ids_with("passed")))


def run_self_test(
    runner: CheckRunner, check: Check, commit: str, edit: BreakingEdit | None = None
) -> SelfTestOutcome:
    """Plant a canary. Only if there is no place for one, make the `edit`."""
    mirror = runner.clones.mirror
    trees = ChangeTrees(mirror, runner.config, commit, commit)
    base, label = runner.run(check, trees.base_tree, commit, "the base"), "a planted failure"
    if neighbours := choose_neighbours(check, trees, base):
        # Some commands fail when files are hidden, which only a report can tell from a canary.
        few = [] if check.report == "none" else [Selection.of_definitions(neighbours)]
        runs = (
            runner.run(check, trees.base_tree, commit, label, selection=each, canaries=neighbours)
            for each in (*few, None)
        )
        return "reported" if any("failed" in run.canaries for run in runs) else "missed"
    entry = trees.base_files.get(edit.path) if edit else None
    if not (edit and entry and entry.is_file and trees.kinds.classify(edit.path) == "test"):
        return "unavailable"
    source = (mirror.read(commit, edit.path) or b"").replace(
        edit.old.encode(), edit.new.encode(), 1
    )
    tree = mirror.edit_tree(trees.base_tree, {edit.path: mirror.write_blob(source, entry.mode)})
    broken = runner.run(check, tree, commit, label)
    if check.report == "none":
        return "reported" if broken.status and not broken.problem else "missed"
    return "reported" if broken.ids_with("failed") & base.ids_with("passed") else "missed"
