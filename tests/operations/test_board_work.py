"""The board as a place to work, in a real browser: start, find, steer and review a ticket."""

import re

import pytest
from playwright.sync_api import expect

from tests.operations.board import serving
from tests.operations.browser import NARROW, chromium, page_of, press, violations
from tests.world import Feature, put, wait_until

pytestmark = pytest.mark.live

WEEKS = Feature("weeks")


@pytest.fixture
def page(board):
    with chromium() as browser, page_of(browser, board) as opened:
        yield opened


def check_wide_and_narrow(page):
    wide = page.viewport_size
    for size in NARROW, wide:
        page.set_viewport_size(size)
        assert violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_a_ticket_is_started_steered_and_found_again(world):
    world.configure(plan={"approval": "human"})
    held = world.hold("here")
    answer = "h conclude --notes 'It returns 1.'"
    world.play("weeks", build="hold here\n" + WEEKS.play["build"], revise=WEEKS.hand_over)
    world.play("About T-1: What does it return?", answer_question=answer)
    world.openflows("tenant", "add", "repo")
    with serving(world) as board, chromium() as browser, page_of(browser, board) as page:
        page.get_by_role("link", name="Start work").click()
        page.get_by_label("What should change?").fill("weeks\nAs in 2w.")
        page.wait_for_load_state()
        page.reload()
        page.locator("#ticket-budget").fill("2.5")
        press(page, "Start the ticket")

        expect(page.locator("#heading")).to_contain_text("of $2.50")
        expect(page.locator("#task")).to_contain_text("As in 2w.")
        press(page, "Approve the plan")
        world.wait_for_hold("here")
        press(page, "Pause")
        expect(page.locator("#standing")).to_contain_text("Paused by")
        page.get_by_text("Say or ask something").click()
        page.get_by_label("Your message").fill("A week has seven days.")
        check_wide_and_narrow(page)
        press(page, "Say")
        expect(page.get_by_label("Your message")).to_have_value("")
        held.unlink()
        press(page, "Resume")
        board.reaches("approved")
        assert "seven days" in board.get("/tickets/T-1?prompts=true")["prompts"][-1]["text"]

        expect(page.get_by_role("button", name="Approve and merge")).to_be_visible()
        page.get_by_label("Your message").fill("What does it return?")
        press(page, "Ask")
        expect(page).to_have_url(re.compile("/tickets/T-2$"))
        expect(page.locator("#standing")).to_contain_text("It returns 1.")

        page.get_by_role("link", name="Tickets", exact=True).click()
        expect(page.locator("#found li")).to_have_count(2)
        page.get_by_role("searchbox").fill("WEEKS")
        page.get_by_label("State").select_option("approved")
        press(page, "Search")
        expect(page.locator("#found li")).to_have_text([re.compile("T-1 weeks")])

        page.goto(f"{board.url}/new")
        expect(page.get_by_label("What should change?")).to_have_value("")


def test_a_goal_is_started_or_the_form_says_why_not(world, board, page):
    world.openflows("tenant", "add", "repo")
    world.openflows("pause")
    page.goto(f"{board.url}/new")
    page.get_by_label("What should be built?").fill("A diary")
    page.get_by_label("Do not ask about the plan").check()

    press(page, "Start the goal")
    expect(page.locator("#start-goal")).to_contain_text("A goal needs judges")
    world.configure(sentinel=world.actor)
    board.stop()  # and start again, with the judges
    with serving(world) as board, page_of(page.context.browser, board) as page:
        page.goto(f"{board.url}/new")
        page.get_by_label("What should be built?").fill("A diary")
        page.locator("#goal-budget").fill("7")
        press(page, "Start the goal")
        expect(page.locator("h1")).to_have_text("T-1 A diary")
        assert board.get("/tickets/T-1")["account"]["budget_usd"] == 7


def test_notes_on_lines_reach_forge_and_the_next_round_shows_what_changed(world, board, page):
    revised = put({"weeks.py": "def answer():\n    return 1  # week\n"}) + "save Explain\n"
    world.play("weeks", revise=revised + WEEKS.hand_over)
    board.submit("weeks")
    board.reaches("approved")
    head = board.get("/tickets/T-1")["head"][:10]
    page.goto(f"{board.url}/tickets/T-1?tab=diff")

    page.locator(".added", has_text="return 1").click(position={"x": 50, "y": 8})
    page.keyboard.type("One what?")
    tests = page.locator(".file", has_text=WEEKS.test_file)
    tests.get_by_label("Write a note on line").fill("1")
    page.keyboard.press("Enter")
    page.keyboard.type("Name it")
    page.reload()
    expect(page.get_by_label("Note on weeks.py, line 2")).to_have_value("One what?")
    expect(page.locator("#standing")).to_contain_text("2 unsent notes")
    check_wide_and_narrow(page)
    page.goto(f"{board.url}/inbox")
    press(page, "Reject")
    expect(page.get_by_role("status")).to_have_text("T-1 is rejected.")
    board.reaches("approved")

    prompt = board.get("/tickets/T-1?prompts=true")["prompts"][-1]["text"]
    told = " ".join(prompt.split())
    assert f'On `weeks.py`, line 2 of {head}, which reads "return 1": One what?' in told
    assert f'line 1 of {head}, which reads "def test_it():": Name it' in told

    page.goto(f"{board.url}/tickets/T-1")
    expect(page.locator("#standing")).not_to_contain_text("unsent")
    page.get_by_role("link", name="See what changed since").click()
    expect(page.locator(".file")).to_have_count(1)
    expect(page.locator(".removed, .added")).to_have_text(["- return 1", "+ return 1 # week"])
    check_wide_and_narrow(page)
    page.get_by_role("link", name="Rounds").click()
    page.get_by_text(f"The evidence on {head}").click()
    expect(page.locator("#round-1 li", has_text="AC1").first).to_be_visible()
    expect(page.locator("#last-read")).to_be_empty()
    check_wide_and_narrow(page)


def test_what_is_typed_before_the_scripts_have_loaded_is_kept(world, board, page):
    world.openflows("tenant", "add", "repo")
    held, task = [], page.get_by_label("What should change?")
    page.route("**/board.js", lambda route: held.append(route), times=1)
    with page.expect_request("**/board.js"):
        page.goto(f"{board.url}/new", wait_until="commit")
    task.fill("weeks")

    wait_until(lambda: page.title() and held, "the request for the script")
    held[0].continue_()
    page.wait_for_load_state()
    page.reload()

    expect(task).to_have_value("weeks")
