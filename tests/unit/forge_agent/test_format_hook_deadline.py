"""The hook that formats ends before its CLI stops waiting for it."""

from types import SimpleNamespace

from forge_agent.hooks import tool_use
from harness.config.repo_config import RepoConfig
from harness.runner.command import HookInput


def test_the_files_of_one_patch_share_one_time_limit(monkeypatch):
    spent = []
    monkeypatch.setattr(tool_use, "time", SimpleNamespace(monotonic=lambda: sum(spent)))
    slow = SimpleNamespace(run=lambda command: spent.append(min(20, command.timeout)))
    mirror = SimpleNamespace(read=lambda *_: None)
    attempt = SimpleNamespace(mirror=mirror, tip="", config=RepoConfig())
    event = HookInput(tool_input={"command": "\n".join(f"*** Add File: {n}.go" for n in "abcd")})

    tool_use.format_written_files(SimpleNamespace(attempt=attempt, clone=slow), event)

    assert spent == [20, tool_use.FORMAT_SECONDS - 20]
