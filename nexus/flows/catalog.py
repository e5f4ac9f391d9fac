"""The flows and steps that OpenFlows ships."""

from forge_agent.hooks.table import SESSION_START
from forge_agent.steps import BUILD, PLAN, REVISE
from harness.steps.catalog import FlowCatalog
from nexus.bench import flow as bench
from nexus.bench.proposals import COMPARE_BENCHMARK, START_BENCHMARK
from nexus.flows.change import CHANGE
from nexus.flows.discovery import filing as ordering
from nexus.flows.discovery import tables as discovery
from nexus.flows.goal import tables as goal
from nexus.flows.goal.filing import CHILD_TEMPLATE
from nexus.flows.opinion import LOCAL_REVIEW, PULL_REQUEST_REVIEW
from nexus.flows.retrospective import lessons, reflecting
from nexus.flows.story import release_flow
from nexus.flows.story.consulting import CONSULT
from nexus.flows.story.holding import with_hold_check
from nexus.flows.story.signoffs import SIGN_OFFS
from nexus.merging.steps import MERGE, PUBLISH
from nexus.upkeep.promotions import PROMOTION_TEMPLATE
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

CATALOG = FlowCatalog(
    [
        CHANGE,
        LOCAL_REVIEW,
        PULL_REQUEST_REVIEW,
        *goal.FLOWS,
        discovery.DISCOVERY_FLOW,
        release_flow.FLOW,
        reflecting.FLOW,
        lessons.FLOW,
        bench.FLOW,
    ],
    [
        *map(with_hold_check, (PLAN, BUILD, REVISE)),
        *(REVIEW_PLAN, VERIFY, REVIEW, PUBLISH, MERGE),
        *goal.STEPS,
        *discovery.STEPS,
        CONSULT,
        *SIGN_OFFS.values(),
        *release_flow.STEPS,
        *reflecting.STEPS,
        *bench.STEPS,
        *(START_BENCHMARK, COMPARE_BENCHMARK),
    ],
    [SESSION_START, CHILD_TEMPLATE, *ordering.TEMPLATES, PROMOTION_TEMPLATE],
)
