"""The flows and steps that OpenFlows ships."""

from forge_agent.hooks.table import SESSION_START
from forge_agent.steps import BUILD, PLAN, REVISE
from harness.runner.engine import FlowCatalog
from nexus.changes.flow import CHANGE
from nexus.changes.merge_queue.steps import MERGE, PUBLISH
from nexus.changes.review_only import LOCAL_REVIEW, PULL_REQUEST_REVIEW
from nexus.features.discovery import child_tickets as ordering
from nexus.features.discovery import flow as discovery
from nexus.features.discovery.stories import release
from nexus.features.discovery.stories.architect import CONSULT
from nexus.features.discovery.stories.holds import with_hold_check
from nexus.features.discovery.stories.signoffs import SIGN_OFFS
from nexus.features.goals import flow as goal
from nexus.features.goals.child_tickets import CHILD_TEMPLATE
from nexus.features.learning.benchmark import flow as bench
from nexus.features.learning.benchmark.library_check import COMPARE_BENCHMARK, START_BENCHMARK
from nexus.features.learning.lessons import flow, retrospective
from nexus.features.learning.library.promotions import PROMOTION_TEMPLATE
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

CATALOG = FlowCatalog(
    [
        CHANGE,
        LOCAL_REVIEW,
        PULL_REQUEST_REVIEW,
        *goal.FLOWS,
        discovery.DISCOVERY_FLOW,
        release.FLOW,
        retrospective.FLOW,
        flow.FLOW,
        bench.FLOW,
    ],
    [
        *map(with_hold_check, (PLAN, BUILD, REVISE)),
        *(REVIEW_PLAN, VERIFY, REVIEW, PUBLISH, MERGE),
        *goal.STEPS,
        *discovery.STEPS,
        CONSULT,
        *SIGN_OFFS.values(),
        *release.STEPS,
        *retrospective.STEPS,
        *bench.STEPS,
        *(START_BENCHMARK, COMPARE_BENCHMARK),
    ],
    [SESSION_START, CHILD_TEMPLATE, *ordering.TEMPLATES, PROMOTION_TEMPLATE],
)
