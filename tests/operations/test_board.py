"""The board, in a real browser."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from tests.operations import overnight
from tests.operations.browser import NARROW, WIDE, chromium, page_of, press, violations
from tests.world import Feature, propose, put, wait_until

WEEKS = Feature("weeks")
ASKS = "h status set blocked --reason 'Which unit?'"
HOSTILE = (
    "<img src=x onerror=hacked=1><script>hacked=1</script></textarea></title></pre>"
    "[a](javascript:hacked=1) ![b](/pixel) {{7*7}} \u202eevil \x1b]0;title\x07"
)


@pytest.fixture
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, board):
    with page_of(browser, board) as opened:
        yield opened


def test_a_ticket_is_watched_from_an_empty_board_and_approved_by_keyboard(world, board, page):
    held = world.hold("here")
    world.play("weeks", build="hold here\necho 'Then more'\n" + WEEKS.play["build"])
    assert "token" not in page.url
    expect(page.locator("main")).to_contain_text("openflows tenant add")
    page.evaluate("window.neverReloaded = true")

    board.submit("weeks")
    expect(page.locator(".lane", has_text="Building")).to_contain_text("T-1 weeks")
    assert page.evaluate("window.neverReloaded")

    page.goto(f"{board.url}/tickets/T-1?tab=log")
    expect(page.get_by_role("log")).to_contain_text("holding here")
    held.unlink()
    expect(page.get_by_role("log")).to_contain_text("Then more")
    expect(page).to_have_title("(1) T-1 weeks · OpenFlows")
    assert page.get_by_role("log").inner_text().count("holding here") == 1

    page.get_by_role("link", name="Diff").click()
    expect(page.locator(".added", has_text="return 1")).to_have_attribute("data-new", "2")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#evidence li", has_text="AC1").first).to_contain_text("from red to green")

    page.goto(f"{board.url}/inbox")
    for _ in range(20):
        if page.evaluate("document.activeElement.value") != "approve":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("T-1 is approved.")
    expect(page.locator("main")).to_contain_text("Nothing waits for you")
    page.goto(board.url)
    expect(page.locator("#finished")).to_contain_text("merged")
    assert world.repo.subjects()[0] == "weeks"


def is_in_the_window(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= locator.page.viewport_size["height"]


def test_the_log_opens_at_its_newest_line_and_gives_times(world, board, page):
    world.play("long", plan=f"seq 300\necho The end\n{ASKS}")
    board.submit("long")
    board.reaches("blocked")

    page.goto(f"{board.url}/tickets/T-1?tab=log")

    log = page.get_by_role("log")
    expect(log).to_contain_text("The end")
    expect(log.locator("h3")).to_have_text(["plan"])
    expect(log.locator("time").first).to_have_text(re.compile(r"^\d\d:\d\d:\d\d$"))
    assert is_in_the_window(log)
    assert log.evaluate("log => log.scrollHeight - log.scrollTop - log.clientHeight") < 40


def test_an_objection_is_kept_and_never_becomes_an_approval(world, board, page):
    world.play("weeks", revise=ASKS)
    board.submit("weeks")
    board.reaches("approved")
    page.goto(f"{board.url}/inbox")
    notes, asked = page.locator("#notes-T-1"), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))

    notes.fill("é" * 8001)
    expect(page.locator("#decide-T-1")).to_contain_text("1 character over the limit of 8,000")
    press(page, "Reject")
    expect(page.locator("#decide-T-1")).to_contain_text("Nothing was sent")
    expect(notes).to_have_value("é" * 8001)

    notes.fill("This is wrong")
    page.goto(f"{board.url}/tickets/T-1?tab=timeline")
    expect(notes).to_have_value("This is wrong")
    press(page, "Approve and merge")
    assert "merges the change as it is" in asked[0]

    page.route("**/reject", lambda route: route.abort(), times=1)
    press(page, "Reject")
    expect(page.locator("#decide-T-1")).to_contain_text("NEXUS answers again")
    expect(page.locator("main")).not_to_contain_text("does not answer")
    expect(page.locator("#decide-T-1")).to_have_attribute("aria-disabled", "false")
    assert world.states() == ["approved"]

    notes.press("Tab")
    page.keyboard.press("Enter")
    board.reaches("blocked")
    assert world.show()["decisions"][-1]["notes"] == "This is wrong"

    expect(page.get_by_label("Your answer")).to_have_value("")
    notes.fill("In weeks")
    world.openflows("cancel", "T-1")
    expect(page.locator("#unsent")).to_contain_text("In weeks")
    assert violations(page) == []
    press(page, "Discard")
    page.reload()
    expect(page.locator("#unsent")).to_be_empty()


def test_a_large_diff_loads_file_by_file_and_approve_says_what_it_lacks(world, board, page):
    contract = WEEKS.contract.replace("## Files\n", "## Files\n- `data/*`\n")
    data = "mkdir data\nseq -f 'row %0200g' 3000 > data/big.txt\necho Last > data/été.txt\n"
    data += "printf '\\0' > data/logo.bin\n"
    build = WEEKS.red + data + WEEKS.code() + WEEKS.hand_over
    world.play("weeks", plan=propose(contract), build=build)
    board.submit("weeks")
    wait_until(lambda: "approve" in str(board.get("/tickets/T-1")["next"]), "a decision")

    page.goto(f"{board.url}/tickets/T-1?tab=diff")

    expect(page.locator("#totals")).to_contain_text("5 files, +3006")
    expect(page.locator(".file", has_text="data/été.txt")).to_contain_text("+Last")
    big = page.locator(".file", has_text="data/big.txt")
    expect(big.locator(".added")).to_have_count(0)
    big.locator("summary").click()
    for _ in range(2):
        big.locator(".rest button:enabled").click()
    expect(big.locator(".added")).to_have_count(3000)

    page.goto(f"{board.url}/inbox")
    expect(page.locator("#decide-T-1")).to_contain_text("1 file cannot be shown: data/logo.bin")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    press(page, "Approve and merge")
    assert "data/logo.bin" in asked[0]
    assert "approve" in str(world.show()["next"])


def test_the_inbox_rejects_answers_retries_and_cancels(world, board, page):
    world.play("weeks", revise=ASKS)
    for title in "ab":
        world.play(title, plan=ASKS)
    board.submit("weeks", "a", "b")
    board.reaches("approved")
    board.reaches("blocked", "T-2", "T-3")
    world.openflows("pause")
    page.goto(f"{board.url}/inbox")
    expect(page.locator("#warnings")).to_contain_text("paused")

    press(page, "Reject", "#waiting-T-1")
    expect(page.locator("#waiting-T-1")).to_contain_text("Say what should change")
    page.keyboard.type("Name it better")
    page.fill("#notes-T-2", "Weeks")
    press(page, "Retry", "#waiting-T-3")
    expect(page.locator("#waiting-T-3")).to_have_count(0)
    press(page, "Reject", "#waiting-T-1")  # what was typed has outlived the updates
    press(page, "Answer", "#waiting-T-2")
    expect(page.locator("main")).to_contain_text("Nothing waits for you")
    page.goto(f"{board.url}/tickets/T-3")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Cancel ticket")
    expect(page.locator("#heading")).to_contain_text("cancelled")

    assert world.show("T-1")["feedback"] == ["Name it better"]
    assert world.show("T-2")["decisions"][-1]["notes"] == "Weeks"
    assert [entry["kind"] for entry in world.journal("T-3")][-2:] == ["retried", "cancelled"]


def test_a_double_click_does_not_decide_the_ticket_that_slides_under_it(world, board, page):
    for title in "ab":
        world.play(title, plan=ASKS)
    board.submit("a")
    board.reaches("blocked")
    board.submit("b")
    board.reaches("blocked", "T-2")
    world.openflows("pause")
    page.goto(f"{board.url}/inbox")
    page.evaluate("""() => new MutationObserver(() => {
        if (document.querySelector("#waiting-T-1")) return;
        document.querySelector("#decide-T-2 [value=retry]").click();
    }).observe(document.querySelector("#inbox"), {childList: true})""")

    press(page, "Retry", "#waiting-T-1")

    expect(page.locator("#waiting-T-1")).to_have_count(0)
    expect(page.locator("#decide-T-2")).to_have_attribute("aria-disabled", "false")
    assert world.states() == ["planning", "blocked"]


def test_a_page_says_when_its_ticket_has_changed_and_when_it_is_out_of_date(world, board, page):
    world.play(
        "weeks",
        revise=put({"weeks.py": "answer = lambda: 1\n"}) + "save Shorter\n" + WEEKS.hand_over,
    )
    board.submit("weeks")
    board.reaches("approved")
    page.goto(f"{board.url}/tickets/T-1?tab=diff")
    page.locator("summary", has_text="+2").click()

    world.openflows("reject", "T-1", "--notes=Shorter")

    expect(page.locator("#standing")).to_contain_text("This ticket has changed")
    expect(page.get_by_text("lambda")).to_be_visible()
    page.goto(f"{board.url}/inbox")
    press(page, "Approve and merge")
    expect(page.locator("main")).to_contain_text("Nothing was done")
    assert world.states() == ["approved"]
    press(page, "Approve and merge")
    board.reaches("merged")
    board.stop()
    expect(page.locator("#offline")).to_contain_text("This page is out of date")


def test_hostile_text_stays_text_on_every_page_and_in_the_terminal(world, board, page):
    said = shlex.quote(HOSTILE)
    world.configure(sentinel=world.actor)
    name = "<img src=x onerror=hacked=1>.md"
    contract = WEEKS.contract.replace("it is 1.", HOSTILE).replace(
        "## Files\n", "## Files\n- `*.md`\n"
    )
    code = put({name: HOSTILE}) + WEEKS.code() + f"echo {said}\nh pr opened\n"
    title = HOSTILE.partition(" \u202e")[0]
    world.play(
        title,
        plan=propose(contract),
        build=f"{WEEKS.red}{code}h handoff write --notes {said}",
        review=f"echo AC1: {said} | h review submit --verdict approve --report -",
        revise=f"h status set blocked --reason {said}",
    )
    board.stop()  # and start again, with the critic
    with overnight.serving(world) as board, page_of(page.context.browser, board) as page:
        board.submit(f"{title}\n{HOSTILE}")
        board.reaches("approved")
        board.decide("T-1", "reject", notes=HOSTILE)
        board.reaches("blocked")
        tabs = (
            f"/tickets/T-1?tab={tab}" for tab in ("overview", "diff", "timeline", "prompts", "log")
        )
        for path in "/", "/inbox", f"/?tenant={name}", *tabs:
            page.goto(board.url + path)
            place = page.locator("#tab" if "tab=" in path else "main")
            expect(place).to_contain_text("<img src=x onerror=hacked=1>")
            assert page.locator("body :is(img, script), a[href^=javascript]").count() == 0
            assert page.evaluate("window.hacked") is None
            assert not {"\u202e", "\x1b"} & set(page.content())
        shown = "".join(
            world.openflows(command, "T-1").out for command in ("show", "logs", "journal")
        )
        assert "<script>" in shown
        assert not {"\u202e", "\x1b"} & set(shown + str(board.stop()))


def test_every_page_passes_axe_and_fits_a_phone(world, browser):
    def examine(paths):
        for size, scheme in (WIDE, "light"), (NARROW, "dark"):
            with page_of(browser, board, size, scheme) as page:
                for path in (*paths, "/logged-out"):
                    if path == "/logged-out":
                        page.goto(board.url)
                        press(page, "Log out", "header")
                        expect(page.get_by_label("Token")).to_be_focused()
                    else:
                        page.goto(board.url + path)
                    if path.endswith("=log"):
                        expect(page.get_by_role("log")).not_to_be_empty()
                    assert violations(page) == [], (path, scheme)
                    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]

    with overnight.prepared(world) as board:
        examine(overnight.PAGES[:4])
        overnight.work(board)
        examine(overnight.PAGES)


def test_the_evidence_shows_what_the_critic_ran_and_what_is_only_its_opinion(world, board, page):
    review = f"""
        h review probe --text {shlex.quote(HOSTILE)} --run 'cat weeks.py'
        h review finding --text 'It says nothing of why.' --run 'grep Why weeks.py'
        printf '## Must fix\\n- The name is odd.' | h review submit --verdict reject --report -
    """
    world.configure(sentinel=world.actor)
    world.play("weeks", review=review, revise=ASKS)
    assert world.run("weeks").states == ["blocked"]

    page.goto(f"{board.url}/tickets/T-1")

    def row(text):
        return page.locator("#evidence .findings > li", has_text=text)

    expect(row("cat weeks.py")).to_contain_text("Base: exit status 1. Head: exit status 0.")
    expect(row("nothing of why")).to_contain_text("grep Why weeks.py")
    expect(row("nothing of why")).not_to_contain_text("Opinion")
    expect(row("The name is odd")).to_contain_text("Opinion")
    assert page.evaluate("window.hacked") is None
