"""Check a page at phone and desktop width: overflow, contrast, console errors, and the design."""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from harness.tools.programs.contrast import Colour, Layer, contrast
from harness.tools.programs.designs import Design, families, parse_design
from harness.tools.programs.tabs import DESKTOP, PHONE, address, browser
from harness.tools.programs.verdicts import Failed, conclude, require_none


class Text(TypedDict):
    colour: Colour
    family: str
    is_large: bool
    is_cut: bool
    is_disabled: bool
    layers: list[Layer]


class Element(TypedDict):
    name: str
    colours: list[Colour]
    sticks_out: bool
    text: Text | None


class Measures(TypedDict):
    """What measure_page.js returns."""

    elements: list[Element]
    canvas: Colour
    is_blank: bool
    layout_width: int
    content_width: int


Problem = tuple[str, str]  # what is wrong, and the element, if it is one's


def _of_layout(page: Measures, width: int) -> Iterator[Problem]:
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


def _of_contrast(page: Measures) -> Iterator[Problem]:
    for element in page["elements"]:
        if (text := element["text"]) and not text["is_disabled"]:
            ratio = contrast(text["colour"], text["layers"], page["canvas"])
            least = 3 if text["is_large"] else 4.5
            if ratio is not None and ratio < least:
                has = f"{_hex(text['colour'])} has {math.floor(ratio * 100) / 100} to 1"
                yield f"contrast: text in {has}, and needs {least}", element["name"]


def _of_design(page: Measures, design: Design) -> Iterator[Problem]:
    for element in page["elements"]:
        for colour in map(_hex, element["colours"]):
            if design.palette and colour not in design.palette:
                yield f"palette: {colour} is not in the design", element["name"]
        for font in families(element["text"]["family"])[:1] if element["text"] else ():
            if design.fonts and font not in design.fonts:
                yield f"font: {font} is not in the design", element["name"]


def _hex(colour: Colour) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in colour[:3])


def _read_design(path: Path) -> Design:
    design = parse_design(path.read_text(encoding="utf-8", errors="replace"))
    if not any(design):
        raise Failed(f"{path} has no hex colour, no `font-family:` and no `--font-*:`.")
    for kind in (kind for kind, named in design._asdict().items() if not named):
        print(f"Not checked: {kind}, since {path} names none.")
    return design


def _grouped(problems: list[Problem]) -> Iterator[str]:
    places: dict[str, list[str]] = defaultdict(list)
    for problem, name in dict.fromkeys(problems):
        places[problem] += filter(None, [name])
    for problem, names in places.items():
        yield f"{problem} ({', '.join(names[:5])})" if names else problem


def main() -> None:
    parser = argparse.ArgumentParser("ui-audit", description=__doc__)
    parser.add_argument("url", type=address)
    parser.add_argument("--design", type=Path, metavar="FILE", help="allow only what it names")
    options = parser.parse_args()
    design = _read_design(options.design) if options.design else None
    measure = Path(__file__).with_name("measure_page.js").read_text()
    problems: list[Problem] = []
    with browser() as new_tab:
        for width in (PHONE, DESKTOP):
            tab = new_tab(width)
            tab.open(options.url)
            tab.finish_animations()
            page: Measures = tab.page.evaluate(measure)
            problems += [*_of_layout(page, width), *_of_contrast(page)]
            problems += _of_design(page, design) if design else ()
            problems += ((f"console: {error}", "") for error in tab.errors)
    require_none(list(_grouped(problems)), f"on {options.url} at {PHONE} and {DESKTOP} px")


if __name__ == "__main__":
    conclude(main)
