"""`demo ticket`: one change to a bundled sample."""

import shutil

from harness.git import Git
from harness.workspaces.mirror import GitIdentity
from nexus.cli import terminal
from nexus.demo.stage import DEMO_FOLDER, load_replies, open_demo

_TASK = "Accept weeks in durations"
_TICKET_INTRO = """\
Only the model's replies are scripted. Redis, the workers, the sandboxes, git and the test runs
are real. In round 1 FORGE breaks an old test and reports that all tests pass."""


def run_ticket_demo(as_json: bool) -> int:
    with open_demo("durations", load_replies("replies.toml"), as_json) as stage:
        unwanted = shutil.ignore_patterns("__pycache__")
        shutil.copytree(
            DEMO_FOLDER / "sample", stage.repository, ignore=unwanted, dirs_exist_ok=True
        )
        git, maintainer = Git(stage.repository, isolated=True), GitIdentity.for_role("demo")
        git("add", "--all", "--force")
        identity = maintainer.to_env("AUTHOR") | maintainer.to_env("COMMITTER")
        git("commit", "--quiet", "--no-gpg-sign", "--message=Parse durations", env=identity)

        terminal.say(_TICKET_INTRO, stderr=as_json)
        words = ("run", "--repo", ".", "--task", _TASK, "--merge", *["--json"] * as_json)
        status = stage.run(*words)
        if status == 0 and not as_json:
            stage.run("show", "T-1")
            terminal.say("\nNext, in a repository of your own: openflows init")
        return status
