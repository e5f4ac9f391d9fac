"""`demo`: a ticket, a goal or a discovery, with a scripted model."""

import pkgutil
import shutil
from typing import Annotated, Literal

import typer

from harness.git.command import Git
from harness.git.mirror import GitIdentity
from nexus.cli import terminal
from nexus.cli.options import Json
from nexus.demo.runner import DEMO_FOLDER, load_replies, open_demo
from nexus.feature import installed

_TASK = "Accept weeks in durations"
_TICKET_INTRO = """\
Only the model's replies are scripted. Redis, the workers, the sandboxes, git and the test runs
are real. In round 1 FORGE breaks an old test and reports that all tests pass."""


def run_ticket_demo(as_json: bool) -> int:
    with open_demo("durations", load_replies("replies.toml"), as_json) as runner:
        sample, unwanted = DEMO_FOLDER / "sample", shutil.ignore_patterns("__pycache__")
        shutil.copytree(sample, runner.repository, ignore=unwanted, dirs_exist_ok=True)
        git, maintainer = Git(runner.repository, isolated=True), GitIdentity.for_role("demo")
        git("add", "--all", "--force")
        identity = maintainer.to_env("AUTHOR") | maintainer.to_env("COMMITTER")
        git("commit", "--quiet", "--no-gpg-sign", "--message=Parse durations", env=identity)

        terminal.say(_TICKET_INTRO, stderr=as_json)
        words = ("run", "--repo", ".", "--task", _TASK, "--merge", *runner.json_flag)
        status = runner.run(*words)
        if status == 0 and not as_json:
            runner.run("show", "T-1")
            terminal.say("\nNext, in a repository of your own: openflows init")
        return status


def demo(
    what: Annotated[Literal["ticket", "goal", "discovery"], typer.Argument()] = "ticket",
    json: Json = False,
) -> int:
    demos = {name: run for feature in installed() for name, run in feature.ui.demos.items()}
    return (
        run_ticket_demo(json) if what == "ticket" else int(pkgutil.resolve_name(demos[what])(json))
    )
