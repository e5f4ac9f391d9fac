"""`demo ticket`: one change to a bundled sample."""

import shutil

from harness.git import Git
from harness.workspaces.mirror import Identity
from nexus.cli import terminal
from nexus.demo.stage import HERE, replies_in, staged

_TASK = "Accept weeks in durations"
_INTRODUCTION = """\
Only the model's replies are scripted. Redis, the workers, the sandboxes, git and the test runs
are real. In round 1 FORGE breaks an old test and reports that all tests pass."""


def demonstrate(as_json: bool) -> int:
    with staged("durations", replies_in("replies.toml"), as_json) as stage:
        unwanted = shutil.ignore_patterns("__pycache__")
        shutil.copytree(HERE / "sample", stage.repository, ignore=unwanted, dirs_exist_ok=True)
        git, maintainer = Git(stage.repository, isolated=True), Identity.of("demo")
        git("add", "--all", "--force")
        identity = maintainer.as_("AUTHOR") | maintainer.as_("COMMITTER")
        git("commit", "--quiet", "--no-gpg-sign", "--message=Parse durations", env=identity)

        terminal.say(_INTRODUCTION, stderr=as_json)
        words = ("run", "--repo", ".", "--task", _TASK, "--merge", *["--json"] * as_json)
        status = stage.openflows(*words)
        if status == 0 and not as_json:
            stage.openflows("show", "T-1")
            terminal.say("\nNext, in a repository of your own: openflows init")
        return status
