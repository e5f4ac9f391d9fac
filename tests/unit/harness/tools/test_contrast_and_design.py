"""The parts of the UI audit that need no browser."""

import pytest

from harness.tools.programs.contrast import compute_contrast
from harness.tools.programs.designs import parse_design

WHITE, BLACK, CLEAR = (255, 255, 255, 1), (0, 0, 0, 1), (0, 0, 0, 0)


def layer(colour, opacity=1, has_image=False):
    return {"colour": colour, "opacity": opacity, "has_image": has_image}


@pytest.mark.parametrize(
    ("text", "layers", "ratio"),
    [
        (BLACK, [layer(CLEAR)], 21),
        ((0x76, 0x76, 0x76, 1), [layer(WHITE), layer(BLACK)], 4.54),
        ((0, 0, 0, 0.5), [layer(CLEAR)], 3.98),
        (WHITE, [layer(BLACK, opacity=0.5)], 3.98),
        (BLACK, [layer(WHITE), layer(CLEAR, has_image=True)], 21),
        (BLACK, [layer(CLEAR), layer(WHITE, has_image=True)], None),
    ],
)
def test_contrast_is_with_all_that_shows_through(text, layers, ratio):
    assert compute_contrast(text, layers, WHITE) == pytest.approx(ratio, abs=0.01)


def test_a_design_is_its_hex_colours_and_its_declared_fonts():
    design = parse_design(
        """# Colours
        | Ink | `#1C2024` | and #FFF, or #1f5fbf80. Not &#8212; or page/#abc or #facade-wide.
        Headings: `font-family: "Source Serif 4", Georgia` and nothing else.
        --font-body: Inter,
            sans-serif; --font-size: 1rem; font-family: var(--font-body) !important;
        """
    )

    assert design.palette == {"#1c2024", "#ffffff", "#1f5fbf"}
    assert design.fonts == {"source serif 4", "georgia", "inter", "sans-serif"}
