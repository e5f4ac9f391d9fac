"""A repository's own gates, from `init` to a merged ticket; and FORGE writing the file."""

import json
import shlex
import tomllib

from tests.repository import QUICK_CONFIG
from tests.world import Feature, put

MAKEFILE = """\
lint-prints:
\tpython3 tools/ban.py print
lint-vat:
\tpython3 tools/ban.py VAT
lint-rewrite:
\tsed -i s/20/21/ rates.py
style:
\tpython3 tools/ban.py TODO
"""
BAN = "import sys\nif sys.argv[1] in open('rates.py').read():\n    sys.exit('error: banned')\n"
# A formatter that changes tokens, as Black does to `0XF`: here it spells `0x1` as `1`.
FORMATTED = f"""{QUICK_CONFIG}
[[checks]]
name = "layout"
run = "! git grep 0x1 -- '*.py' ':!legacy.py'"
format = "sed -i s/0x1/1/ *.py tests/*.py"
lint = true
"""


def init(world, *words):
    return world.openflows("init", *words, cwd=world.repo.path)


def test_gates_that_pass_are_shown_then_added_and_then_reject_a_change(world):
    mine = f"# Mine.\n{QUICK_CONFIG}"
    world.repo.commit({"Makefile": MAKEFILE, "tools/ban.py": BAN, "openflows.toml": mine})
    path = world.repo.path / "openflows.toml"

    shown = init(world, "--yes")

    assert (shown.status, path.read_text()) == (0, mine), shown
    assert '+run = "python3 tools/ban.py print"\n' in shown.out
    assert "lint-vat (Makefile): it fails on the base: error: banned.\n" in shown.out
    assert "run `openflows init --update`" in shown.out

    updated = init(world, "--update")

    assert path.read_text().startswith(mine), updated
    names = [check["name"] for check in tomllib.loads(path.read_text())["checks"]]
    assert names == ["tests", "lint-prints", "style"]
    assert "tests: 1 passing test, one by one; it reported a failure" in updated.out
    assert "A review's checks will take about " in updated.out
    assert "A change is not held to what was left out: lint-vat, lint-rewrite." in updated.out
    world.repo.commit({})
    world.repo.git("switch", "--quiet", "--create", "change")
    world.repo.commit({"rates.py": "VAT = 20  # TODO\n"})

    review = world.openflows("review", "--repo", world.repo.path, "--no-model", "--json").json

    [finding] = [each for each in review["findings"] if each["severity"] == "reject"]
    assert (finding["code"], "`style`" in finding["message"]) == ("check-fails", True)


def test_a_gate_that_edits_the_base_or_is_commented_out_is_left_out(world):
    makefile = (
        "lint:\n\tsed -i s/20/21/ rates.py\nstyle:\n\tgrep 20 rates.py\nqa:\n\tgrep V rates.py"
    )
    config = f"{QUICK_CONFIG}\n# [[checks]]\n# name = 'qa'\n"
    world.repo.commit({"Makefile": makefile, "openflows.toml": config})

    said = init(world).out

    assert "lint (Makefile): it rewrites rates.py on the base.\n" in said
    assert "qa (Makefile): its check is commented out.\n" in said
    assert "These gates pass on the base:\n  style (linter, Makefile)\n" in said


def review_with_linters(world, **commands):
    checks = (
        f"[[checks]]\nname = '{n}'\nrun = '{run}'\nlint = true\n" for n, run in commands.items()
    )
    world.repo.commit({"openflows.toml": "".join(checks)})
    world.repo.git("switch", "--quiet", "--create", "change")
    world.repo.commit({"rates.py": "VAT = 21\n"})
    review = world.openflows("review", "--repo", world.repo.path, "--no-model", "--json").json
    return {finding["code"]: finding["message"] for finding in review["findings"]}


def test_a_linter_that_edits_the_shared_workspace_cannot_make_another_pass(world):
    found = review_with_linters(world, fixer="sed -i s/21/20/ rates.py", strict="grep 20 rates.py")

    assert "`strict` fails on the head" in found["check-fails"]


def test_a_linter_is_no_test_whatever_its_command_looks_like(world):
    assert "nothing-ran" in review_with_linters(world, types="echo npm run test:types")


