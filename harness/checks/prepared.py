"""A workspace that is set up for one tree, in which checks run with some files overlaid."""

import io
import os
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from harness.checks.execution import execute_check
from harness.checks.selection import NarrowedCheck, Selection, narrow_check
from harness.config.repo_config import Check, RepoConfig
from harness.git.mirror import GitMirror
from harness.sandbox.protocol import OUT, OutputBuffer
from harness.tickets.evidence import CheckResult
from harness.workspaces.clones import SetupFailure, WorkspaceClone

_SET_ASIDE = f"{OUT}/set-aside.tar"
_REMOVE = (
    f"tar --create --file {_SET_ASIDE} --remove-files --ignore-failed-read "
    "--null --verbatim-files-from --files-from -"
)
_WRITE = "tar --extract --touch --no-same-owner"
_RESTORE = f"{_WRITE} --file {_SET_ASIDE}"


@dataclass
class PreparedWorkspace:
    clone: WorkspaceClone
    mirror: GitMirror
    tree: str
    config: RepoConfig
    failure: SetupFailure | None  # of `setup`
    tell: Callable[[str], None]
    _is_overlaid: bool = field(default=False, init=False)

    def run(
        self,
        check: Check,
        label: str,
        *,
        selection: Selection | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> CheckResult:
        """Run the check. `files` take the place of the tree's own, for this run only."""
        self.tell(f"Running `{check.name}` on {label}")
        return self.execute(check, selection, files)

    def execute(
        self, check: Check, selection: Selection | None, files: Mapping[str, bytes] | None = None
    ) -> CheckResult:
        if self.failure:
            return CheckResult(status=None, problem="`setup` failed", output=str(self.failure))
        narrowed = NarrowedCheck(check, {})
        if selection:
            narrowed = narrow_check(check, selection, self.mirror, self.tree, self.config)
        output = OutputBuffer()
        if not self._overlay({**narrowed.files, **(files or {})}, output):
            problem = "its files could not be put in place"
            return CheckResult(status=None, problem=problem, output=output.text)
        return execute_check(self.clone, narrowed.check, self.config)

    def _overlay(self, files: Mapping[str, bytes | None], output: OutputBuffer) -> bool:
        """Undo the last overlay, and apply this one. Return whether all of that worked."""
        steps = [(_RESTORE, b"")] if self._is_overlaid else []
        if files:
            steps.append((_REMOVE, b"\0".join(map(os.fsencode, files))))
        if written := {path: content for path, content in files.items() if content is not None}:
            steps.append((_WRITE, self._pack(written)))
        self._is_overlaid = bool(files)
        run = self.clone.run_script
        return all(run(script, stdin=stdin, stdout=output) == 0 for script, stdin in steps)

    def _pack(self, files: Mapping[str, bytes]) -> bytes:
        entries, archive = self.mirror.list_files(self.tree), io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path, content in files.items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(content), int(entries[path].mode, 8) & 0o777
                tar.addfile(member, io.BytesIO(content))
        return archive.getvalue()
