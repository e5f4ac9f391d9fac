"""A goal's pages, in a real browser."""

import base64
import shlex

import pytest
from playwright.sync_api import expect

from tests.operations.board import API, serving
from tests.operations.browser import NARROW, WIDE, chromium, page_of, press, violations
from tests.product import PLAN, Product, graph, node, observe, opinion

HOSTILE = "<img src=x onerror=hacked=1>"
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


@pytest.mark.live
def test_its_plan_is_approved_and_its_graph_scores_and_pictures_are_drawn(world):
    product, held = Product(world), world.hold("here")
    shots = f"base64 -d <<< {DOT} > $PICTURES/a.png; echo '<script>' > $PICTURES/b.png"
    product.plan |= {"summary": HOSTILE, "hard_checks": [{"name": "looks", "run": shots}]}
    product.plan["criteria"] = [each | {"text": HOSTILE} for each in PLAN["criteria"]]
    world.play(HOSTILE, plan=f"h status set blocked --reason {shlex.quote(HOSTILE)}")
    product.play(
        plan_tickets_1=graph(node("alpha"), node("gamma", "alpha", title=HOSTILE)),
        supervise_routine=observe("AC1", "alpha") + opinion(6, notes=HOSTILE),
        plan_tickets="hold here\n" + graph(node("beta")),
    )
    assert world.openflows(*product.words()).status == 3

    with serving(world) as board, chromium() as browser:
        with page_of(browser, board) as page:
            page.goto(f"{board.url}/tickets/T-1")
            expect(page.locator("#plan")).to_contain_text("for at most $50.00")
            press(page, "Approve the plan")
            expect(page.locator("#node-T-3")).to_contain_text("blocked")
            first, second = (page.locator(f"#node-T-{n}").bounding_box() for n in (2, 3))
            assert first["x"] + first["width"] < second["x"]
            assert page.locator(".graph path").count() == 1
            assert board.decide("T-3", "cancel").status_code == 200
            expect(page.locator("#scores tbody")).to_have_text(
                "1 1 5 6 6 0 accepted", use_inner_text=True
            )
            expect(page.locator("#evidence img")).to_have_js_property("naturalWidth", 1)

        for size, scheme in (WIDE, "light"), (NARROW, "dark"):
            with page_of(browser, board, size, scheme) as page:
                for path in "/", "/tickets/T-1", "/tickets/T-3":
                    page.goto(board.url + path)
                    expect(page.locator("main")).to_contain_text(HOSTILE)
                    assert page.locator("img[onerror]").count() == 0
                    assert violations(page) == [], (path, scheme)
                    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]

        details = board.get("/tickets/T-1")
        [picture] = details["account"]["checks"][-1]["pictures"]
        assert board.ask(
            "GET", f"{API}/tickets/T-1/pictures/{picture}"
        ).content == base64.b64decode(DOT)
        assert board.stranger.get(f"{API}/tickets/T-1/pictures/{picture}").status_code == 401
        prompt = next(e["data"]["prompt"] for e in world.journal("T-1") if e["kind"] == "prompted")
        assert board.ask("GET", f"{API}/tickets/T-1/pictures/{prompt}").status_code == 404
        assert board.decide("T-1", "cancel").status_code == 200
        held.unlink()
