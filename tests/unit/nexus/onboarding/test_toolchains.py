"""A toolchain is asked for its home outside a sandbox, so no repository may choose what runs."""

import os
from types import SimpleNamespace

import pytest

from nexus.onboarding.toolchains import missing_mounts


@pytest.mark.parametrize(
    ("program", "file", "text", "is_obeyed"),
    [
        ("cargo", "rust-toolchain.toml", '[toolchain]\nchannel = "1.80" # see a/b', True),
        ("cargo", ".tool-versions", "# see a/b\nrust 1.80", True),
        ("cargo", "rust-toolchain.toml", '[toolchain]\npath = "\\u002Fown"', False),
        ("cargo", "rust-toolchain", "/own", False),
        ("cargo", ".tool-versions", "rust path:own", False),
        ("ruby", "mise.toml", '[tools]\nruby = "3.3"', True),
        ("ruby", ".mise.local.toml", '[tools]\nruby = "path:own"', False),
        ("ruby", ".ruby-version", "../own", False),
        ("mvn", "pom.xml", "", False),
    ],
)
def test_a_repository_chooses_only_a_version(tmp_path, monkeypatch, program, file, text, is_obeyed):
    repository, programs, log = tmp_path / "repo", tmp_path / "bin", tmp_path / "asked-in"
    repository.mkdir()
    (repository / file).write_text(text)
    programs.mkdir()
    for name in program, "rustc":
        (programs / name).write_text(f"#!/bin/sh\npwd -P > '{log}'\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    policy = SimpleNamespace(provider="bubblewrap", mounts=())
    clones = SimpleNamespace(policy=policy, mirror=SimpleNamespace(source=str(repository)))

    missing_mounts([program], clones)

    assert log.read_text().strip() == (str(repository.resolve()) if is_obeyed else "/")
