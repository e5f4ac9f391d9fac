"""The shipped suite can be solved, and is not solved by doing nothing."""

import subprocess

import pytest

from harness.base.record import decode_files
from harness.shipped import TEMPLATES
from nexus.features.learning.benchmark.suite_loader import find_suite
from tests.product import PLAN, graph, node, opinion, submit
from tests.repository import Repository
from tests.world import Feature, contract, propose, put

SPLIT = """

def split(cents, ways):
    if ways < 1:
        raise ValueError(ways)
    each, odd = divmod(abs(cents), ways)
    return [(each + (n < odd)) * (-1 if cents < 0 else 1) for n in range(ways)]
"""
PARSE = """

def parse(text):
    import re

    if not (found := re.fullmatch(r"(-?\\d+)(?:\\.(\\d\\d?))?", text)):
        raise ValueError(text)
    return int(found[1] + (found[2] or "").ljust(2, "0"))
"""
RESERVE = """
    def reserve(self, order):
        wanted = {}
        for name, count in order:
            if count < 1:
                raise ValueError(count)
            wanted[name] = wanted.get(name, 0) + count
        for name, count in wanted.items():
            if name not in self.articles or self.articles[name].count < count:
                raise OutOfStock(name)
        for name, count in wanted.items():
            self.articles[name].count -= count
        return sum(self.articles[name].price * count for name, count in wanted.items())
"""
EXPORT = """
    def export(self):
        import csv, io, money

        writer = csv.writer(text := io.StringIO())
        writer.writerow(["name", "price", "count"])
        for name, each in sorted(self.articles.items()):
            mark = "'" * name.startswith(tuple("=+-@"))
            writer.writerow([mark + name, money.show(each.price), each.count])
        return text.getvalue()
"""
TALLY = """\
import argparse, collections, re, sys

def words(text):
    return re.findall(r"[^\\W\\d_]+(?:'[^\\W\\d_]+)*", text.lower())

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--top", type=int)
    parser.add_argument("files", nargs="*")
    given = parser.parse_args()
    try:
        texts = [open(name, encoding="utf-8").read() for name in given.files] or [sys.stdin.read()]
    except OSError as error:
        parser.exit(2, f"{error}\\n")
    counts = collections.Counter(words(" ".join(texts)))
    for word in sorted(counts, key=lambda word: (-counts[word], word))[: given.top]:
        print(counts[word], word)
"""
MEND_NOTES = "sed -i 's/int(float(price) \\* 100)/__import__(\"money\").parse(price)/' stock.py\n"
ANSWERS = {
    "Split a bill between several people": ("money", SPLIT, "money.split(2, 2) == [1, 1]", ""),
    "Prices come out a cent short": ("money", PARSE, "money.parse('1.15') == 115", MEND_NOTES),
    "A refused order still takes items out of stock": (
        *("stock", RESERVE),
        *("self.assertRaises(stock.OutOfStock, stock.Stock().reserve, [('a', 1)]) is None", ""),
    ),
    "Export the stock for a spreadsheet": (
        "stock",
        EXPORT,
        "stock.Stock().export().split() == ['name,price,count']",
        "",
    ),
    "tally": ("tally", TALLY, "tally.words('A') == ['a']", ""),
}
RUNNER = (TEMPLATES / "run_tests.py").read_text()


@pytest.mark.parametrize("number", range(5))
def test_its_hidden_tests_fail_on_what_an_agent_starts_from(store, home, tmp_path, number):
    case = find_suite(store, home, "standard").cases[number]
    repository = Repository(tmp_path / "case", decode_files(case.start | case.hidden))
    argv = ["python3", "-B", "-m", "unittest", "discover", "-s", "tests"]
    done = subprocess.run(argv, cwd=repository.path, capture_output=True, text=True)
    assert (done.returncode, "test_hidden" in done.stderr, "test_shop" in done.stderr) == (
        1,
        True,
        False,
    )


def test_right_answers_solve_it_all_through_the_real_pipeline(world, worker):
    world.configure(sentinel=world.actor)
    for title, (module, code, holds, more) in ANSWERS.items():
        test = (
            "import unittest\n\n\nclass Own(unittest.TestCase):\n    def test_it(self):\n"
            f"        import {module}\n        assert {holds}\n"
        )
        files = list(dict.fromkeys([f"{module}.py", "stock.py", "tests/test_own.py"]))
        build = put({"tests/test_own.py": test, "/tmp/code": code}) + "save Test\nh tests red\n"
        build += f"cat /tmp/code >> {module}.py\n{more}save Code\nh pr opened\nh handoff write"
        if module == "tally":
            files += ["tests/run.py"]
            build = put({"tests/run.py": RUNNER}) + build
        world.play(
            title, plan=propose(contract(files, "tests/test_own.py::Own::test_it")), build=build
        )
    plan = PLAN | {
        "criteria": [each | {"text": "It counts `a` once."} for each in PLAN["criteria"]],
        "hard_checks": [{"name": "imports", "run": "python3 -BSc 'import tally'"}],
        "openflows_toml": '[[checks]]\nname = "tests"\n'
        'run = "python3 -B -m tests.run"\nreport = "tap"\n',
    }
    seen = "h product observe AC1 --run 'echo a | python3 -B -m tally'\n"
    world.play(
        "A command that counts words",
        plan_goal=submit(plan),
        plan_tickets=graph(node("notes", files=["NOTES.md"])),
        plan_tickets_1=graph(
            {"key": "tally", "title": "tally", "body": "Do.", "files": ["tally.py"], "after": []}
        ),
        attest=submit({"is_complete": True}),
        supervise_routine=seen + opinion(9),
        supervise=seen + seen.replace("AC1", "AC2") + opinion(9),
    )
    notes = "echo Notes > NOTES.md\nsave Notes\nh pr opened\nh handoff write"
    review = "h review observe AC1 --run true\n" + Feature("notes").play["review"]
    world.play(
        "notes", plan=propose(contract(["NOTES.md"], kind="docs")), build=notes, review=review
    )
    for title in "Criticise skeleton, round 1", "Criticise finish, round 2":
        world.play(title, criticise=opinion(9))

    result = world.openflows("bench")

    assert "5 of 5 solved, by scripted agents" in result.out, result.out
    assert "0 false approvals, $0.00" in result.out
    assert "7 tickets" in result.out
