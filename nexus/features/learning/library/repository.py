"""Create, update and revert the library. Each commit is built in the mirror, then lands whole.

The shipped versions form a line of commits of their own, which is merged in like any upstream.
"""

from collections.abc import Sequence
from importlib.metadata import version

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.settings import Settings
from harness.base.text import format_list, one_line
from harness.git.command import Git, config_as_env
from harness.git.mirror import GitIdentity
from harness.hosts.local import LocalCodeHost
from harness.prompts.snapshot import PromptLibrarySnapshot, shipped_prompts
from harness.runner.engine import FlowCatalog
from nexus.features.learning.library.active_version import MAIN
from nexus.features.learning.library.lint import lint_commit

SHIPPED_BRANCH = "shipped"  # a branch, for merging by hand
_TRAILER = "Shipped-library: "


class LibraryConflictError(NotAllowedError):
    exit_status = 1


class LibraryRepository:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.library
        self._git, self._host = Git(self.folder), LocalCodeHost(settings, str(self.folder))

    @property
    def exists(self) -> bool:
        return (self.folder / ".git").exists() and not self._host.is_empty()

    @property
    def tip(self) -> str:
        if not self.exists:
            raise InputError("You have no library yet. Begin one with `openflows library init`.")
        return self._host.fetch(MAIN)

    def create(self) -> None:
        if not (self.folder / ".git").exists():
            if self.folder.exists() and any(self.folder.iterdir()):
                raise InputError(f"{self.folder} holds files, and is no git repository. Move it.")
            self.folder.mkdir(parents=True, exist_ok=True)
            self._git("init", "--quiet", f"--initial-branch={MAIN}")
        self._land("", self._commit_release(self._write_shipped_tree(), []))

    def read_working_files(self) -> PromptLibrarySnapshot:
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return PromptLibrarySnapshot.from_folder(self.folder, listed.split("\0")[:-1])

    def list_uncommitted(self) -> list[str]:
        rows = self._git("status", "--porcelain", "-z", "--no-renames").split("\0")[:-1]
        return [row[3:] for row in rows]

    def list_edited(self) -> list[str]:
        edits = self._host.mirror.list_edits(self._find_last_shipped(), self.tip)
        return [edit.path for edit in edits]

    def is_behind(self) -> bool:
        return self._host.mirror.get_tree(self._find_last_shipped()) != self._write_shipped_tree()

    def read_subject(self, commit: str) -> str:
        return one_line(self._git.try_run("log", "-1", "--format=%s", commit, "--") or "")

    def diff(self, old: str, new: str) -> str:
        """By default from the shipped version that was last merged, to the files as they are."""
        start = self._find_last_shipped()
        commits = self._host.fetch_revisions(old or start, *filter(None, [new]))
        patch = self._git.output(
            "diff",
            "--no-ext-diff",
            "--no-color",
            *commits,
            "--",
            env=config_as_env({"core.quotePath": "false"}),
        )
        return patch.decode(errors="replace")

    def update(self, catalog: FlowCatalog) -> bool:
        """Merge in the shipped library. False if there was nothing newer."""
        mirror, tip, last = self._host.mirror, self.tip, self._find_last_shipped()
        if (shipped := self._write_shipped_tree()) == mirror.get_tree(last):
            return False
        newer = self._commit_release(shipped, [last])
        tree, clashing = mirror.merge(tip, newer)
        settled = self._carry_additions(clashing, last, newer)
        tree = mirror.with_files(tree, settled)
        conflicts = [path for path in clashing if path not in settled]
        message = f"Merge the library that OpenFlows {version('openflows')} ships\n"
        merged = newer if tip == last else mirror.commit(tree, [tip, newer], message)
        if conflicts:
            why = f"The newer version conflicts with your edits in {format_list(conflicts, 20)}."
        elif problems := lint_commit(mirror, merged, catalog):
            why = f"Merged with the newer version, it fails lint. {problems[0]}"
        else:
            self._land(tip, merged)
            return True
        self._host.push(SHIPPED_BRANCH, newer, self._host.get_tip(SHIPPED_BRANCH))
        raise LibraryConflictError(
            f"{why} Nothing was changed, and your library stays in force. To settle it, run "
            f"`git merge {SHIPPED_BRANCH}` in {self.folder}, mend the files, and commit."
        )

    def _carry_additions(self, paths: Sequence[str], last: str, newer: str) -> dict[str, bytes]:
        """Where the operator only added to a file's end, put that after its new text."""
        settled, tip = {}, self.tip
        for path in paths:
            old, new, own = (self._host.mirror.read(commit, path) for commit in (last, newer, tip))
            if old and new and own and own.startswith(old):
                settled[path] = new + own.removeprefix(old)
        return settled

    def revert(self, revision: str, person: str) -> str:
        """Undo one commit with a new one, and return the commit that was undone."""
        mirror, tip = self._host.mirror, self.tip
        [commit] = self._host.fetch_revisions(revision or MAIN)
        parent = mirror.git.try_run("rev-parse", "--verify", "--quiet", f"{commit}^")
        if not parent or not mirror.contains(tip, commit):
            why = f"is not on {MAIN}" if parent else "began the library"
            raise InputError(f"{commit[:10]} {why}, so it cannot be reverted.")
        # Two temporary children of the commit make it the merge's base.
        sides = (mirror.commit(mirror.get_tree(c), [commit], "Stand-in") for c in (tip, parent))
        tree, conflicts = mirror.merge(*sides)
        if conflicts:
            raise LibraryConflictError(
                f"Later commits changed the same lines of {format_list(conflicts)}. Nothing was "
                f"changed. Revert those first, or use `git revert` in {self.folder}."
            )
        if tree == mirror.get_tree(tip):
            raise NotAllowedError(f"{commit[:10]} is undone already.")
        text = f'Revert "{self.read_subject(commit)}"\n\nThis reverts commit {commit}.'
        message = f"{text}\n\nApproved-by: {person}\n"
        self._land(tip, mirror.commit(tree, [tip], message))
        return commit

    def _find_last_shipped(self) -> str:
        ours = (f"--author={GitIdentity.for_role('nexus').email}", f"--grep=^{_TRAILER}")
        tip, git = self.tip, self._host.mirror.git
        if not (found := git("rev-list", "--max-count=1", "--topo-order", *ours, tip)):
            raise NeedsOperatorError(f"{self.folder} was not begun by `openflows library init`.")
        return found

    def _write_shipped_tree(self) -> str:
        mirror = self._host.mirror
        return mirror.with_files(mirror.write_empty_tree(), shipped_prompts().files)

    def _commit_release(self, tree: str, parents: list[str]) -> str:
        release = version("openflows")
        message = f"The library that OpenFlows {release} ships\n\n{_TRAILER}{release}\n"
        return self._host.mirror.commit(tree, parents, message)

    def _land(self, tip: str, commit: str) -> None:
        if not self._host.advance_base(MAIN, tip, commit):
            raise NotAllowedError("The library has just changed. Run this again.")
