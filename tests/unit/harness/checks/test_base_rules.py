"""The checks of a repository that has no openflows.toml."""

from dataclasses import replace

import pytest

from harness.checks.base_rules import choose_runnable
from harness.config.registry import WorkspacePolicy
from harness.config.repo_config import Check
from harness.languages.catalog import detect_projects
from harness.languages.project import DetectedProject

FILES = {
    "pyproject.toml": '[project]\nname = "a"\n',
    "uv.lock": "",
    "tests/test_a.py": "def test_a(): pass",
}


@pytest.mark.parametrize(
    ("provider", "has_uv", "installs_uv"),
    [("bubblewrap", False, True), ("bubblewrap", True, False), ("docker", False, False)],
)
def test_setup_installs_a_package_manager_only_if_the_sandbox_lacks_it(
    tmp_path, monkeypatch, provider, has_uv, installs_uv
):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("python3", "uv") if has_uv else ("python3",):
        (tmp_path / name).touch(0o755)
    [project] = detect_projects(FILES, lambda path: FILES.get(path, ""))
    policy = WorkspacePolicy.model_construct(provider=provider, mounts=())

    setup = choose_runnable(project, policy).setup

    assert "uv sync" in setup
    assert ("~/manager" in setup) == installs_uv


def test_a_weaker_way_is_not_taken_if_it_lacks_the_same_program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    check = Check(name="tests", run="npm test")
    weaker = DetectedProject("npm test", "", check, ("npm",), ())
    project = replace(weaker, name="tape", fallback=weaker)

    assert (
        choose_runnable(project, WorkspacePolicy.model_construct(provider="bubblewrap", mounts=()))
        == project
    )
