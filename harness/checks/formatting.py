"""Run the repository's formatters on a change, in a sandbox, and collect what they rewrite."""

import os

from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.config.repo_config import Check
from harness.git.lfs import parse_pointer
from harness.git.mirror import TreeEntry
from harness.sandbox.protocol import OutputBuffer

# Only git knows what line endings and filters make of a file, so the edits leave as a commit.
_COMMIT = """
git update-index -z --remove --stdin
git update-ref HEAD "$(git commit-tree "$(git write-tree)" -p HEAD -m Format)"
git rev-parse HEAD^
"""


def as_formatter(check: Check) -> Check:
    """The check, with the command that rewrites files in place of its own."""
    return check.replace(run=check.format, report="none", changed_run="")


def format_changed_files(comparison: ChangeTrees, runner: CheckRunner) -> dict[str, TreeEntry]:
    """Return the new versions of the changed files. What happens to any other is thrown away.

    A formatter runs on the whole tree, so that the repository's own settings choose its files.
    """
    checks = [check for check in comparison.config.checks if check.format]
    changed = {
        path: new
        for path, _, new in comparison.edits
        # The object of a rewritten LFS file would be destroyed with the formatter's sandbox.
        if new and new.is_file and not parse_pointer(comparison.read(new))
    }
    if not (checks and changed):
        return {}
    with runner.prepare(comparison.head_tree, comparison.base) as workspace:
        if workspace.failure:
            return {}
        for check in checks:
            # Some formatters exit with 1 when they change a file, so only a cut-off run is bad.
            result = workspace.run(as_formatter(check), "the changed files, to format them")
            if result.status is None or result.status >= 128:
                return {}
        clone, parent = workspace.clone, OutputBuffer()
        paths = b"".join(os.fsencode(path) + b"\0" for path in changed)
        if clone.run_script(_COMMIT, stdin=paths, stdout=parent, stderr=OutputBuffer()) != 0:
            return {}
        bundle = clone.bundle(parent.text.strip())
    mirror = comparison.mirror
    edits = mirror.list_edits(comparison.head_tree, mirror.get_tree(mirror.unbundle(bundle)))
    return {
        path: new._replace(mode=changed[path].mode)
        for path, _, new in edits
        if path in changed and new and new.is_file and new.oid != changed[path].oid
    }
