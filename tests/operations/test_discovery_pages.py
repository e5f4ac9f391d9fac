"""A discovery's pages, in a real browser. No worker runs, so a ticket stays where it is put."""

import pytest
from playwright.sync_api import expect

from tests.operations import midway
from tests.operations.board import serving
from tests.operations.browser import NARROW, WIDE, chromium, page_of, press, violations
from tests.operations.midway import HOSTILE


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def board(world):
    midway.fill(world)
    with serving(world, workers=0) as running:
        yield running


@pytest.fixture
def page(browser, board):
    with page_of(browser, board) as opened:
        yield opened


def decide(page, ticket, name):
    press(page, name, f"#decide-{ticket}")


def decided(board, ticket):
    return [(one["outcome"], one["notes"]) for one in board.get(f"/tickets/{ticket}")["decisions"]]


def says(page, expected):
    for place, words in expected:
        expect(page.locator(place)).to_contain_text(words)


def test_it_shows_artifacts_their_graph_and_gates_and_one_is_approved(board, page):
    page.goto(f"{board.url}/inbox")
    assert page.locator("#decide-T-1 [value=approve]").count() == 0
    page.get_by_role("link", name="Read the artifacts to approve them").click()

    says(
        page,
        [
            ("#to-decide pre", f"{HOSTILE} Any<U+200B>thing."),
            ("#to-decide", "Written by product_owner (scripted)"),
            ("#to-decide .remarks", "warning"),
            ("#advice", "A model's advice decides nothing"),
            ("#advice", HOSTILE),
            ("#gate-scope", "ada ruled: approve with conditions. One street only."),
            ("#gate-domain .pill", "open"),
            ("#gate-ux .pill", "not reached"),
            ("#gate-release", "Decide T-3"),
            ("#story-S2", "Ticket T-4 Release T-5 flag s2-flag held"),
            ("#artifact-events", "confirmed after empathy"),
            ("#artifact-glossary", "generated"),
            ("#artifact-design", "stale after canvas, glossary"),
            ("#artifact-design .quiet", "glossary changed"),
            ("#artifact-S1-test-plan", "it rests on S1, also stale"),
        ],
    )
    assert page.locator(".rails circle").count() == 38
    assert page.locator("main pre").count() == 1  # no other text is loaded
    assert page.locator("body :is(img, script)").count() == 0

    page.locator("#artifact-design").get_by_role("link", name="design").click()
    says(page, [("#stale", "glossary changed"), ("#artifact pre", "--color-")])
    page.locator("#neighbours").get_by_role("link", name="glossary").click()
    says(page, [("#artifact pre", HOSTILE)])
    assert page.locator("body :is(img, script)").count() == 0
    for path in "T-1/artifacts/metrics", "T-2/artifacts/glossary":
        assert board.ask("GET", f"/tickets/{path}").status_code == 404

    page.get_by_role("link", name="Discovery T-1").click()
    page.fill("#notes-T-1", "Keep it short.")
    page.once("dialog", lambda dialog: dialog.accept())  # the notes are meant as conditions
    decide(page, "T-1", "Approve")
    says(page, [("#artifact-glossary", "confirmed"), ("#gate-domain", "with conditions")])
    assert page.locator("#to-decide").count() == 0

    page.goto(f"{board.url}/tickets/T-3")
    decide(page, "T-3", "Turn the flag on")
    says(page, [("#heading", "releasing")])
    page.goto(board.url)
    says(page, [(".lane:has(#card-T-3) h3", "Releasing")])


def test_the_inbox_takes_answers_and_tells_a_revision_from_a_stop(board, page):
    page.goto(f"{board.url}/inbox")
    decide(page, "T-8", "Answer")
    decide(page, "T-7", "Answer")
    decide(page, "T-1", "Ask for a revision")
    says(page, [("#decide-T-7", "Pick one first"), ("#decide-T-1", "Say what should change")])
    page.fill("#notes-T-1", "W1: too broad")
    decide(page, "T-1", "Stop")
    says(page, [("#decide-T-1", "Stop takes no notes"), ("#decide-T-8", "Write the answer")])

    page.fill("#notes-T-8", "Looks.")
    decide(page, "T-8", "Answer")
    expect(page.locator("#waiting-T-8")).to_have_count(0)
    decide(page, "T-1", "Ask for a revision")
    expect(page.locator("#waiting-T-1")).to_have_count(0)
    page.goto(f"{board.url}/tickets/T-7")
    page.get_by_role("radio", name="O2").check()
    decide(page, "T-7", "Answer")
    says(page, [("#decisions", "answered: O2")])
    page.goto(f"{board.url}/tickets/T-3")
    page.once("dialog", lambda dialog: dialog.accept())
    decide(page, "T-3", "Leave it off")
    says(page, [("#heading", "unreleased")])

    assert decided(board, "T-1") == [("reject", "W1: too broad")]
    assert decided(board, "T-8") == [("answer", "Looks.")]


def test_its_tickets_make_sense_and_pass_axe_and_it_can_be_stopped(browser, board, page):
    says(
        page,
        [
            ("#discoveries", "T-9 Walk dogs"),
            (".lane:has(#card-T-2) h3", "Building"),
            (".lane:has(#card-T-4) h3", "Held"),
            ("#card-T-6", "paperwork"),
            ("#finished", "concluded"),
        ],
    )
    page.goto(f"{board.url}/tickets/T-4")
    says(page, [("#heading", "held"), ("#heading", "Discovery T-1"), ("#story", "s2-flag")])
    expect(page.locator("#story .pill")).to_have_text(["passed", "of an earlier commit", "to come"])
    page.goto(f"{board.url}/tickets/T-3")
    expect(page.locator("#tabs a")).to_have_text(["Overview", "Timeline", "Log"])

    for size, scheme, paths in (WIDE, "light", midway.PAGES[:3]), (NARROW, "dark", midway.PAGES):
        with page_of(browser, board, size, scheme) as other:
            for path in paths:
                other.goto(board.url + path)
                assert violations(other) == [], (path, scheme)
                assert other.evaluate("document.documentElement.scrollWidth") <= size["width"]

    page.goto(f"{board.url}/tickets/T-1")
    page.once("dialog", lambda dialog: dialog.accept())
    decide(page, "T-1", "Stop")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    assert decided(board, "T-1") == [("reject", "")]
