"""Combine the core's flows and steps with those of the features."""

from collections.abc import Sequence
from dataclasses import replace

from forge_agent.configuration import CONFIGURE
from forge_agent.contract_submission import APPROVED
from forge_agent.hooks.table import SESSION_START
from forge_agent.questions import ANSWER_QUESTION
from forge_agent.steps import BUILD, PLAN, REVISE
from harness.runner.engine import FlowCatalog
from harness.runner.step import Step
from nexus.changes.configuration import CONFIGURATION
from nexus.changes.flow import CHANGE
from nexus.changes.merge_queue.steps import MERGE, PUBLISH
from nexus.changes.questions import QUESTION
from nexus.changes.review_only import LOCAL_REVIEW, PULL_REQUEST_REVIEW
from nexus.feature import Feature
from sentinel.steps import EXPLAIN_TEMPLATE, REVIEW, REVIEW_PLAN, VERIFY


def build_catalog(features: Sequence[Feature]) -> FlowCatalog:
    change, forge_steps = CHANGE, [PLAN, BUILD, REVISE]
    for feature in features:
        change = replace(change, table=(*change.table, *feature.change_transitions))
        forge_steps = [feature.extend_step(step) for step in forge_steps]
    flows = [change, LOCAL_REVIEW, PULL_REQUEST_REVIEW, QUESTION, CONFIGURATION]
    steps: list[Step] = [
        *forge_steps,
        ANSWER_QUESTION,
        CONFIGURE,
        REVIEW_PLAN,
        VERIFY,
        REVIEW,
        PUBLISH,
        MERGE,
    ]
    return FlowCatalog(
        [*flows, *(flow for feature in features for flow in feature.flows)],
        [*steps, *(step for feature in features for step in feature.steps)],
        [
            SESSION_START,
            APPROVED,
            EXPLAIN_TEMPLATE,
            *(t for feature in features for t in feature.templates),
        ],
        features,
    )
