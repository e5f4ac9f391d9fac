"""A suite that needs a real PostgreSQL and a real Redis, as Debian packages them."""

from pathlib import Path

from tests.programs import require
from tests.repository import CONFIG
from tests.world import Feature

SERVICES = '''
[env]
DATABASE_URL = "postgresql://postgres@localhost/postgres"
REDIS_URL = "redis://localhost"

[[services]]
name = "postgres"
run = """
PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1):$PATH
initdb --no-sync --auth=trust --username=postgres /tmp/pg && exec postgres -D /tmp/pg -k /tmp -F
"""
ready = "pg_isready -h localhost"

[[services]]
name = "redis"
run = "redis-server --dir /tmp"
ready = "redis-cli ping"
'''
SUITE = """
import os
import subprocess

def ask(*command):
    return subprocess.check_output(command, text=True).strip()

def test_postgresql_is_empty_and_keeps_a_row():
    sql = "create table rates (vat int); insert into rates values (20); select vat from rates"
    assert ask("psql", os.environ["DATABASE_URL"], "-qAtc", sql) == "20"

def test_redis_is_empty_and_counts():
    assert ask("redis-cli", "-u", os.environ["REDIS_URL"], "incr", "runs") == "1"
"""
LEAVE_TRACES = """
psql "$DATABASE_URL" -qAtc "create table rates (vat text); select 'FORGE is ' || current_user"
echo "FORGE counts $(redis-cli -u "$REDIS_URL" incr runs)"
"""


def test_the_agent_and_every_run_of_the_suite_get_an_empty_postgresql_and_redis(world):
    require(list(Path("/usr/lib/postgresql").glob("*/bin/initdb")), "the package `postgresql`")
    world.repo.commit({"openflows.toml": SERVICES + CONFIG, "tests/test_stores.py": SUITE})
    world.play("weeks", build=LEAVE_TRACES + Feature("weeks").play["build"])

    tried = world.openflows("init", cwd=world.repo.path)
    result = world.run("weeks")

    assert "`tests` works: 3 tests passed, 0 failed" in tried.out, tried
    assert result.states == ["merged"], world.log()
    assert "FORGE is postgres\nFORGE counts 1\n" in world.log()
    [check] = world.show()["review"]["checks"]
    assert (check["passed"], check["failed"]) == (4, 0)
