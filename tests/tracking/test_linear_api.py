import threading
from contextlib import closing

import pytest

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.config.registry import LinearConfig
from nexus.features.discovery.linear import graphql, sync_loop
from nexus.features.discovery.linear.api import LinearTracker
from tests.tracking.double import KEY, document


def failing(message, **extensions):
    return {"errors": [{"message": message, "extensions": extensions}]}


def team(environ, seconds=60):
    with closing(LinearTracker(environ, seconds)) as adapter:
        return adapter.get_team("ENG")


@pytest.mark.parametrize("name", [n for n in vars(graphql) if n.isupper() and n[0] != "_"])
def test_every_query_is_valid_under_linears_schema(name):
    document(getattr(graphql, name))


def test_the_schema_refuses_a_field_that_linear_lacks():
    with pytest.raises(AssertionError):
        document(graphql.TEAM.replace("position", "rank"))


@pytest.mark.parametrize(
    ("reply", "kind", "words", "wait"),
    [
        (
            (400, {"retry-after": "7"}, failing("Slow", type="ratelimited")),
            UnavailableError,
            "rate limit",
            7,
        ),
        ((400, {}, failing("Slow", code="RATELIMITED")), UnavailableError, "rate limit", 60),
        ((502, {}, "<html>"), UnavailableError, "status 502", 0),
        ((200, {}, failing("Busy", type="lock timeout")), UnavailableError, "Busy", 0),
        (
            (200, {}, failing(f"No {KEY}", type="forbidden")),
            NeedsOperatorError,
            "No [LINEAR_API_KEY]",
            0,
        ),
        ((302, {"location": "/elsewhere"}, None), NeedsOperatorError, "LINEAR_API_URL", 0),
        (
            (200, {}, {"data": {"teams": None}}),
            NeedsOperatorError,
            "does not answer as Linear does",
            0,
        ),
        ((200, {}, []), NeedsOperatorError, "does not answer as Linear does", 0),
    ],
)
def test_each_failure_is_explained_without_the_key(linear, reply, kind, words, wait):
    linear.before = lambda _: reply
    with pytest.raises(kind) as caught:
        team(linear.environ)
    assert words in str(caught.value)
    assert KEY not in str(caught.value)
    assert getattr(caught.value, "seconds", 0) == wait


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("LINEAR_API_KEY", ""),
        ("LINEAR_API_KEY", "secret"),
        ("LINEAR_API_KEY", "secret\nmore"),
        ("LINEAR_API_URL", "graphql"),
        ("LINEAR_API_URL", "http://ada:secret@{}"),
    ],
)
def test_a_bad_setting_is_named(linear, variable, value):
    value = value.format(linear.environ["LINEAR_API_URL"].removeprefix("http://"))
    with pytest.raises(NeedsOperatorError, match=variable) as caught:
        team(linear.environ | {variable: value})
    assert "secret" not in str(caught.value)


def test_a_linear_that_hangs_is_given_up_on(linear):
    over = threading.Event()
    linear.before = lambda _: over.wait(30) and (503, {}, None)
    with pytest.raises(UnavailableError, match="No answer"):
        team(linear.environ, seconds=3)  # on a busy machine, much of it goes before the request
    over.set()


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (LinearConfig(team="OPS"), "no team with the key OPS"),
        (LinearConfig(team="ENG", ready="Go"), "one of: Backlog, Todo, Next"),
        (LinearConfig(team="ENG", ready="Backlog"), "backlog other than the ready one"),
    ],
)
def test_a_team_that_will_not_do_is_explained(linear, where, words):
    with pytest.raises(NeedsOperatorError, match=words):
        sync_loop.check_connection(linear.environ, where)


def test_the_ready_state_may_be_named(linear):
    assert "where Next starts" in sync_loop.check_connection(
        linear.environ, LinearConfig(team="eng", ready="next")
    )


def test_the_pause_grows_with_failures_and_heeds_linear():
    assert [sync_loop.compute_backoff(15, failures, 0) for failures in (0, 1, 2, 9999)] == [
        15,
        30,
        60,
        900,
    ]
    assert sync_loop.compute_backoff(15, 1, 2000) == 2000
