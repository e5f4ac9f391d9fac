"""The flows and steps that OpenFlows ships."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.steps.catalog import Catalog
from nexus.flows.change import CHANGE
from nexus.flows.discovery import tables as discovery
from nexus.flows.goal import tables as goal
from nexus.flows.opinion import OPINION, PULL
from nexus.flows.story import release_flow
from nexus.flows.story.consulting import CONSULT
from nexus.flows.story.holding import unless_held
from nexus.flows.story.signoffs import SIGN_OFFS
from nexus.merging.steps import MERGE, PUBLISH
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

CATALOG = Catalog(
    [CHANGE, OPINION, PULL, *goal.FLOWS, discovery.DISCOVERY, release_flow.FLOW],
    [
        *map(unless_held, (PLAN, BUILD, REVISE)),
        *(REVIEW_PLAN, VERIFY, REVIEW, PUBLISH, MERGE),
        *goal.STEPS,
        *discovery.STEPS,
        CONSULT,
        *SIGN_OFFS.values(),
        *release_flow.STEPS,
    ],
)
