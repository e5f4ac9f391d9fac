"""The flows and steps that OpenFlows ships."""

from forge_agent.hooks.table import GREETING
from forge_agent.steps import BUILD, PLAN, REVISE
from harness.steps.catalog import Catalog
from nexus.bench import flow as bench
from nexus.bench.proposals import COMMISSION, WEIGH
from nexus.flows.change import CHANGE
from nexus.flows.discovery import filing as ordering
from nexus.flows.discovery import tables as discovery
from nexus.flows.goal import tables as goal
from nexus.flows.goal.filing import CONTEXT
from nexus.flows.opinion import OPINION, PULL
from nexus.flows.retrospective import lessons, reflecting
from nexus.flows.story import release_flow
from nexus.flows.story.consulting import CONSULT
from nexus.flows.story.holding import unless_held
from nexus.flows.story.signoffs import SIGN_OFFS
from nexus.merging.steps import MERGE, PUBLISH
from nexus.upkeep.promotions import PROMOTION
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

CATALOG = Catalog(
    [
        CHANGE,
        OPINION,
        PULL,
        *goal.FLOWS,
        discovery.DISCOVERY,
        release_flow.FLOW,
        reflecting.FLOW,
        lessons.FLOW,
        bench.FLOW,
    ],
    [
        *map(unless_held, (PLAN, BUILD, REVISE)),
        *(REVIEW_PLAN, VERIFY, REVIEW, PUBLISH, MERGE),
        *goal.STEPS,
        *discovery.STEPS,
        CONSULT,
        *SIGN_OFFS.values(),
        *release_flow.STEPS,
        *reflecting.STEPS,
        *bench.STEPS,
        *(COMMISSION, WEIGH),
    ],
    [GREETING, CONTEXT, *ordering.TEMPLATES, PROMOTION],
)
