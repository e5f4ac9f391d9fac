"""The hook that formats a written file, with the real ruff in a real sandbox."""

from types import SimpleNamespace

import pytest
from ruff import find_ruff_bin

from forge_agent.hooks.tool_use import format_written_files
from harness.config.repo_config import RepoConfig
from harness.git.mirror import GitMirror
from harness.runner.command import HookInput
from harness.sandbox.protocol import OutputBuffer
from tests.repository import Repository
from tests.sandboxes import only

WRITTEN, FORMATTED = "a = 'a'\nb=2\n", 'a = "a"\nb = 2\n'


@only("bubblewrap")
@pytest.mark.parametrize(
    ("base", "wanted"),
    [({}, FORMATTED), ({"a.py": 'a = "a"\n'}, FORMATTED), ({"a.py": "a = 'a'\n"}, WRITTEN)],
    ids=["new", "kept formatted", "only linted"],
)
def test_a_file_is_formatted_unless_the_base_leaves_it_unformatted(sandbox, tmp_path, base, wanted):
    repo, said = Repository(tmp_path / "repo", {"ruff.toml": "", **base}), OutputBuffer()
    mirror, tip = GitMirror(sandbox.settings, str(repo.path)), repo.git("rev-parse", "HEAD")
    attempt = SimpleNamespace(mirror=mirror, tip=tip, config=RepoConfig())

    with sandbox.clone(repo, [find_ruff_bin()]) as clone:
        clone.write_file("a.py", WRITTEN.encode())
        event = HookInput(tool_input={"file_path": "a.py"})
        told = format_written_files(SimpleNamespace(attempt=attempt, clone=clone), event)
        clone.run_script("cat a.py", stdout=said)

    assert (said.text, "ruff reformatted a.py" in told) == (wanted, wanted == FORMATTED)
