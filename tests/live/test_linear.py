"""The adapter against Vercel's `emulate`: somebody else's reading of Linear's API.

It has no history, no ids of the client's choosing and no way to make a project, so no round can
run on it. It vouches for teams and states, updating a card, and paging comments.
"""

from contextlib import closing

import httpx
import pytest

from harness.base.errors import NeedsOperatorError
from nexus.features.discovery.linear.api import LinearTracker
from nexus.features.discovery.linear.protocol import TrackerCard
from tests.emulate import emulating

KEY = "lin_test_admin"  # emulate's own


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with emulating(tmp_path_factory.mktemp("emulate"), "-s linear") as server:
        yield f"{server}/graphql"


@pytest.fixture
def linear(url):
    with closing(LinearTracker({"LINEAR_API_URL": url, "LINEAR_API_KEY": KEY}, 60)) as adapter:
        yield adapter


def create(url, what, many=1, **fields):
    one = f"{what}Create(input: $input) {{ {what} {{ id }} }}"
    every = " ".join(f"n{n}: {one}" for n in range(many))
    query = f"mutation($input: {what.title()}CreateInput!) {{ {every} }}"
    request = {"query": query, "variables": {"input": fields}}
    reply = httpx.post(url, json=request, headers={"Authorization": KEY}, trust_env=False)
    return [made[what]["id"] for made in reply.json()["data"].values()]


def test_a_team_is_found_by_its_key_with_its_states(linear):
    types = {state.name: state.type for state in linear.get_team("eng").states}
    assert types.items() >= {"Backlog": "backlog", "Todo": "unstarted", "Done": "completed"}.items()
    with pytest.raises(NeedsOperatorError, match="no team with the key NOPE"):
        linear.get_team("NOPE")


def test_a_card_is_rewritten_and_moved_and_its_comments_are_paged(url, linear):
    team = linear.get_team("ENG")
    [name] = create(url, "issue", teamId=team.id, title="Old")
    was = TrackerCard(name, "Old", "", "", "", team.id)
    card = was._replace(title="S1: Naïve 💶", text='"{ }" $id', state=team.states[-1].id)
    assert linear.put_card(card, was) == card
    made = create(url, "comment", 101, issueId=name, body="Word")
    assert linear.list_comment_ids(name) == set(made)
