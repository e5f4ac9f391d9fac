import subprocess
import sys

from harness.runtimes import start_codex


def test_a_skill_that_cannot_be_switched_off_is_named_and_codex_is_not_started(tmp_path):
    (folder := tmp_path / ".agents/skills/caf\udce9").mkdir(parents=True)
    (folder / "SKILL.md").touch()
    argv = [sys.executable, "-IS", start_codex.__file__, tmp_path / "kept", "/bin/echo", "started"]
    env = {"HOME": str(tmp_path), "CODEX_HOME": str(tmp_path)}

    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.endswith("caf\\udce9/SKILL.md', whose path is not UTF-8. Rename it.\n")
