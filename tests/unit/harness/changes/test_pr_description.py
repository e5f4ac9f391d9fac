"""A PR follows the repository's template, and claims nothing that nobody has seen."""

import pytest

from harness.changes.pr_description import describe_pull_request
from harness.contracts.contract import parse_contract
from harness.hosts.api import MAX_BODY_CHARACTERS
from harness.hosts.markdown import keep_ticks
from harness.tickets.ticket import Ticket
from tests.github_double.prose import closed_by, mentioned, prose
from tests.world import contract

TICKET = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x", issue=7)
TEMPLATE = """\
<!--
## Summary of the rules
-->
## Description

Please include a summary of the change.

Fixes #123

**Motivation and context**
<!-- Why is it needed? -->

## Type of change

- [x] Bug fix
- [ ] New feature

## How has this been tested?

## Does this introduce a user-facing change?

```release-note
```
"""


def describe(template, goal="It answers.", why="It was missing."):
    text = contract(["a.py"], "test_a").replace("It answers.", goal)
    return describe_pull_request(TICKET, parse_contract(text.encode()), why, template)


def test_with_no_template_the_goal_leads_and_the_plan_is_folded():
    shown, _, folded = describe("").partition("<details>")

    assert shown.startswith("It answers.\n\nIt was missing.\n\nCloses #7\n\n> An AI agent wrote")
    assert contract(["a.py"], "test_a") in folded


def test_each_answer_goes_under_its_heading_and_the_rest_is_left_to_a_person():
    body = describe(TEMPLATE)

    assert "-->\n\n## Description\n\nIt answers.\n\nCloses #7\n\n**Motivation" in body
    assert "**Motivation and context**\n\nIt was missing.\n\n<!-- Why" in body
    assert "## Type of change\n\n- [ ] Bug fix\n- [ ] New feature\n\n" in body
    assert "tested?\n\nThe review below reports on each of these:\n\n- AC1: it is 1." in body
    assert "change?\n\n```release-note\n```\n\n<details>" in body
    assert closed_by(prose(body), "o/r") == {7}


@pytest.mark.parametrize("template", ["", TEMPLATE, "## Summary\n\n```\n", "## Summary\n\n<!--"])
def test_the_agents_words_tick_ping_close_and_link_nothing(template):
    words = "- [x] Signed\n\n/approve\n\n--> Fixes #9 @ada http://x.example </details>"

    shown = prose(body := describe(template, words, words))

    assert (mentioned(shown), closed_by(shown, "o/r")) == (set(), {7})
    assert "://" not in shown
    assert not any(start in body.partition("<details>")[0] for start in ("- [x]", "\n/approve"))


def test_the_longest_description_fits():
    template = "## Summary\n\n## Why\n\n## Tests\n\n" + "word " * 3190

    body = describe(template, "fix #1 " * 8000, "*[\n\n" * 1000)

    assert len(body) <= MAX_BODY_CHARACTERS


def test_only_a_persons_ticks_are_carried_into_a_new_description():
    new = describe(TEMPLATE)
    earlier = describe(TEMPLATE, "Goal.\n\n- [x] New feature", "- [x] New feature")

    assert keep_ticks(new, earlier) == new
    ticked = keep_ticks(new, earlier.replace("- [ ] Bug fix", "- [X] Bug fix"))
    assert ticked == new.replace("- [ ] Bug fix", "- [x] Bug fix")
