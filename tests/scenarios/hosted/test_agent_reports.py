"""An agent's word about the code host counts only once the host confirms it."""

import subprocess

from tests.programs import program
from tests.scenarios.hosted.project import on_github
from tests.world import Feature

WEEKS = Feature("weeks")
pytestmark = on_github


def test_pr_opened_records_only_this_tickets_own_pr(project):
    clone = project.clone()
    clone.commit({"other.py": ""})
    clone.git("push", "--quiet", "origin", "HEAD:refs/heads/other")
    other = project.site.open_pull("other", "Other", user="maintainer")
    claims = f"""
        if h pr opened --pr {other}; then exit 1; fi
        h pr opened
        if h pr opened --pr {other} --branch other; then exit 1; fi
        h pr opened --pr {other + 1} --branch "$(git branch --show-current)"
    """
    project.world.play("weeks", build=f"{WEEKS.red}{WEEKS.code()}{claims}\nh handoff write")

    assert project.run("weeks", merge=False).ticket["pr_url"].endswith(f"/{other + 1}")
    assert f"The code host has no PR {other} from" in project.world.log()


def test_merge_done_is_recorded_only_for_the_commit_that_the_host_names(project):
    world, hold = project.world, project.world.hold("merge.hold")
    world.configure(limits={"poll_seconds": 3600})
    claims = """
        h pr opened
        if h merge done --pr 1 --sha "$(git rev-parse HEAD)"; then exit 1; fi
        hold merge.hold
        if h merge done --pr 1 --sha "$(git rev-parse HEAD)"; then exit 1; fi
        h merge done --pr 1 --sha "$(cat "$PLAYS/sha")"
    """
    world.play("weeks", build=WEEKS.red + WEEKS.code() + claims)
    project.add()
    running = world.start("run", f"--repo={project.site.name}", "--task=weeks", "--json")
    project.until(lambda: "holding" in world.log(), "FORGE at work")

    project.site.merge(1)
    (world.plays / "sha").write_text(project.site.branches()["trunk"])
    hold.unlink()

    assert world.finish(running).ticket["reason"].endswith(" by maintainer.")
    assert "The merge is recorded" in world.log()
    assert world.log().count("does not confirm") == 2


def test_commits_are_signed_outside_the_workspace(project):
    world, key = project.world, project.world.root / "key"
    subprocess.run([program("ssh-keygen"), "-qt", "ecdsa", "-N", "", "-f", key], check=True)
    signers = world.root / "signers"
    signers.write_text(f"bot@example.com {key.with_suffix('.pub').read_text()}")
    world.registry["signing"] = {}
    world.configure(signing={"key": f"{key}.pub", "name": "Bot", "email": "bot@example.com"})
    world.play("weeks", build=f"test ! -e {key}\n{WEEKS.red}{WEEKS.code(2)}{WEEKS.hand_over}")
    project.add()
    assert project.run("weeks").complains(4, "`signing.key` must be an SSH private key")

    world.configure(signing={"key": str(key)})
    branch = project.run("weeks", merge=False).ticket["branch"]

    trusting = ["-c", f"gpg.ssh.allowedSignersFile={signers}"]
    log = project.clone(branch).git(*trusting, "log", "--format=%G? %ce", "origin/trunk..")
    assert log.splitlines() == ["G bot@example.com"] * 3
    assert [review["commit"] for review in project.sentinel_reviews()][-1] == project.pull["head"]
    assert len(project.sentinel_reviews()) == 2
