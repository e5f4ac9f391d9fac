"""Headless Chromium, and axe."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Error, expect, sync_playwright

from tests.programs import program, require

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_AXE = Path(__file__).parents[2] / ".tools/node/node_modules/axe-core/axe.min.js"
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    path, env = program("chromium"), {"PATH": os.defpath}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, env=env, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def page_of(browser, board, size=WIDE, scheme="light"):
    """Logged in by the link. At the end no script has failed, and nothing else was asked for."""
    troubles = []
    with browser.new_context(viewport=size, color_scheme=scheme, locale="en-GB") as context:
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("console", lambda said: "Security Policy" in said.text and troubles.append(said))
        page.on("request", lambda sent: sent.url.startswith(board.url) or troubles.append(sent.url))
        page.goto(board.link)
        yield page
    assert not troubles


def violations(page):
    """All that axe finds, however slight."""
    page.evaluate(require(_AXE.exists() and _AXE.read_text(), "axe, from `make tools`"))
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [(one["id"], [node["html"] for node in one["nodes"]][:3]) for one in found]


_WATCH_FOR_A_PRESS = """() => {
    const press = {isTaken: false};
    addEventListener("click", ({target}) => {
        press.isTaken = !!target.closest("button") && !target.closest("[aria-disabled=true]");
    }, {capture: true, once: true});
    return press;
}"""


def press(page, name, within="main"):
    """As a person does: once more, if the page moved just then, and so took no notice."""
    button = page.locator(within).get_by_role("button", name=name, exact=True)
    while True:
        watched = button.evaluate_handle(_WATCH_FOR_A_PRESS)
        page.wait_for_load_state()  # the page's scripts are what sends a form
        button.click()
        with suppress(Error):  # the press has led to another page
            if not watched.evaluate("press => press.isTaken"):
                continue
        return
