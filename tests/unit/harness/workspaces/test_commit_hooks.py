"""The hooks that `setup` installs run on commits in the workspace, and nowhere else."""

import pytest

from harness.base.metrics import CACHE
from harness.config.repo_config import RepoConfig
from harness.git.mirror import GitIdentity
from harness.sandbox.protocol import OutputBuffer
from harness.workspaces.clones import WorkspaceCloneFactory
from tests.bench import ReviewBench

HOOK = '#!/bin/sh\ngrep -q "^fix: " "$1" || { echo "Not conventional"; exit 1; }\n'
COMMIT = 'git commit --quiet --allow-empty --message "$1"'


@pytest.mark.parametrize(
    "install", ["git config core.hooksPath hooks", "cp hooks/commit-msg .git/hooks/"]
)
def test_hooks_judge_commits_whether_or_not_setup_found_its_downloads(tmp_path, install):
    bench, samples = ReviewBench(tmp_path, {"hooks/commit-msg": HOOK}, []), []
    config = RepoConfig(setup=f"mkdir -p ~/.npm/_cacache; chmod +x hooks/*; {install}")
    tip, mirror = bench.host.fetch("trunk"), bench.host.mirror
    clones = WorkspaceCloneFactory(bench.settings, bench.policy, mirror, count=samples.append)

    for _ in range(2):
        with clones.open(tip, "work", GitIdentity.for_role("forge")) as clone:
            assert clone.set_up(config, tip, trusted=True) is None
            assert clone.run_script(COMMIT, "Mend", stdout=(output := OutputBuffer())) == 1
            assert output.text == "Not conventional\n"
            assert clone.run_script(COMMIT, "fix: mend", stdout=output) == 0

    assert samples == [CACHE.sample("setup", "miss"), CACHE.sample("setup", "hit")]
    assert "hookspath" not in bench.repository.git("config", "--list")
    assert not (bench.repository.path / ".git/hooks/commit-msg").exists()
