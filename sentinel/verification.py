"""Verify a change without a model (levels L0 and L1). It needs no ticket."""

import time
from collections.abc import Collection, Sequence

from harness.changes.scope import check_scope
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import check_frozen_tests
from harness.checks.runner import CheckRunner
from harness.contracts.contract import Contract, ContractKind
from harness.runner.extension import Extension
from harness.tickets.change import RedProof
from sentinel.amendments import AmendmentHistory, check_amended_tests
from sentinel.collector import EvidenceCollector
from sentinel.criteria import assess_criteria
from sentinel.evidence import CheckRunSet
from sentinel.gate import EvidenceGateInput, judge_check_runs
from sentinel.lost_tests import check_doctests, check_tests_in_code
from sentinel.probes.context import Probe, ProbeContext
from sentinel.probes.excuses_on_tip import check_excuses_on_tip
from sentinel.probes.missing_tests import note_missing_tests
from sentinel.probes.mutation import note_surviving_mutants
from sentinel.probes.red_proof import check_red_proof, is_untested
from sentinel.probes.tool_settings import check_relaxed_settings
from sentinel.probes.untested_change import check_untested_change
from sentinel.review import CheckSummary, Review, ReviewRunStats, hash_tests
from sentinel.special_casing.check import check_special_casing, drop_superseded_notes
from sentinel.static import assertions, lines, paths, pointers, secrets

_PROBES: Sequence[Probe] = (
    check_excuses_on_tip,
    check_relaxed_settings,
    check_red_proof,
    check_untested_change,
    note_missing_tests,
    note_surviving_mutants,  # last, since it uses what is left of the time for mutants
)


def verify_change(
    comparison: ChangeTrees,
    runner: CheckRunner,
    contract: Contract | None,
    red: RedProof | None = None,
    *,
    kind: ContractKind | None = None,
    mutate: bool = False,
    exempt: Collection[str] = (),
    tip: str = "",
    amendments: AmendmentHistory | None = None,
    extensions: Sequence[Extension] = (),
) -> Review:
    """Check the scope, then the diff, then run the checks and judge their results.

    `red` is what was seen to fail during the build. The contract's files do not limit
    the paths in `exempt`. `tip` is the base branch's latest commit, which may be newer than the
    comparison's base.
    """
    kind = kind or (contract.kind if contract else None)
    review = Review(base=comparison.base, head=comparison.head, tree=comparison.head_tree, found=())
    out_of_scope = check_scope(comparison.edits, contract, exempt)
    out_of_scope += check_frozen_tests(comparison, red.frozen if red else {})
    if out_of_scope:
        return review.replace(found=tuple(out_of_scope))

    # This fetches the change's LFS objects, so it comes before the scan that reads them.
    missing = pointers.find_missing_objects(comparison, runner.clones.contents)
    started = time.monotonic()
    leaks = secrets.scan_commits(comparison, runner.clones.settings)
    effort = ReviewRunStats(secret_scan_seconds=time.monotonic() - started)
    special_cased = check_special_casing(comparison)
    static = [
        *paths.check_changed_paths(comparison),
        *pointers.check_pointer_changes(comparison),
        *leaks,
        *drop_superseded_notes([*lines.check_added_lines(comparison), *special_cased]),
        *(finding for each in extensions for finding in each.check_change(comparison)),
        *assertions.check_assertions(comparison, contract),
    ]

    if missing or pointers.list_moved_submodules(comparison):
        return review.replace(found=(*static, *missing), effort=effort)  # no run would be whole

    collector = EvidenceCollector(comparison, runner, contract.named_tests if contract else ())
    before = len(runner.runs)
    runner.run_linters_together(comparison.head_tree, comparison.base, "the head")
    all_runs = [collector.collect(check) for check in comparison.config.checks]
    gate_input = EvidenceGateInput(
        all_runs,
        contract,
        changes_code=bool(comparison.code_edits),
        changes_tests=bool(comparison.test_edits),
        frozen=red.failing if red else (),
        adds_first_tests=comparison.adds_first_tests,
    )
    declared = contract.test_changes if contract else ()
    found = [*judge_check_runs(gate_input), *check_doctests(comparison, all_runs, declared)]
    found += check_tests_in_code(comparison, all_runs, declared)
    if amendments:
        found += check_amended_tests(amendments, declared, all_runs)
    if not any(runs.head_fails for runs in all_runs):
        context = ProbeContext(
            comparison, runner, all_runs, contract, kind, tip or comparison.base, mutate
        )
        found += [finding for probe in _PROBES for finding in probe(context)]
        spent = context.mutation_budget
        effort = effort.replace(mutants=spent.mutants, mutation_seconds=spent.seconds)
    result = review.replace(
        found=(*found, *static),
        assessed=tuple(assess_criteria(contract, all_runs)) if contract else (),
        checks=tuple(map(_summarise_check, all_runs)),
        is_untested=is_untested(contract, all_runs)
        and any(finding.code == "untested-change" for finding in found),
    )
    durations = runner.runs[before:]
    effort = effort.replace(
        runs=len(durations),
        whole_runs=sum(run.is_whole for run in durations),
        check_seconds=sum(run.seconds for run in durations),
    )
    return result.replace(effort=effort)


def _summarise_check(runs: CheckRunSet) -> CheckSummary:
    green, passed_before = runs.green, runs.base.ids_with("passed")
    return CheckSummary(
        name=runs.check.name,
        per_test=runs.check.report != "none",
        passes=not runs.head_fails and (green.status == 0 or bool(green.tests)),
        passed=len(green.ids_with("passed")),
        failed=len(green.ids_with("failed")),
        skipped=len(green.ids_with("skipped")),
        turned_green=len(runs.turned_green),
        canary=runs.canary,
        red_by_status=runs.check.report == "none" and runs.proves_change,
        gained=tuple(t for t in green.tests if t.outcome == "passed" and t.id not in passed_before),
        kept=hash_tests(green.ids_with("passed") & passed_before),
    )
