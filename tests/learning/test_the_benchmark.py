"""`bench`, through the real pipeline, with scripted agents."""

import shutil

import pytest
from playwright.sync_api import expect

from harness.errors import BadInput
from harness.library.edition import as_shipped
from harness.records.registry import build_registry
from nexus.bench import comparing
from nexus.bench.facts import Setting
from nexus.bench.history import scored_runs, trends
from nexus.bench.suites import find_suite, read_suite
from nexus.demo.scripted_model import ScriptedModel
from tests.learning.cast import add_suite, fill, scored, write_suite
from tests.operations.board import serving
from tests.operations.browser import NARROW, WIDE, chromium, page_of, violations
from tests.operations.overnight import ASK, CALL_USD, USAGE
from tests.world import Feature, wait_until


def bench(world, model, runs=3):
    world.configure(forge={"model": model})
    return world.openflows("bench", f"--runs={runs}", "--json").json["runs"]


def compare(world, *runs):
    return world.openflows("bench", "compare", *(run["id"] for run in runs), "--json").json


def test_it_tells_a_worse_agent_from_a_better_one_and_not_two_equal_ones_apart(world):
    add_suite(world)
    commit = world.library().git("rev-parse", "HEAD")
    good, bad = bench(world, "good"), bench(world, "bad", runs=2)
    assert compare(world)["verdict"] == "too_few_runs"
    assert "Too few runs to tell" in world.openflows("bench", "compare").out

    bad += bench(world, "bad", runs=1)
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


def test_a_run_goes_on_after_a_kill_and_cancelling_it_ends_its_cases(world):
    add_suite(world, "alpha")
    held = world.hold("here")
    world.play("alpha", plan="hold here\n" + Feature("alpha").play["plan"])
    world.configure(limits={"lease_seconds": 3})
    killed = world.start("bench")
    world.wait_for_hold("here", "T-2")
    killed.kill()
    held.unlink()
    assert [run["id"] for run in world.openflows("bench", "--json").json["runs"]] == ["T-1"]

    world.hold("here")
    second = world.start("bench")
    world.wait_for_hold("here", "T-4")
    world.openflows("cancel", "T-3")
    assert (world.finish(second).status, world.show("T-4")["state"]) == (1, "cancelled")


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


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("usd = 1", "usd = ", "line 5"),
        ("usd = 1", "usd = 0", "`tickets[0].usd`"),
        ("usd = 1", "uds = 1", "did you mean `usd`"),
        ('task = "alpha"', 'task = " "', "in `alpha`: `task` is empty"),
        ('hidden = "alpha"', 'hidden = "nowhere"', "in `alpha`: `hidden` must be a folder"),
        ('hidden = "alpha"', 'hidden = "start"', "the agents would see it"),
        ('hidden = "alpha"', 'hidden = "start/tests"', "the agents would see it"),
        ('start = "start"', 'start = "."', "the agents would see it"),
        ('hidden = "alpha"', 'commit = "HEAD"', "or else `repository` and `commit`"),
        ('name = "beta"', 'name = "alpha"', "two cases are named `alpha`"),
        ('start = "start"', 'start = "beta"', "nothing runs its hidden tests"),
        ('name = "small"', 'name = "small"\nversion = 2', "`version`"),
    ],
)
def test_a_malformed_suite_is_refused_with_its_place(world, home, old, new, phrase):
    listing = write_suite(world) / "suite.toml"
    listing.write_text(listing.read_text().replace(old, new, 1))
    with pytest.raises(BadInput) as refusal:
        read_suite(listing.parent, home)
    assert (str(listing) in str(refusal.value), phrase in str(refusal.value)) == (True, True), (
        refusal
    )


def test_the_last_good_suite_stays_whatever_becomes_of_its_folder(world):
    add_suite(world, "alpha")
    (world.root / "small/suite.toml").write_text('name = "small"')
    assert world.openflows("bench", "add", "small").complains(2, "suite.toml", "from 1 to 100")
    shutil.rmtree(world.root / "small")
    assert bench(world, "good", runs=1)[0]["score"] == 1
    assert world.openflows("bench", "--suite=smal").complains(2, "did you mean `small`")


def test_runs_count_together_unless_something_that_shapes_a_result_differs(store, home):
    def setting(**own):
        return Setting.of(find_suite(store, home, "standard"), as_shipped(), build_registry(own))

    assert setting(agents={"forge": {"max_instances": 9}}, limits={"day_usd": 1}) == setting()
    assert setting(agents={"forge": {"skills": ["dates"]}}) != setting()
    assert setting(limits={"review_rounds": 9}) != setting()


def test_scripted_runs_never_mix_with_real_ones(platform):
    for is_scripted in True, False, True:
        scored(platform, ["solved"], scripted=is_scripted)
    runs = scored_runs(platform.store)
    assert [[run.id for run in trend] for trend in trends(runs)] == [["T-2"], ["T-1", "T-3"]]
    with pytest.raises(BadInput, match="one is scripted"):
        comparing.compare(runs[:1], runs[1:2])


@pytest.mark.live
def test_the_board_charts_the_trend_and_a_lesson_is_decided_there(world):
    hostile = "<img src=x onerror=hacked=1>"
    fill(world, hostile)
    with serving(world, workers=0) as board, chromium() as browser:
        for size, scheme in (WIDE, "light"), (NARROW, "dark"):
            with page_of(browser, board, size, scheme) as page:
                for path in (
                    "/",
                    "/inbox",
                    "/tickets/T-1",
                    "/tickets/T-2",
                    "/tickets/T-3",
                    "/learning",
                ):
                    page.goto(board.url + path)
                    expect(page.locator("main")).to_contain_text(hostile)
                    assert page.locator("img[onerror]").count() == 0
                    assert violations(page) == [], (path, scheme)
                    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
                bars = page.locator("#benchmark figure").first.locator("rect:not(.wrong)")
                assert [bar.get_attribute("height") for bar in bars.all()] == [
                    "25.0",
                    "50.0",
                    "100.0",
                ]
                expect(page.locator("#benchmark figure").last).to_contain_text("scripted agents")
        with page_of(browser, board) as page:
            page.goto(f"{board.url}/inbox")
            page.get_by_role("button", name="Accept the lesson").click()
            wait_until(lambda: world.show("T-2")["state"] == "accepted", "the decision")