def test_forges_files_are_formatted_before_they_are_frozen_or_reviewed(world):
    world.repo.commit({"openflows.toml": FORMATTED, "legacy.py": "OLD = 0x1\n"})
    weeks = Feature("weeks")
    red = put({weeks.test_file: weeks.test.replace("== 1", "== 0x1")}) + "save Test\nh tests red\n"
    unsaved = "echo '# unsaved' >> weeks.py\nh handoff write\ntail -n 1 weeks.py\n"
    world.play("weeks", build=red + weeks.code("0x1") + unsaved)

    ticket = world.run("weeks").ticket

    assert (ticket["state"], ticket["round"]) == ("merged", 1), world.log()
    assert world.repo.git("show", "trunk:weeks.py") == "def answer():\n    return 1"
    assert world.repo.git("show", f"trunk:{weeks.test_file}") == weeks.test.strip()
    assert world.repo.git("show", "trunk:legacy.py") == "OLD = 0x1"
    assert "formatters rewrote weeks.py, in a new commit" in world.log()
    assert "# unsaved\n" in world.log()
    assert "Spend no turn on formatting" in json.dumps(world.show()["prompts"])


def test_a_formatter_never_changes_a_test_that_is_frozen(world):
    # It acts only once the code is there, and so after the test was frozen.
    late = FORMATTED.replace('format = "', 'format = "[ -e weeks.py ] && ')
    world.repo.commit({"openflows.toml": late.replace("'*.py' ", "weeks.py ")})
    weeks = Feature("weeks")
    test = weeks.test.replace("== 1", "== 0x1")
    red = put({weeks.test_file: test}) + "save Test\nh tests red\n"
    world.play("weeks", build=red + weeks.code("0x1") + weeks.hand_over)

    assert world.run("weeks").states == ["merged"], world.log()
    assert world.repo.git("show", f"trunk:{weeks.test_file}") == test.strip()
    assert f"would change a frozen test: {weeks.test_file}." in world.log()


def submit(run, setup=""):
    config = f"setup = {json.dumps(setup)}\n"
    config += f"[[checks]]\nname = 'tests'\nrun = '{run}'\nreport = 'tap'\ntests = ['t/**']\n"
    failure = {"path": "t/sum.t", "old": "= 3", "new": "= 4"}
    result = json.dumps({"config": config, "failure": failure})
    return f"echo {shlex.quote(result)} | h result submit -"


def start_unknown(world, play):
    test = "echo 1..1; [ $((1 + 2)) = 3 ] && echo 'ok 1 - sum' || echo 'not ok 1 - sum'\n"
    tracked = dict.fromkeys(world.repo.git("ls-files").split())
    world.repo.commit(tracked | {"t/sum.t": test})
    world.play("Write openflows.toml", configure=play)


def test_forges_file_counts_only_once_it_has_reported_a_planted_failure(world):
    blind = submit("echo 1..1; echo ok 1 - sum")
    start_unknown(world, f"if {blind}; then exit; fi\n{submit('sh t/sum.t')}")

    unasked = init(world, "--yes")

    assert (unasked.status, world.repo.git("status", "--porcelain")) == (2, "")
    assert "for up to $2, run `openflows init --budget 2`." in unasked.out

    result = init(world, "--budget", "0.5")

    assert result.status == 0, result
    assert "FORGE is writing openflows.toml, for up to $0.50." in result.out
    assert "it reported a failure that was planted" in result.out
    written = tomllib.loads((world.repo.path / "openflows.toml").read_text())
    assert (written["protected"], written["checks"][0]["run"]) == ([".github/**"], "sh t/sum.t")


def test_a_file_that_needs_a_host_is_kept_aside_until_the_operator_allows_it(world):
    fetch = "python3 -c 'import urllib.request as r; r.urlopen(\"http://127.0.0.2:9\")'"
    start_unknown(world, submit("sh t/sum.t", setup=fetch))

    result = init(world, "--budget", "1")

    assert (result.status, "to reach  127.0.0.2:9\n" in result.out) == (3, True), result
    assert world.repo.git("status", "--porcelain") == "?? openflows.toml.proposed"


def test_when_forge_fails_nothing_is_written_and_an_example_is_shown(world):
    start_unknown(world, submit("true"))
    world.configure(limits={"attempts": 1})

    result = init(world, "--budget", "1")

    assert (result.status, world.repo.git("status", "--porcelain")) == (2, ""), result
    assert "FORGE wrote no file that works." in result.out
    assert '[[checks]]\nname = "tests"\n' in result.out


def test_with_no_model_there_is_an_example_and_no_offer(world):
    start_unknown(world, "")
    world.registry["agents"]["forge"] = {}
    world.configure()

    result = init(world)

    assert (result.status, "Found no pytest, " in result.err) == (2, True)
    assert ("--budget" in result.out, 'report = "junit"' in result.out) == (False, True)
