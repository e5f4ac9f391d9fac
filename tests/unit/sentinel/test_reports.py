"""One review in each of its forms."""

import io

from markdown_it import MarkdownIt
from rich.console import Console

from harness.tickets.evidence import Finding
from sentinel.criteria import CriterionResult
from sentinel.critic_records import CommandRun, CriticProbe
from sentinel.reports.markdown import render_markdown
from sentinel.reports.sarif import render_sarif
from sentinel.reports.terminal import render_blocks
from sentinel.review import Review

HOSTILE = "<img src=x> [a](http://x.example) @everyone closes #1 | **b** `` \n# h"
REVIEW = Review(
    base="a" * 40,
    head="b" * 40,
    tree="c" * 40,
    found=(
        Finding(code="skip-added", severity="note", message=HOSTILE, path="a b#.py", line=3),
        Finding(code="critic-veto", severity="reject", message="Say why."),
        Finding(code="test-fails", severity="reject", message="`t` fails.", detail="```\n<b>"),
    ),
    assessed=(CriterionResult(id="AC1", text=HOSTILE, evidence="`a|b` passes", result="met"),),
    critic=HOSTILE,
)


def test_the_verdict_comes_first_and_failed_checks_lead_what_to_mend():
    assert render_markdown(REVIEW).startswith(
        "**Rejected.** `t` fails. (and 1 more)\n\n"
        "Do not merge this yet. Its author has to mend the points below.\n\n### To mend\n"
    )
    assert [item.partition("\n")[0] for item in REVIEW.feedback] == ["`t` fails.", "Say why."]


def test_what_others_wrote_stays_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable("table").parse(render_markdown(REVIEW))
    inline = [child for token in tokens for child in token.children or ()]

    assert not {"html_inline", "link_open", "image"} & {t.type for t in tokens + inline}
    assert "".join(t.content for t in tokens if t.type == "html_block").replace("\n", "") == (
        "<details><summary>The evidence: 1 of 1 criteria met, 1 note</summary></details>"
    )
    assert sum(token.type == "strong_open" for token in inline) == 1
    assert {token.tag for token in tokens if token.type == "heading_open"} == {"h3"}
    prose = "".join(token.content for token in inline if token.type == "text")
    assert "@everyone" not in prose
    assert "#1" not in prose


def test_what_to_do_comes_before_the_fold_and_a_criterion_keeps_its_pipes():
    shown, _, folded = render_markdown(REVIEW, advice="Ask Ada.").partition("<details>")

    assert shown.index("Ask Ada.") < shown.index("Say why.")
    assert all(title in folded for title in ("Criteria", "Worth knowing", "The critic's report"))
    assert "Met: `a|b` passes" in folded
    assert "\\|" not in folded


def test_a_long_report_is_cut_to_fit_and_keeps_every_section():
    finding = Finding(code="c", severity="reject", message="*" * 5000, detail="`" * 5000)
    row = CriterionResult(id="AC1", text="[" * 5000, evidence="@a" * 5000, result="met")
    review = REVIEW.replace(found=(finding,) * 900, assessed=(row,) * 300, critic="```\n" * 16000)

    text = render_markdown(review, 60_000)

    assert len(text) <= 60_000
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    headings = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    assert headings == ["To mend", "Criteria", "The critic's report"]
    assert "more, left out for length." in text
    assert any("aaaaaaaaaa..bbbbbbbbbb" in each.content for each in tokens if each.type == "inline")
    assert tokens[-2].content.startswith("This is an automatic review")


def test_sarif_has_a_rule_a_level_and_a_place_for_each_finding():
    [run] = render_sarif(REVIEW)["runs"]

    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {
        r["ruleId"] for r in run["results"]
    }
    assert [result["level"] for result in run["results"]] == ["error", "error", "note"]
    assert run["results"][2]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%23.py"},
        "region": {"startLine": 3},
    }


def test_the_terminal_shows_all_that_is_stored_of_a_probe():
    run = CommandRun(status=0, output="".join(f"case {n}\n" for n in range(20)))
    review = REVIEW.replace(probes=(CriticProbe(text="Cases", command="try", base=run, head=run),))
    console = Console(file=(shown := io.StringIO()))

    console.print(*render_blocks(review))

    assert all(f"case {n}" in shown.getvalue() for n in range(20))


def test_the_terminal_shows_an_error_once_however_long_its_stack_is():
    error = "Error: Cannot find module '../lib'"
    for frames in (1, 30):
        detail = f"starting\n{error}\n" + "    at load (loader.js)\n" * frames + "Node.js v20"
        finding = Finding(code="no-report", severity="reject", message="None.", detail=detail)
        console = Console(file=(shown := io.StringIO()))

        console.print(*render_blocks(REVIEW.replace(found=(finding,))))

        assert (shown.getvalue().count(error), shown.getvalue().count("Node.js v20")) == (1, 1)
