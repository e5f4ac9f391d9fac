"""One tab of the system's Chromium, which talks to nobody but the page."""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Error, Page, Request, sync_playwright

from harness.tools.programs.exit_status import CheckFailedError

PHONE, DESKTOP = 375, 1280
LOAD_SECONDS = 30
_QUIET_SECONDS, _SETTLE_SECONDS = 0.15, 3
_FLAGS = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--disable-gpu", "--no-first-run"),
)
_FINISH_ANIMATIONS = """
document.getAnimations().forEach(one => { try { one.finish() } catch { one.cancel() } })
"""


def parse_url(text: str) -> str:
    if urlsplit(text).scheme not in ("http", "https", "file"):
        raise argparse.ArgumentTypeError(f"{text!r} is not an http://, https:// or file:// address")
    return text


def parse_width(text: str) -> int:
    if not (text.isdecimal() and 100 <= int(text) <= 10_000):
        raise argparse.ArgumentTypeError(f"{text!r} is not a width from 100 to 10000 pixels")
    return int(text)


def describe_error(error: Error) -> str:
    """Return the message without the name of Playwright's method, and without its log."""
    return error.message.splitlines()[0].split(": ", 1)[-1]


class BrowserTab:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.errors: list[str] = []
        self._pending: set[Request] = set()
        self._last_traffic = 0.0
        page.on("console", self._record_console)
        page.on("pageerror", lambda error: self.errors.append(f"Uncaught: {error.message}"))
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("request", lambda request: self._pending.add(request))
        page.on("requestfinished", self._finish)
        page.on("requestfailed", self._finish)

    @property
    def text(self) -> str:
        return str(self.page.evaluate("(document.body ?? document.documentElement).innerText"))

    def open(self, url: str) -> None:
        try:
            response = self.page.goto(url, timeout=LOAD_SECONDS * 1000)
        except Error as error:
            raise CheckFailedError(f"{url} did not load: {describe_error(error)}") from None
        if response and response.status >= 400:
            raise CheckFailedError(f"{url} did not load: the server answered {response.status}.")
        self.settle()

    def settle(self) -> None:
        """Let the requests of the last action end. A page that streams is not waited for long."""
        self._last_traffic = time.monotonic()
        self.wait_until(
            lambda: not self._pending and time.monotonic() - self._last_traffic > _QUIET_SECONDS,
            _SETTLE_SECONDS,
        )

    def finish_animations(self) -> None:
        """Skip to the end of every animation, since text that is fading in has no contrast yet."""
        self.page.evaluate(_FINISH_ANIMATIONS)

    def wait_until(self, holds: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            try:
                if holds():
                    return True
            except Error:  # it is between two pages
                pass
            if time.monotonic() > deadline:
                return False
            self.page.wait_for_timeout(50)

    def _finish(self, request: Request) -> None:
        self._pending.discard(request)
        self._last_traffic = time.monotonic()

    def _record_console(self, message: ConsoleMessage) -> None:
        source = message.location["url"]
        # The browser asks for this icon by itself.
        if message.type == "error" and urlsplit(source).path != "/favicon.ico":
            self.errors.append(f"{message.text} ({source})" if source else message.text)


@contextmanager
def open_browser() -> Iterator[Callable[[int], BrowserTab]]:
    """Yield a function that opens a tab of some width. Up to 500 pixels, it is a phone's."""
    try:
        with sync_playwright() as playwright:
            path = shutil.which("chromium")
            chromium = playwright.chromium.launch(executable_path=path, args=_FLAGS)

            def new_tab(pixels: int) -> BrowserTab:
                return BrowserTab(
                    chromium.new_page(
                        viewport={"width": pixels, "height": 800}, is_mobile=pixels <= 500
                    )
                )

            yield new_tab
    except Error as error:
        raise CheckFailedError(f"The browser gave up: {describe_error(error)}") from None
