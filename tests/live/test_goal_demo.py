"""`demo goal`, in which a real browser checks a real web product."""

import json
import os
import subprocess

from harness.tools.installers import select_registry_env
from tests.programs import program
from tests.world import OPENFLOWS


def test_it_is_delivered_after_the_browser_has_caused_a_correction(tmp_path):
    for name in ("git", "redis-server", "bwrap", "chromium"):
        program(name)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | select_registry_env(os.environ)

    words = [OPENFLOWS, "demo", "goal", "--json"]
    done = subprocess.run(words, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["state"] == "delivered"
    assert [ticket["state"] for ticket in result["tickets"]] == ["merged"] * 5
    assert "the supervisor's corrections" in result["tickets"][-1]["caused_by"]
    assert "saw that AC3 fails" in done.stderr
