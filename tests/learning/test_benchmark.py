"""`bench` across a kill, its history, and its chart."""

import pytest
from playwright.sync_api import expect

from harness.base.errors import InputError
from harness.config.registry import build_registry
from harness.prompts.snapshot import shipped_prompts
from nexus.features.learning.benchmark import comparison
from nexus.features.learning.benchmark.runs import (
    BenchmarkSetup,
    group_into_trends,
    list_scored_runs,
)
from nexus.features.learning.benchmark.suite_loader import find_suite
from tests.learning.cast import add_suite, fill, scored
from tests.operations.board import serving
from tests.operations.browser import NARROW, WIDE, chromium, page_of, press, violations
from tests.world import Feature, wait_until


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


def test_runs_count_together_unless_something_that_shapes_a_result_differs(store, home):
    def setting(**own):
        return BenchmarkSetup.of(
            find_suite(store, home, "standard"), shipped_prompts(), build_registry(own)
        )

    assert setting(agents={"forge": {"max_instances": 9}}, limits={"day_usd": 1}) == setting()
    assert setting(agents={"forge": {"skills": ["dates"]}}) != setting()
    assert setting(limits={"review_rounds": 9}) != setting()


def test_scripted_runs_never_mix_with_real_ones(engine):
    for is_scripted in True, False, True:
        scored(engine, ["solved"], scripted=is_scripted)
    runs = list_scored_runs(engine.store)
    assert [[run.id for run in trend] for trend in group_into_trends(runs)] == [
        ["T-2"],
        ["T-1", "T-3"],
    ]
    with pytest.raises(InputError, match="one is scripted"):
        comparison.compare(runs[:1], runs[1:2])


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
            press(page, "Accept the lesson")
            wait_until(lambda: world.show("T-2")["state"] == "accepted", "the decision")
