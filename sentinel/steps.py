"""SENTINEL's steps."""

from harness.checks.comparison import Comparison
from harness.library.templates import Template
from harness.library.vetting import library_findings
from harness.records.change import Verified
from harness.records.contract import Contract
from harness.steps.attempt import Attempt
from harness.steps.frozen_tests import (
    current_proof,
    edits_since_frozen,
    fingerprints_shown,
    load_proof,
)
from harness.steps.leaks import description_sources
from harness.steps.pushes import beyond_the_contract
from harness.steps.step import AgentStep, PlatformStep
from harness.steps.trunk import note_the_tip
from harness.text import clip
from sentinel import critic, hard_checks, plan_gate
from sentinel.amendments import Amendments
from sentinel.examination import examine
from sentinel.static import secrets


def _plan_variables(attempt: Attempt) -> dict[str, object]:
    earlier = attempt.change.approved_contract
    return {
        "contract": attempt.contract,
        "earlier": earlier and attempt.recall(earlier).decode(),
        "frozen_edits": clip(attempt.frozen_edits, critic.MAX_DIFF_CHARACTERS),
    }


def _amendments(attempt: Attempt, comparison: Comparison) -> Amendments:
    earlier = (load_proof(attempt, ref) for ref in attempt.change.earlier_red)
    return Amendments(
        edits=edits_since_frozen(attempt, comparison),
        approved=fingerprints_shown(attempt),
        once_red=sorted({test for proof in earlier for test in proof.failing}),
    )


def _verify(attempt: Attempt) -> Verified:
    comparison, change = attempt.compare(attempt.head), attempt.change
    contract = attempt.contract if change.contract else None
    theirs = beyond_the_contract(attempt, comparison)
    review = examine(
        comparison,
        attempt.checks,
        contract,
        current_proof(attempt),
        mutate=critic.is_needed(attempt),
        theirs=theirs,
        tip=attempt.tip,
        amendments=_amendments(attempt, comparison) if change.earlier_red else None,
    )
    if change.is_paperwork:  # it promises no behaviour, and may come before any test does
        found = tuple(finding for finding in review.found if finding.code != "nothing-ran")
        review = review.but(found=found, assessed=())
    review = review.but(found=(*review.found, *library_findings(attempt, comparison)))
    settings, texts = attempt.platform.settings, description_sources(attempt)
    review = review.but(found=(*review.found, *secrets.text_findings(comparison, settings, texts)))
    if review.mechanical_verdict != "reject":
        failures = hard_checks.failures(change.hard_checks, comparison, attempt.checks)
        review = review.but(
            found=(*review.found, *failures),
            observations=tuple(critic.standing_observations(attempt, review.tree)),
        )
    note_the_tip(attempt)
    return Verified(
        judgement=critic.judgement(attempt, review, review.mechanical_verdict),
        lines=attempt.mirror.lines_changed(comparison.base, comparison.head),
    )


REVIEW_PLAN = AgentStep(
    name="review_plan",
    role="sentinel",
    prompt=Template(
        "sentinel/review_plan.md", {"contract": Contract, "earlier": str, "frozen_edits": str}
    ),
    finish=(
        "Run `openflows-harness gate approve --phase planning`, or `gate reject` with "
        "`--notes TEXT`, then exit."
    ),
    commands=plan_gate.COMMANDS,
    needs_setup=False,
    variables=_plan_variables,
    files=Attempt.contract_file,
    shortcut=plan_gate.settle_without_a_model,
)
VERIFY = PlatformStep(name="verify", role="sentinel", perform=_verify)
REVIEW = AgentStep(
    name="review",
    role="sentinel",
    prompt=Template("sentinel/review.md", critic.BRIEFING),
    finish=(
        "Run `openflows-harness review submit --verdict approve|reject --report FILE`, then exit."
    ),
    commands=critic.COMMANDS,
    variables=critic.briefing,
    files=Attempt.contract_file,
    shortcut=critic.settle_without_a_model,
)
