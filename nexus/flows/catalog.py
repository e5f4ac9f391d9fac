"""The flows and steps that OpenFlows ships."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.steps.catalog import Catalog
from nexus.engine.merge import MERGE
from nexus.flows.change import CHANGE
from nexus.flows.opinion import OPINION
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

CATALOG = Catalog([CHANGE, OPINION], [PLAN, REVIEW_PLAN, BUILD, REVISE, VERIFY, REVIEW, MERGE])
