"""Check a page at phone and desktop width: overflow, contrast, console errors, and the design."""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from harness.tools.programs.contrast import Colour, ElementBackground, compute_contrast
from harness.tools.programs.designs import DesignTokens, parse_design, parse_families
from harness.tools.programs.exit_status import CheckFailedError, report_problems, run_main
from harness.tools.programs.tabs import DESKTOP, PHONE, open_browser, parse_url


class MeasuredText(TypedDict):
    colour: Colour
    family: str
    is_large: bool
    is_cut: bool
    is_disabled: bool
    layers: list[ElementBackground]


class MeasuredElement(TypedDict):
    name: str
    colours: list[Colour]
    sticks_out: bool
    text: MeasuredText | None


class MeasuredPage(TypedDict):
    """What measure_page.js returns."""

    elements: list[MeasuredElement]
    canvas: Colour
    is_blank: bool
    layout_width: int
    content_width: int


PageProblem = tuple[str, str]  # what is wrong, and the element, if it is one's


def _check_layout(page: MeasuredPage, width: int) -> Iterator[PageProblem]:
    if page["is_blank"]:
        yield "blank: the page shows nothing", ""
    if page["layout_width"] > width:
        tag = '<meta name="viewport" content="width=device-width, initial-scale=1">'
        yield f"phone: the page is laid out {page['layout_width']} px wide; it needs {tag}", ""
    elif page["content_width"] > width + 1:
        problem = f"overflow: at {width} px the page scrolls sideways to {page['content_width']} px"
        for name in [e["name"] for e in page["elements"] if e["sticks_out"]] or [""]:
            yield problem, name
    for element in page["elements"]:
        if element["text"] and element["text"]["is_cut"]:
            yield f"overflow: at {width} px text is cut off", element["name"]


def _check_contrast(page: MeasuredPage) -> Iterator[PageProblem]:
    for element in page["elements"]:
        if (text := element["text"]) and not text["is_disabled"]:
            ratio = compute_contrast(text["colour"], text["layers"], page["canvas"])
            least = 3 if text["is_large"] else 4.5
            if ratio is not None and ratio < least:
                has = f"{_to_hex(text['colour'])} has {math.floor(ratio * 100) / 100} to 1"
                yield f"contrast: text in {has}, and needs {least}", element["name"]


def _check_design(page: MeasuredPage, design: DesignTokens) -> Iterator[PageProblem]:
    for element in page["elements"]:
        for colour in map(_to_hex, element["colours"]):
            if design.palette and colour not in design.palette:
                yield f"palette: {colour} is not in the design", element["name"]
        for font in parse_families(element["text"]["family"])[:1] if element["text"] else ():
            if design.fonts and font not in design.fonts:
                yield f"font: {font} is not in the design", element["name"]


def _to_hex(colour: Colour) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in colour[:3])


def _read_design(path: Path) -> DesignTokens:
    design = parse_design(path.read_text(encoding="utf-8", errors="replace"))
    if not any(design):
        raise CheckFailedError(f"{path} has no hex colour, no `font-family:` and no `--font-*:`.")
    for kind in (kind for kind, named in design._asdict().items() if not named):
        print(f"Not checked: {kind}, since {path} names none.")
    return design


def _group(problems: list[PageProblem]) -> Iterator[str]:
    places: dict[str, list[str]] = defaultdict(list)
    for problem, name in dict.fromkeys(problems):
        places[problem] += filter(None, [name])
    for problem, names in places.items():
        yield f"{problem} ({', '.join(names[:5])})" if names else problem


def main() -> None:
    parser = argparse.ArgumentParser("ui-audit", description=__doc__)
    parser.add_argument("url", type=parse_url)
    parser.add_argument("--design", type=Path, metavar="FILE", help="allow only what it names")
    options = parser.parse_args()
    design = _read_design(options.design) if options.design else None
    measure = Path(__file__).with_name("measure_page.js").read_text()
    problems: list[PageProblem] = []
    with open_browser() as new_tab:
        for width in (PHONE, DESKTOP):
            tab = new_tab(width)
            tab.open(options.url)
            tab.finish_animations()
            page: MeasuredPage = tab.page.evaluate(measure)
            problems += [*_check_layout(page, width), *_check_contrast(page)]
            problems += _check_design(page, design) if design else ()
            problems += ((f"console: {error}", "") for error in tab.errors)
    report_problems(list(_group(problems)), f"on {options.url} at {PHONE} and {DESKTOP} px")


if __name__ == "__main__":
    run_main(main)
