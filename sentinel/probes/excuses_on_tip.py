"""Check excused failures against the base's tip, where they may have been fixed."""

from collections.abc import Iterator

from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate
from harness.tickets.evidence import Finding
from sentinel.collector import EvidenceCollector
from sentinel.excuses import list_excused
from sentinel.gate import judge_check
from sentinel.probes.context import ProbeContext


def check_excuses_on_tip(context: ProbeContext) -> Iterator[Finding]:
    comparison, runner, tip = context.comparison, context.runner, context.tip
    mirror, head = comparison.mirror, comparison.head
    checks = [runs.check for runs in context.all_runs if list_excused(judge_check(runs, ()))]
    if not checks or tip == comparison.base or (merged := mirror.merge_into(tip, head)).conflicts:
        return  # whatever resolves a conflict is reviewed afresh
    commit = mirror.commit(merged.tree, [tip, head], "The change on the tip")
    collector = EvidenceCollector(ChangeTrees(mirror, comparison.config, tip, commit), runner)
    for check in checks:
        for found in judge_check(collector.collect_head_only(check), ()):
            if found.severity == "reject" or found.code in ("excuse-unproven", "flaky-change"):
                message = f"With the latest base merged in: {found.message}"
                tests = found.tests if found.severity == "needs_human" else ()
                yield escalate("excuse-unproven", message, detail=found.detail, tests=tests)
