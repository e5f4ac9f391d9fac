import pytest

from harness.contracts.outline import parse_items, split_sections, strip_bold


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Mend these:\n1. a\n   b\n   - c\n2. **d**", ["a b c", "**d**"]),
        ("- a\n\nmore\n- b", ["a more", "b"]),
        ("### 1. a\nb\n### 2. c", ["a b", "c"]),
        ("a\n\nb", ["a", "b"]),
        ("", []),
    ],
)
def test_a_reports_list_is_read_item_by_item(text, found):
    report = f"# Review\nNo.\n## Must fix\n{text}\n## Praise\n- z".splitlines()
    assert parse_items(split_sections(report, {"Mend": "must fix"}, "")["Mend"]) == found


@pytest.mark.parametrize("text", ["src/**", "**/a/**", "2**3 + 2**4", "`**a**`", "f(**kwargs)"])
def test_stars_that_are_not_bold_are_kept(text):
    assert strip_bold(f"**So:** {text}") == f"So: {text}"
