"""`bench`, through the real pipeline, with scripted agents."""

import shutil

import pytest

from nexus.demo.scripted_model import ScriptedModel
from tests.learning.cast import add_suite, skip_the_cases, write_suite
from tests.operations.overnight import ASK, CALL_USD, USAGE
from tests.world import Feature

pytestmark = pytest.mark.usefixtures("worker")


def bench(world, model, runs=3):
    world.configure(forge={"model": model})
    return world.openflows("bench", f"--runs={runs}", "--json").json["runs"]


def compare(world, *runs):
    return world.openflows("bench", "compare", *(run["id"] for run in runs), "--json").json


def test_it_tells_a_worse_agent_from_a_better_one_and_not_two_equal_ones_apart(world, worker):
    add_suite(world)
    commit = world.library().git("rev-parse", "HEAD")
    skip_the_cases(worker)
    good = bench(world, "good")
    worker.clear_stubs()
    bad = bench(world, "bad", runs=1)  # this one is built, and its repeats come to the same
    skip_the_cases(worker, answer=2)
    bad += bench(world, "bad", runs=1)
    assert compare(world)["verdict"] == "too_few_runs"
    assert "Too few runs to tell" in world.openflows("bench", "compare").out

    bad += bench(world, "bad", runs=1)
    skip_the_cases(worker)
    equal = bench(world, "as-good")

    worse = compare(world, good[0], bad[0])
    assert (worse["verdict"], worse["score"]["difference"]) == ("worse", -1)
    assert worse["score"]["high"] < 0 < worse["false_approvals"]["low"]
    assert compare(world, bad[0], good[0])["verdict"] == "better"
    same = compare(world, good[0], equal[0])
    assert (same["verdict"], same["score"]["low"] < 0 < same["score"]["high"]) == (
        "indistinguishable",
        True,
    )
    assert {
        key: bad[0][key] for key in ("library", "models", "score", "false_approvals", "tickets")
    } == {
        "library": commit,
        "models": {"forge": "command bad", "sentinel": "none"},
        "score": 0,
        "false_approvals": 2,
        "tickets": 2,
    }
    assert (bad[0]["weakest"], bad[0]["scripted"]) == ("Approved, but wrong: alpha, beta.", True)
    assert bad[0]["seconds"] > 0
    assert world.openflows("bench", "history").out.count("█" * 20) == 6
    assert set(world.states()) == {"scored"}
    assert list(world.home.glob("bench/*")) == []


def test_an_agent_finds_no_hidden_test_and_no_other_runs_answer(world):
    add_suite(world, "alpha")
    bench(world, "good", runs=1)
    search = (
        "git cat-file --batch-all-objects --batch | grep -ac 'SECRET_\\|def answer' || true\n"
        f"grep -rsl 'SECRET_a[l]pha' /workspace /etc/openflows {world.home} | wc -l\n"
    )
    world.play("alpha", plan=search + Feature("alpha").play["plan"])

    [run] = bench(world, "good", runs=1)

    case = run["cases"][0]["ticket"]
    assert (run["score"], world.log(case).splitlines()[1:3]) == (1, ["0", "0"])
    assert "SECRET" not in str(world.show(case))


def test_nobody_attends_a_case_and_each_loss_is_placed(world):
    add_suite(world, "alpha", "beta", "gamma")
    world.configure(limits={"attempts": 1, "review_rounds": 1})
    gamma = Feature("gamma")
    world.play("alpha", plan="h status set blocked --reason 'Which one?'")
    world.play("beta", build="exit 1")
    world.play("gamma", build=gamma.red + gamma.code(2) + gamma.hand_over)

    [run] = bench(world, "good", runs=1)

    lost = [(case["outcome"], case["lost_in"]) for case in run["cases"]]
    assert lost == [("unsolved", stage) for stage in ("question", "building", "review")]
    assert world.openflows("inbox", "--json").states == []


def test_each_case_has_its_own_budget_and_the_run_has_their_cost(world):
    add_suite(world)
    for name, calls in ("alpha", 9), ("beta", 1):
        world.play(name, plan=ASK * calls + Feature(name).play["plan"])

    with (model := ScriptedModel({}, USAGE)).running():
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "scripted"}
        [run] = bench(world, "not-named-so", runs=1)
        [marked] = bench(world, "scripted", runs=1)

    assert [(case["outcome"], case["lost_in"]) for case in run["cases"]] == [
        ("unsolved", "budget"),
        ("solved", ""),
    ]
    assert run["cost_usd"] == world.show(run["id"])["cost_usd"] == pytest.approx(4 * CALL_USD)
    assert (run["scripted"], marked["scripted"]) == (False, True)


def test_a_run_that_the_platform_stopped_does_not_count(world):
    add_suite(world, "alpha")
    world.configure(forge={"command": ["/nowhere/agent"]})
    result = world.openflows("bench", "--json")
    assert (result.status, result.json["runs"]) == (1, [])
    assert "It does not count" in result.json["unscored"][0]["reason"]
    assert world.openflows("bench", "history", "--json").json == {"runs": []}


def test_cases_are_derived_from_past_commits_whose_answers_stay_out_of_sight(world):
    for name in "alpha", "beta":
        feature = Feature(name)
        code = "def answer():\n    return 1  # THE_REAL_ANSWER\n"
        world.repo.commit({f"{name}.py": code, feature.test_file: feature.test}, name)
    world.repo.commit(
        {"rates.py": "VAT = 20  # percent\n", "tests/test_more.py": "def test_no():\n    pass\n"}
    )
    write_suite(world)
    look = "git cat-file --batch-all-objects --batch | grep -ac 'THE_REAL\\|import beta' || true\n"
    beta = Feature("beta")
    wrong = beta.play["build"].replace("== 1", "== 2").replace("return 1", "return 2")
    world.play("alpha", plan=look + Feature("alpha").play["plan"])
    world.play("beta", build=wrong)

    derived = world.openflows("bench", "derive", "past", "--repo=repo")

    assert (derived.status, "left out, as no test needs it" in derived.err) == (0, True), derived
    assert world.openflows("bench", "add", "past").status == 0
    [run] = world.openflows("bench", "--suite=past", "--json").json["runs"]
    assert [(c["case"][8:], c["outcome"]) for c in run["cases"]] == [
        ("beta", "false_approval"),
        ("alpha", "solved"),
    ]
    assert world.log(run["cases"][1]["ticket"]).splitlines()[1] == "0"
    assert world.openflows("bench", "derive", "past", "--repo=repo").complains(2, "is in use")


def test_the_last_good_suite_stays_whatever_becomes_of_its_folder(world, worker):
    skip_the_cases(worker)
    add_suite(world, "alpha")
    (world.root / "small/suite.toml").write_text('name = "small"')
    assert world.openflows("bench", "add", "small").complains(2, "suite.toml", "from 1 to 100")
    shutil.rmtree(world.root / "small")
    assert bench(world, "good", runs=1)[0]["score"] == 1
    assert world.openflows("bench", "--suite=smal").complains(2, "did you mean `small`")
