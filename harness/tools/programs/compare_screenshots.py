"""Fail if a screenshot differs from its baseline in size, or in too many pixels."""

import argparse
from functools import reduce
from pathlib import Path

from PIL import Image, ImageChops

from harness.tools.programs.exit_status import CheckFailedError, run_main

NOISE = 16  # of 255 in a channel; smoothing moves the edge of a letter by less


def _read(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except FileNotFoundError:
        raise CheckFailedError(
            f"There is no {path}. Make it: browse URL --screenshot {path}"
        ) from None
    except Image.DecompressionBombError:
        raise CheckFailedError(f"{path} has too many pixels to compare.") from None


def main() -> None:
    parser = argparse.ArgumentParser("compare-screenshots", description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("actual", type=Path)
    parser.add_argument("--tolerance", type=float, default=0, metavar="PERCENT")
    parser.add_argument("--diff", type=Path, metavar="FILE.png", help="the changes, in red")
    options = parser.parse_args()
    if not 0 <= options.tolerance <= 100:
        parser.error("--tolerance must be from 0 to 100")
    baseline, actual = _read(options.baseline), _read(options.actual)
    if baseline.size != actual.size:
        sizes = (*actual.size, *baseline.size)
        raise CheckFailedError(
            "The screenshot is {}x{} pixels, and the baseline {}x{}.".format(*sizes)
        )
    distance = reduce(ImageChops.lighter, ImageChops.difference(baseline, actual).split())
    changed = distance.point(lambda value: 255 if value > NOISE else 0)
    if options.diff:
        marked = Image.blend(actual, Image.new("RGB", actual.size, "white"), 0.7)
        marked.paste("red", mask=changed)
        marked.save(options.diff, "PNG")
    pixels = changed.histogram()[255]
    percent = 100 * pixels / (actual.width * actual.height)
    said = f"{pixels} pixels ({percent:.3f}%) differ from the baseline"
    if percent > options.tolerance:
        raise CheckFailedError(f"{said}, within {changed.getbbox()}; {options.tolerance:g}% may.")
    print(f"{said}.")


if __name__ == "__main__":
    run_main(main)
