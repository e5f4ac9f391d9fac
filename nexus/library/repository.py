"""Begin, update and revert the library. Each result is made in the mirror, and lands whole.

The shipped versions form a line of commits of their own, which is merged in like any upstream.
"""

from importlib.metadata import version

from harness.errors import BadInput, Obstacle, Refusal
from harness.git import Git
from harness.hosts.local import LocalHost
from harness.library.edition import Edition, as_shipped
from harness.library.lint import lint_commit
from harness.settings import Settings
from harness.steps.catalog import Catalog
from harness.text import listing, one_line
from harness.workspaces.mirror import Identity
from nexus.library.adoption import MAIN

SHIPPED = "shipped"  # a branch, for merging by hand
_TRAILER = "Shipped-library: "


class Unmerged(Refusal):
    exit_status = 1


class Library:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.library
        self._git, self._host = Git(self.folder), LocalHost(settings, str(self.folder))

    @property
    def exists(self) -> bool:
        return (self.folder / ".git").exists() and not self._host.is_empty()

    @property
    def tip(self) -> str:
        if not self.exists:
            raise BadInput("You have no library yet. Begin one with `openflows library init`.")
        return self._host.fetch(MAIN)

    def begin(self) -> None:
        if not (self.folder / ".git").exists():
            if self.folder.exists() and any(self.folder.iterdir()):
                raise BadInput(f"{self.folder} holds files, and is no git repository. Move it.")
            self.folder.mkdir(parents=True, exist_ok=True)
            self._git("init", "--quiet", f"--initial-branch={MAIN}")
        self._land("", self._as_a_release(self._shipped_tree(), []))

    def working_files(self) -> Edition:
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return Edition.in_folder(self.folder, listed.split("\0")[:-1])

    def uncommitted(self) -> list[str]:
        rows = self._git("status", "--porcelain", "-z", "--no-renames").split("\0")[:-1]
        return [row[3:] for row in rows]

    def edited(self) -> list[str]:
        return [edit.path for edit in self._host.mirror.edits(self._last_shipped(), self.tip)]

    def is_behind(self) -> bool:
        return self._host.mirror.tree_of(self._last_shipped()) != self._shipped_tree()

    def subject(self, commit: str) -> str:
        return one_line(self._git.ask("log", "-1", "--format=%s", commit, "--") or "")

    def diff(self, old: str, new: str) -> str:
        """By default from the shipped version that was last merged, to the files as they are."""
        start = self._last_shipped()
        commits = self._host.fetch_revisions(old or start, *filter(None, [new]))
        patch = self._git.output("diff", "--no-ext-diff", "--no-color", *commits, "--")
        return patch.decode(errors="replace")

    def update(self, catalog: Catalog) -> bool:
        """False if there was nothing newer."""
        mirror, tip, last = self._host.mirror, self.tip, self._last_shipped()
        if (shipped := self._shipped_tree()) == mirror.tree_of(last):
            return False
        newer = self._as_a_release(shipped, [last])
        tree, conflicts = mirror.merge(tip, newer)
        merged = newer if tip == last else mirror.commit(tree, [tip, newer], _updating())
        if conflicts:
            trouble = f"The newer version conflicts with your edits in {listing(conflicts, 20)}."
        elif problems := lint_commit(mirror, merged, catalog):
            trouble = f"Merged with the newer version, it fails lint. {problems[0]}"
        else:
            self._land(tip, merged)
            return True
        self._host.push(SHIPPED, newer, self._host.tip(SHIPPED) or "")
        raise Unmerged(
            f"{trouble} Nothing was changed, and your library stays in force. To settle it, run "
            f"`git merge {SHIPPED}` in {self.folder}, mend the files, and commit."
        )

    def revert(self, revision: str, person: str) -> str:
        """Returns the commit that was undone."""
        mirror, tip = self._host.mirror, self.tip
        [commit] = self._host.fetch_revisions(revision or MAIN)
        parent = mirror.git.ask("rev-parse", "--verify", "--quiet", f"{commit}^")
        if not parent or not mirror.contains(tip, commit):
            why = f"is not on {MAIN}" if parent else "began the library"
            raise BadInput(f"{commit[:10]} {why}, so it cannot be reverted.")
        # Two stand-in children of the commit make it the merge's base.
        sides = (mirror.commit(mirror.tree_of(c), [commit], "Stand-in") for c in (tip, parent))
        tree, conflicts = mirror.merge(*sides)
        if conflicts:
            raise Unmerged(
                f"Later commits changed the same lines of {listing(conflicts)}. Nothing was "
                f"changed. Revert those first, or use `git revert` in {self.folder}."
            )
        if tree == mirror.tree_of(tip):
            raise Refusal(f"{commit[:10]} is undone already.")
        said = f'Revert "{self.subject(commit)}"\n\nThis reverts commit {commit}.'
        message = f"{said}\n\nApproved-by: {person}\n"
        self._land(tip, mirror.commit(tree, [tip], message))
        return commit

    def _last_shipped(self) -> str:
        ours = (f"--author={Identity.of('nexus').email}", f"--grep=^{_TRAILER}")
        tip, git = self.tip, self._host.mirror.git
        if not (found := git("rev-list", "--max-count=1", "--topo-order", *ours, tip)):
            raise Obstacle(f"{self.folder} was not begun by `openflows library init`.")
        return found

    def _shipped_tree(self) -> str:
        mirror = self._host.mirror
        return mirror.with_files(mirror.empty_tree(), as_shipped().files)

    def _as_a_release(self, tree: str, parents: list[str]) -> str:
        release = version("openflows")
        message = f"The library that OpenFlows {release} ships\n\n{_TRAILER}{release}\n"
        return self._host.mirror.commit(tree, parents, message)

    def _land(self, tip: str, commit: str) -> None:
        if not self._host.land(MAIN, tip, commit):
            raise Refusal("The library has just changed. Run this again.")


def _updating() -> str:
    return f"Merge the library that OpenFlows {version('openflows')} ships\n"
