import pytest

from harness.secrets import scanner
from harness.tickets.evidence import Finding, Observation
from nexus.host_sync.redaction import REDACTED, redact, redact_review
from sentinel.criteria import CriterionResult
from sentinel.critic_records import CommandRun, CriticProbe, StoredFinding
from sentinel.reports.markdown import render_markdown
from sentinel.review import Review
from tests.scanning import letters, share_scanner_cache, token


@pytest.mark.integration
def test_a_review_loses_each_text_that_quotes_a_secret_and_keeps_the_rest(home):
    share_scanner_cache(home.home)
    quote = f"Log in with {token()} first."
    seen = Observation(
        criterion="AC1", command=quote, status=0, output="", files=(), tree="t", contract="c"
    )
    run = CommandRun(status=1, output=quote)
    review = Review(
        base="b",
        head="h",
        tree="t",
        found=(
            Finding(code="test-fails", severity="reject", message="One fails.", detail=quote),
            Finding(code="critic-veto", severity="reject", message=quote),
        ),
        assessed=(CriterionResult(id="AC1", text=quote, evidence=quote, result="met"),),
        observations=(seen,),
        probes=(CriticProbe(text=quote, command=quote, base=run, head=run),),
        stored_findings=(
            StoredFinding(id="F1", text=quote, command=quote, head=run),
            StoredFinding(id="F2", text=quote, command=quote, head=run, withdrawn=quote),
        ),
        critic=quote,
    )

    posted = render_markdown(redact_review(home, review, "openflows show T-1"))

    assert token()[3:] not in posted
    assert posted.startswith("**Rejected.** One fails.")


def test_text_is_left_out_if_it_cannot_be_scanned_unless_it_needs_no_scan(home, monkeypatch):
    monkeypatch.setattr(scanner, "find_kingfisher", lambda: "/bin/false")
    assert [redact(home, text) for text in (letters(40, 0), "Which VAT?")] == [
        REDACTED,
        "Which VAT?",
    ]


@pytest.mark.parametrize(("after", "is_same"), [("red", True), ("green", False)])
def test_a_probe_whose_outputs_differ_is_not_posted_as_the_same_on_both_sides(home, after, is_same):
    base, head = (CommandRun(status=0, output=f"It is {word}ish.") for word in ("red", after))
    probe = CriticProbe(text="Colour", command="show", base=base, head=head)
    review = Review(base="b", head="h", tree="t", found=(), probes=(probe,))

    posted = render_markdown(redact_review(home, review, "openflows show T-1"))

    assert ("Both:" in posted, "other than the base" in posted) == (is_same, not is_same)
    assert "ish." not in posted
