"""Open a page, act on it in the order given, and print its visible text and console errors."""

import argparse
import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urljoin

from playwright.sync_api import Error, TimeoutError

from harness.tools.programs.exit_status import CheckFailedError, run_main
from harness.tools.programs.tabs import (
    DESKTOP,
    BrowserTab,
    describe_error,
    open_browser,
    parse_url,
    parse_width,
)

MAX_CHARACTERS = 20_000
_ACTIONS = {
    "fill": ("SELECTOR=TEXT", "type into a field, or choose an option of a list"),
    "click": ("SELECTOR", "CSS, or Playwright's own forms such as 'text=Save'"),
    "press": ("KEY", "such as Enter or Tab"),
    "goto": ("PATH_OR_URL", "open another page, with the same cookies"),
    "expect": ("TEXT", "fail unless this text comes to be visible"),
    "absent": ("TEXT", "fail if this text stays visible"),
    "screenshot": ("FILE.png", "the whole page"),
}
# The first `=` outside brackets and quotes, so that `[name=title]=a=b` types `a=b`.
_FILL_ARGUMENT = re.compile(r"""((?:"[^"]*"|'[^']*'|\[[^\]]*\]|[^="'\[])+)=(.*)""", re.DOTALL)


class BrowserAction(NamedTuple):
    kind: str
    value: str


def _parse_action(kind: str, value: str) -> BrowserAction:
    malformed = {
        "fill": not _FILL_ARGUMENT.fullmatch(value),
        "screenshot": not value.endswith(".png"),
    }
    if not value.strip() or malformed.get(kind):
        raise argparse.ArgumentTypeError(f"expected {_ACTIONS[kind][0]}, not {value!r}")
    return BrowserAction(kind, value)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("browse", description=__doc__)
    parser.add_argument("url", type=parse_url)
    parser.add_argument("--width", type=parse_width, default=DESKTOP, metavar="N")
    parser.add_argument(
        "--wait", type=int, default=10, metavar="SECONDS", help="for each element or text"
    )
    for kind, (shape, about) in _ACTIONS.items():
        read = partial(_parse_action, kind)
        parser.add_argument(
            f"--{kind}", dest="actions", action="append", type=read, metavar=shape, help=about
        )
    return parser.parse_args()


def _is_visible(tab: BrowserTab, text: str) -> bool:
    return " ".join(text.split()) in " ".join(tab.text.split())


def _fill(tab: BrowserTab, selector: str, text: str) -> None:
    field = tab.page.locator(selector).filter(visible=True).first
    if field.evaluate("element => element.tagName") == "SELECT":
        field.select_option(text)
    else:
        field.fill(text)


def _perform(tab: BrowserTab, kind: str, value: str, seconds: int) -> None:
    page = tab.page
    match kind:
        case "expect":
            if not tab.wait_until(lambda: _is_visible(tab, value), seconds):
                raise CheckFailedError(f"The page does not show {value!r}.")
        case "absent":
            if not tab.wait_until(lambda: not _is_visible(tab, value), seconds):
                raise CheckFailedError(f"The page shows {value!r}, which should be absent.")
        case "goto":
            tab.open(urljoin(page.url, value))
        case "screenshot":
            page.screenshot(path=value, full_page=True, animations="disabled", timeout=30_000)
        case "fill":
            _fill(tab, *_FILL_ARGUMENT.findall(value)[0])
        case "click":
            page.locator(value).filter(visible=True).first.click()
        case "press":
            page.keyboard.press(value)
    if kind in ("fill", "click", "press"):
        tab.settle()


def _describe(tab: BrowserTab) -> None:
    with suppress(Error):  # the failure that led here says more
        print(f"Page: {tab.page.url}\nTitle: {tab.page.title()}\n\n{tab.text[:MAX_CHARACTERS]}")
    print("\nConsole errors:" + ("".join(f"\n- {error}" for error in tab.errors[:20]) or " none"))


def main() -> None:
    options = _parse_options()
    with open_browser() as new_tab:
        tab = new_tab(options.width)
        tab.page.set_default_timeout(max(options.wait, 1) * 1000)
        try:
            tab.open(options.url)
            for kind, value in options.actions or ():
                try:
                    _perform(tab, kind, value, options.wait)
                except Error as error:
                    late = isinstance(error, TimeoutError) and kind in ("fill", "click")
                    why = "nothing visible and enabled matches." if late else describe_error(error)
                    raise CheckFailedError(f"Could not {kind} {value!r}: {why}") from None
        finally:
            _describe(tab)


if __name__ == "__main__":
    run_main(main)
