"""SENTINEL's steps: review the plan, verify the change, and have the critic review it."""

from difflib import unified_diff

from harness.base.text import clip
from harness.changes import frozen_tests
from harness.changes.base_status import record_base_status
from harness.changes.external_pushes import list_exempt_paths
from harness.changes.leaks import list_pr_texts
from harness.changes.plan_rules import MAX_SOURCE_LINES
from harness.changes.scope import check_confinement
from harness.checks.change_trees import ChangeTrees
from harness.contracts.contract import Contract
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import AgentStep, PlatformStep
from harness.tickets.change_events import EvidenceJudged
from sentinel import collector, critic, critic_prompt, plan_gate
from sentinel.amendments import AmendmentHistory
from sentinel.experiments.runs import replay_findings
from sentinel.extended_tests import check_frozen_versions
from sentinel.static import secrets
from sentinel.verification import verify_change

EXPLAIN_TEMPLATE = PromptTemplate("forge/explain.md", {"codes": list}, is_optional=True)


def _get_plan_variables(attempt: Attempt) -> dict[str, object]:
    approved = attempt.change.approved_contract
    earlier = attempt.get_blob(approved).decode() if approved else ""
    before, after = (text.splitlines() for text in (earlier, attempt.contract.text))
    return {
        "contract": attempt.contract,
        "earlier": earlier,
        "amendment": "\n".join(unified_diff(before, after, "approved", "amended", lineterm="")),
        "reason": attempt.change.amendment_reason,
        "frozen_edits": clip(attempt.frozen_edits, critic.MAX_DIFF_CHARACTERS),
    }


def _load_amendments(attempt: Attempt, comparison: ChangeTrees) -> AmendmentHistory:
    earlier = (frozen_tests.load_proof(attempt, ref) for ref in attempt.change.earlier_red)
    return AmendmentHistory(
        edits=frozen_tests.list_frozen_edits(attempt, comparison),
        approved=frozen_tests.get_shown_fingerprints(attempt),
        once_red=sorted({test for proof in earlier for test in proof.failing}),
    )


def _count_source_lines(comparison: ChangeTrees) -> int:
    """Count the lines of code that are added or removed, and not only moved."""
    reverse = ChangeTrees(comparison.mirror, comparison.config, comparison.head, comparison.base)
    return sum(line.kind == "code" for side in (comparison, reverse) for line in side.added_lines)


def _verify(attempt: Attempt) -> EvidenceJudged:
    """Gather and judge the evidence for the ticket's head. The event holds the verdict."""
    comparison, change = attempt.compare(attempt.head), attempt.change
    contract = attempt.contract if change.contract else None
    review = verify_change(
        comparison,
        attempt.checks,
        contract,
        frozen_tests.get_binding_proof(attempt, comparison),
        mutate=critic.is_needed(attempt),
        exempt=list_exempt_paths(attempt, comparison),
        tip=attempt.tip,
        extensions=attempt.extensions,
        amendments=_load_amendments(attempt, comparison) if change.earlier_red else None,
    )
    if change.is_paperwork:
        # The platform wrote these documents, as a person approved them. No test can show more.
        found = tuple(f for f in review.found if f.code not in ("nothing-ran", "no-red-proof"))
        review = review.replace(found=found, assessed=())
    if attempt.ticket.purpose.kind == "delivery" and not (
        comparison.code_edits or comparison.test_edits
    ):
        # The platform's contract for a goal never names a test, and documents need none.
        found = tuple(f for f in review.found if f.code != "untested-change")
        review = review.replace(found=found, is_untested=False)
    confinement = check_confinement(attempt, comparison)
    leaks = secrets.scan_texts(comparison, attempt.engine.settings, list_pr_texts(attempt))
    review = review.replace(found=(*review.found, *confinement, *leaks))
    if review.mechanical_verdict != "reject":
        failures = collector.run_hard_checks(change.hard_checks, comparison, attempt.checks)
        extended = frozen_tests.find_extended_tests(attempt, comparison)
        frozen = check_frozen_versions(comparison, attempt.checks, extended)
        review = review.replace(found=(*review.found, *failures, *frozen))
        review = review.replace(stored_findings=tuple(replay_findings(attempt, review)))
        review = review.replace(observations=tuple(critic.reuse_observations(attempt, review.tree)))
    record_base_status(attempt)
    judgement = critic.store_review(attempt, review, review.mechanical_verdict)
    codes = [
        code for code in review.queried_codes if code in judgement.codes.get("needs_human", {})
    ]
    return EvidenceJudged(
        judgement=judgement.replace(queries=review.queries),
        how_to_answer=attempt.render(EXPLAIN_TEMPLATE, codes=codes).strip() if codes else "",
        lines=attempt.mirror.count_changed_lines(comparison.base, comparison.head),
        outgrew_contract=change.approved_by_code
        and _count_source_lines(comparison) > MAX_SOURCE_LINES,
    )


REVIEW_PLAN = AgentStep(
    name="review_plan",
    role="sentinel",
    prompt=PromptTemplate(
        "sentinel/review_plan.md",
        {
            "contract": Contract,
            "earlier": str,
            "amendment": str,
            "reason": str,
            "frozen_edits": str,
        },
    ),
    finish=(
        "Run `openflows-harness gate approve --phase planning`, or `gate reject` with "
        "`--notes TEXT`, then exit."
    ),
    commands=plan_gate.COMMANDS,
    needs_setup=False,
    variables=_get_plan_variables,
    files=Attempt.contract_file,
    shortcut=plan_gate.decide_without_model,
)
VERIFY = PlatformStep(name="verify", role="sentinel", perform=_verify)
REVIEW = AgentStep(
    name="review",
    role="sentinel",
    prompt=PromptTemplate("sentinel/review.md", critic_prompt.VARIABLES),
    finish=(
        "Run `openflows-harness review submit --verdict approve|reject --report -`, with your "
        "report on standard input."
    ),
    commands=critic.COMMANDS,
    variables=critic_prompt.get_variables,
    files=Attempt.contract_file,
    shortcut=critic.review_without_model,
)
