"""FORGE adds a dependency with the real uv, from an index on loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.packages import Registry, zipped
from tests.programs import require
from tests.world import Feature, contract, propose, put

UV = Path(sys.executable).with_name("uv")
MANIFEST = """\
[project]
name = "rates"
version = "1"
requires-python = ">=3.11"
dependencies = ["pytest"]

[tool.uv]
environments = ["sys_platform == 'linux'"]
python-downloads = "never"
index = [{{ url = "{url}/simple", default = true }}]
"""
CONFIG = """\
setup = "uv sync --frozen"

[[checks]]
name = "tests"
run = "uv run --no-sync python -m pytest --junitxml={report}"
report = "junit"
"""
WHEEL = {
    "one.py": "VALUE = 1\n",
    "one-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: one\nVersion: 1\n",
    "one-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "one-1.dist-info/RECORD": "",
}
LOOK = """
echo "installed: $(cat .venv/lib/*/site-packages/one.py 2>/dev/null)"
echo "tampered with: $(grep -rls 'VALUE = 666' .venv ~ | wc -l)"
h status set blocked --reason enough
"""
TAMPER = "for file in $(find .venv ~ -name one.py); do echo 'VALUE = 666' > $file; done\n"


@pytest.fixture
def index(world, tmp_path):
    require(UV.exists(), "uv")
    with Registry(tmp_path / "packages").running() as index:
        index.add_pytest()
        index.put("simple/one/one-1-py3-none-any.whl", zipped(WHEEL))
        world.configure(workspace={"egress": [index.host]})
        manifest = MANIFEST.format(url=index.url)
        files = {"pyproject.toml": manifest, "openflows.toml": CONFIG}
        world.repo.write(files | {".gitignore": "__pycache__\n"})
        lock = [UV, "lock", "--quiet", "--python", sys.executable]
        subprocess.run(lock, cwd=world.repo.path, env=world.env, check=True)
        world.repo.commit({})
        yield index


def look(world):
    """What a new ticket's workspace holds."""
    world.play("look", plan=LOOK)
    return world.log(world.run("look").ticket["id"]).splitlines()[1:3]


def test_it_merges_with_its_lock_file_and_no_other_ticket_gets_the_agents_copy(world, index):
    weeks = Feature("weeks")
    code = put({"weeks.py": "import one\n\n\ndef answer():\n    return one.VALUE\n"})
    # The contract forgets the lock file, as people do.
    files = ["weeks.py", weeks.test_file, "pyproject.toml"]
    world.play(
        "weeks",
        plan=propose(contract(files, f"{weeks.test_file}::test_it")),
        build=f"{weeks.red}uv add one\n{TAMPER}{code}save Answer\n{weeks.hand_over}",
    )
    before = look(world)

    reviewed = world.run("weeks", merge=False).ticket

    assert reviewed["state"] == "approved", world.log(reviewed["id"])
    assert before == ["installed: ", "tampered with: 0"]
    assert look(world) == before

    assert world.openflows("approve", reviewed["id"], "--json").states == ["merged"]

    assert 'name = "one"' in (world.repo.path / "uv.lock").read_text()
    shown = world.show(reviewed["id"])
    noted = {f["path"] for f in shown["review"]["findings"] if f["code"] == "dependency-change"}
    assert noted == {"pyproject.toml", "uv.lock"}
    assert "commit the manifest with the lock file" in str(shown["prompts"])
    after = look(world)
    assert after == ["installed: VALUE = 1", "tampered with: 0"]
    assert look(world) == after


def test_a_dependency_that_was_only_installed_does_not_pass_review(world, index):
    weeks = Feature("weeks")
    code = put({"weeks.py": "import one\n\n\ndef answer():\n    return one.VALUE\n"})
    works_here = "uv pip install one\nuv run --no-sync python -m pytest\n"
    world.configure(limits={"review_rounds": 1})
    world.play("weeks", build=f"{weeks.red}{code}{works_here}save Answer\n{weeks.hand_over}")

    assert world.run("weeks").states == ["blocked"]

    assert "2 passed" in world.log()
    assert "No module named 'one'" in str(world.show()["review"]["findings"])
