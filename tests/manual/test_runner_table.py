"""The table of runners, held to the catalog."""

import re
from pathlib import Path

import pytest

from harness.languages.catalog import LANGUAGES
from harness.languages.runners import SelectedName

PAGE = (Path(__file__).parents[2] / "docs/runners.md").read_text()
ROWS = [line.split(" | ") for line in re.findall(r"(?m)^\| (.* \| (?:Yes|No)\b.*)", PAGE)]


@pytest.mark.parametrize("language", ["python", "javascript", "go", "rust"])
def test_each_runner_has_a_row_that_says_whether_it_selects_by_name(language):
    runners = next(each.runners for each in LANGUAGES if each.name == language)
    rows = [row for row in ROWS if row[1].lower() == language]

    selects = {
        runner.name: "Yes" if runner.build_options([SelectedName("a", "a")]) else "No"
        for runner in runners
    }
    assert {row[0].strip("`").lower().removeprefix("node-"): row[5] for row in rows} == selects
