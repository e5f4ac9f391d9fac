"""The flows and steps that OpenFlows ships."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.steps.catalog import Catalog
from nexus.flows.change import CHANGE
from nexus.flows.goal import tables as goal
from nexus.flows.opinion import OPINION, PULL
from nexus.merging.steps import MERGE, PUBLISH
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

CATALOG = Catalog(
    [CHANGE, OPINION, PULL, *goal.FLOWS],
    [PLAN, REVIEW_PLAN, BUILD, REVISE, VERIFY, REVIEW, PUBLISH, MERGE, *goal.STEPS],
)
