"""A goal that is scripted from end to end: two stages, each of which adds one module."""

import json
import shlex

from harness.tickets.events import Blocked
from nexus.cli.main import INTERRUPTED
from tests.in_process import in_process
from tests.repository import QUICK, Repository
from tests.world import Feature, contract, propose, put

TITLE = "Two answers"
PLAN = {
    "kind": "cli-or-library",
    "summary": "Two modules that answer.",
    "measures_up_to": ["fortune"],
    "rubric": [
        {"name": "function", "asks": "It answers.", "critical": True},
        {"name": "polish", "asks": "It answers nicely."},
    ],
    "stages": [
        {"name": "skeleton", "aim": "alpha answers.", "bar": 5},
        {"name": "finish", "aim": "So does beta.", "bar": 7},
    ],
    "criteria": [
        {"id": "AC1", "text": "alpha answers 1.", "stage": 1},
        {"id": "AC2", "text": "beta answers 1.", "stage": 2},
    ],
    "hard_checks": [{"name": "imports", "run": "python3 -BSc 'import alpha'"}],
    "how_to_start": "python3 -c 'import alpha'",
    "unverified": ["A Python that is not CPython"],
    "sandboxes": [],
}


def submit(answer):
    return f"echo {shlex.quote(json.dumps(answer))} | h result submit -\n"


def refused(script):
    return f"if {script.strip()}; then exit 9; fi\n"


def node(name, *after, **more):
    files = [f"{name}.py", f"tests/test_{name}.py"]
    return {"key": name, "title": name, "body": "Add it.", "files": files, "after": after} | more


def graph(*nodes):
    return submit({"tickets": nodes})


def observe(criterion, module):
    command = f"python3 -BSc 'import {module}; assert {module}.answer() == 1'"
    return f"h product observe {criterion} --file {module}.py --run {shlex.quote(command)}\n"


def opinion(score, accepts=True, notes="I ran it.", **more):
    scores = {"function": score, "polish": score}
    return submit({"scores": scores, "accepts": accepts, "notes": notes} | more)


def correct(score, *nodes):
    return opinion(score, False, "It falls short.", tickets=nodes)


class Product:
    def __init__(self, world):
        self.world, self.repo, self.plan = world, world.repo, dict(PLAN)
        world.configure(sentinel=world.actor)
        for name in ("alpha", "beta", "gamma", "delta"):
            world.play(name)
        for stage in ("skeleton", "finish", "tweak"):
            for number in range(1, 6):
                self.critic(stage, number, opinion(8))
        self.play()

    def from_nothing(self):
        """In a repository with no commit, where the first ticket brings the test runner."""
        self.repo, alpha = Repository(self.world.root / "empty"), Feature("alpha")
        self.plan["openflows_toml"] = QUICK["openflows.toml"].replace(
            "run_tests.py", '-c "import run_tests"'
        )
        files = ["alpha.py", "run_tests.py", "tests/**"]
        self.world.play(
            "alpha",
            plan=propose(contract(files, f"{alpha.test_file}::test_it")),
            build=put({"run_tests.py": QUICK["run_tests.py"]}) + alpha.play["build"],
        )
        self.play()

    def play(self, title=TITLE, **scripts):
        usual = {
            "plan_goal": submit(self.plan),
            "plan_tickets_1": graph(node("alpha")),
            "plan_tickets": graph(node("beta")),
            "supervise_routine": observe("AC1", "alpha") + opinion(6),
            "attest": submit({"is_complete": True}),
            "supervise": observe("AC2", "beta") + opinion(9),
        }
        self.world.play(title, **usual | scripts)

    def critic(self, stage, number, script):
        self.world.play(f"Criticise {stage}, round {number}", criticise=script)

    def words(self, *options):
        return ["build", TITLE, f"--repo={self.repo.path}", *options, "--json"]

    def build(self, *options):
        return self.world.openflows(*self.words("--auto", *options))

    def build_until(self, step, *options):
        """Quickly, in this process. The goal is left with `step` due, for `openflows run`."""
        with in_process(self.world) as worker:
            skip_building(worker, "alpha", "beta")
            worker.stop_at(step)
            stopped = self.build(*options)
        assert stopped.status == INTERRUPTED, stopped

    def report(self, name="T-1"):
        return self.world.show(name)["account"]

    def delivery(self, branch=None):
        return self.repo.git("show", f"{branch or self.report()['branch']}:DELIVERY.md")


def skip_building(worker, *names):
    """These tickets land what an honest agent would have built. See `tests/in_process.py`."""
    for name in names:
        feature = Feature(name)
        code = "def answer():\n    return 1\n"
        worker.merge_unbuilt(name, {f"{name}.py": code, feature.test_file: feature.test})


def skip_the_pr(worker):
    """The ticket that takes a delivered goal into its base stops before its checks."""
    worker.stub("verify", lambda _: Blocked(reason="It is not checked in this test."), TITLE)


def states(result):
    return {ticket["title"]: ticket["state"] for ticket in result.json["tickets"]}


def outcomes(report):
    return [each["outcome"] for each in report["rounds"]]


def is_incomplete(result, *words):
    assert (result.status, result.json["state"]) == (1, "incomplete"), result
    for phrase in words:
        assert phrase in result.json["goal"]["reason"]
    return True
