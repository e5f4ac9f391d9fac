"""The contrast of text with what lies behind it, as WCAG 2 defines it."""

from collections.abc import Sequence
from typing import TypedDict

Colour = Sequence[float]  # red, green and blue to 255, then opacity to 1


class ElementBackground(TypedDict):
    colour: Colour
    opacity: float
    has_image: bool


def compute_contrast(
    text: Colour, layers: Sequence[ElementBackground], canvas: Colour
) -> float | None:
    """Return the ratio, or None over an image. `layers` go from the text's element outwards."""
    ink: Colour = text
    paper: Colour = (0, 0, 0, 0)
    for layer in layers:
        if layer["has_image"] and paper[3] < 1:
            return None
        ink, paper = (_fade(_composite(c, layer["colour"]), layer["opacity"]) for c in (ink, paper))
    darker, lighter = sorted(_luminance(_composite(colour, canvas)) for colour in (ink, paper))
    return (lighter + 0.05) / (darker + 0.05)


def _composite(top: Colour, under: Colour) -> Colour:
    through = under[3] * (1 - top[3])
    alpha = top[3] + through
    return (*((top[i] * top[3] + under[i] * through) / (alpha or 1) for i in range(3)), alpha)


def _fade(colour: Colour, opacity: float) -> Colour:
    return (*colour[:3], colour[3] * opacity)


def _luminance(colour: Colour) -> float:
    shares = (channel / 255 for channel in colour[:3])
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
