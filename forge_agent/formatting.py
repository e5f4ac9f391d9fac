"""Commit what the repository's formatters make of FORGE's files, so that no round goes on layout.

It happens before tests are frozen as well as before review, so a frozen test is a formatted one.
"""

from harness.base.errors import PlatformError
from harness.base.text import format_list, tail
from harness.changes import frozen_tests
from harness.checks.change_trees import ChangeTrees
from harness.checks.formatting import format_changed_files
from harness.checks.red_run import find_edited_frozen_tests
from harness.git.mirror import TreeEntry
from harness.runner.attempt import Attempt
from harness.runner.session import AgentSession
from harness.sandbox.protocol import OutputBuffer

_SUBJECT = "Apply the repository's formatters"
_LAST_FORMATTED = "formatted tree"
# The commit is made beside the index, and a file with uncommitted edits keeps them.
_COMMIT = """
export GIT_LITERAL_PATHSPECS=1 GIT_INDEX_FILE=/tmp/index
old=$(git rev-parse HEAD)
git read-tree "$old"
git apply --cached --whitespace=nowarn
new=$(git commit-tree "$(git write-tree)" -p "$old" -m "$1")
unset GIT_INDEX_FILE
git update-ref HEAD "$new" "$old"
shift
for path; do
    if git diff --quiet "$old" -- "$path"; then git checkout --quiet HEAD -- "$path"
    else git reset --quiet HEAD -- "$path"; fi
done
"""


def apply_formatters(session: AgentSession) -> str:
    """Add a commit to the workspace if any file needs one. Return lines for FORGE, if so."""
    attempt = session.attempt
    if not any(check.format for check in attempt.config.checks):
        return ""
    comparison = attempt.compare(session.save_commits())
    if session.memory.get(_LAST_FORMATTED) == comparison.head_tree:
        return ""
    with session.pause_clock():
        entries = format_changed_files(comparison, attempt.checks)
    spared = _find_upset_files(attempt, comparison, entries)
    entries = {path: entry for path, entry in entries.items() if path not in spared}
    tree, reply = attempt.mirror.edit_tree(comparison.head_tree, entries), ""
    if entries:
        patch = attempt.mirror.git.output("diff-tree", "-p", "--binary", comparison.head_tree, tree)
        output = OutputBuffer()
        if session.clone.run_script(_COMMIT, _SUBJECT, *entries, stdin=patch, stdout=output) != 0:
            raise PlatformError(f"Could not commit the formatted files: {tail(output.text, 400)}")
        reply = (
            f"The repository's formatters rewrote {format_list(list(entries))}, in a new commit. "
            "Read such a file before you edit it.\n"
        )
    if spared:
        reply += (
            f"Not formatted, since that would change a frozen test: {format_list(spared)}. If the "
            "formatter's check fails for that, format it yourself and amend the contract.\n"
        )
    session.memory[_LAST_FORMATTED] = tree
    return reply


def _find_upset_files(
    attempt: Attempt, comparison: ChangeTrees, entries: dict[str, TreeEntry]
) -> list[str]:
    """Find the files in which formatting would count as an edit of a frozen test."""
    if not (entries and (before := frozen_tests.get_binding_proof(attempt, comparison))):
        return []
    mirror = attempt.mirror
    tree = mirror.edit_tree(comparison.head_tree, entries)
    formatted = attempt.compare(mirror.commit(tree, [comparison.head], _SUBJECT))
    after = frozen_tests.get_binding_proof(attempt, formatted) or before
    known = find_edited_frozen_tests(comparison, before.frozen)
    edited = find_edited_frozen_tests(formatted, after.frozen)
    return sorted({t.path for key in edited.keys() - known for t in edited[key]} & entries.keys())
