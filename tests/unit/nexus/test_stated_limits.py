"""Each is met at its edge, and refused just past it by a message that gives the number."""

import pytest

from harness.base.errors import InputError
from harness.config.parsing import validate_model
from nexus.features.discovery.documents.stories import Backlog
from nexus.features.discovery.intake import read_sources
from nexus.features.goals.schemas import TicketGraph
from nexus.features.learning.benchmark.suite_loader import read_suite
from tests.discovery import documents
from tests.product import node
from tests.repository import CONFIG


def tickets(many, *_):
    validate_model(TicketGraph, {"tickets": [node(f"t{n}") for n in range(many)]}, "graph.json")


def stories(many, *_):
    story = documents()["backlog"]["stories"][0]
    validate_model(
        Backlog, {"stories": [story | {"id": f"S{n + 1}"} for n in range(many)]}, "backlog"
    )


def evidence(many, folder, _):
    paths = [folder / f"{n}.txt" for n in range(many)]
    for path in paths:
        path.write_text("They said so.")
    read_sources(paths)


def suite(folder, home, cases=1, files=1, size=1):
    (folder / "hidden").mkdir(exist_ok=True)
    for number in range(files):
        (folder / f"hidden/{number}").write_bytes(b"x" * size)
    (folder / "openflows.toml").write_text(CONFIG)
    goals = (f"[[goals]]\nname='g{n}'\ntask='t'\nusd=1\nhidden='hidden'\n" for n in range(cases))
    (folder / "suite.toml").write_text("name = 'big'\n" + "".join(goals))
    read_suite(folder, home)


LIMITS = {
    "a goal's tickets": (tickets, 200, "200"),
    "a backlog's stories": (stories, 250, "250"),
    "files of evidence": (evidence, 100, "up to 100 files"),
    "a suite's cases": (lambda many, *at: suite(*at, cases=many), 100, "from 1 to 100"),
    "a suite's files": (lambda many, *at: suite(*at, files=many), 5000, "5,000 files"),
    "a suite's bytes": (lambda many, *at: suite(*at, size=many), 16 << 20, "16 MiB"),
}


@pytest.mark.parametrize("what", LIMITS)
def test_the_edge(tmp_path, home, what):
    read, most, words = LIMITS[what]

    read(most, tmp_path, home)
    with pytest.raises(InputError, match=words):
        read(most + 1, tmp_path, home)
