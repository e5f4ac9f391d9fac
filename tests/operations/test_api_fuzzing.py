"""Requests that Schemathesis makes up from the API's description, well formed and not."""

import subprocess
import sys

import pytest

from tests.operations.board import API, serving

pytestmark = pytest.mark.live

# Most requests name what exists, or they would get no further than "not found".
CONFIG = """
[dictionaries]
tickets = { values = ["T-1", "T-2", "T-3"] }
tenants = { values = ["repo"] }
[parameters]
"path.id" = { dictionary = "tickets", probability = 0.8 }
"query.tenant" = { dictionary = "tenants", probability = 0.7 }
"body.tenant" = { dictionary = "tenants", probability = 0.8 }
"""
CHECKS = "not_a_server_error,response_schema_conformance,ignored_auth"


def test_no_request_makes_the_server_fail(world):
    world.play("weeks")
    world.play("years", plan="h status set blocked --reason Which")
    assert world.openflows("run", "--repo=repo", "--task=weeks", "--task=years").status == 1
    (world.root / "schemathesis.toml").write_text(CONFIG)

    with serving(world, workers=0) as board:
        board.submit("days")
        words = [sys.executable, "-m", "schemathesis.cli", "run", f"{board.url}{API}/openapi.json"]
        words += [f"--header=Authorization: Bearer {board.token}", f"--checks={CHECKS}"]
        words += ["--phases=coverage,fuzzing", "--max-examples=25", "--seed=1", "--no-shrink"]
        run = subprocess.run(words, cwd=world.root, env={}, capture_output=True, text=True)

        assert run.returncode == 0, run.stdout + run.stderr
        assert len(board.get("/tickets?all=true")["tickets"]) > 3, "It never got as far as filing."
