"""Each reply is put in the right class, and a passing fault is tried again in place."""

import json
import threading

import pytest

from harness.base.errors import NeedsOperatorError
from harness.base.metrics import MODEL_FAILURES
from harness.gateway import provider_client
from harness.gateway.failures import (
    AccountError,
    ContextOverflowError,
    ProviderOutageError,
    RequestRejectedError,
    classify_failure,
)
from harness.gateway.model_ceiling import ModelCeiling
from tests.unit.harness.gateway.rig import (
    END,
    PRICES,
    QUESTION,
    START,
    STREAM,
    TEXT,
    WHOLE,
    dollars,
    event,
)
from tests.unit.harness.gateway.servers import PATIENCE, closed_port, dial, read_until
from tests.world import wait_until

# Shortened from errors that users of these providers and proxies have reported.
ERRORS = {
    AccountError: [
        (401, "no"),
        (403, "no"),
        (402, "This request requires more credits"),
        (400, "Your credit balance is too low"),
        (400, "This organization has been disabled."),
        (400, "anthropic-workspace-id is required with an identity-linked API key"),
        (400, '{"type": "budget_exceeded"}'),
        (429, "ExceededBudget: User=a over budget"),
        (429, "No deployments available - crossed budget: Exceeded budget for deployment"),
        (400, '{"message": "No connected db.", "type": "no_db_connection"}'),
        (429, '{"code": "billing_not_active"}'),
        (200, '{"code": "insufficient_quota"}'),
        (200, '{"code": "project_spend_limit_exceeded"}'),
        (500, "litellm.AuthenticationError: invalid x-api-key"),
    ],
    NeedsOperatorError: [
        (404, "no"),
        (307, ""),
        (403, "<!DOCTYPE html><html>Sorry, you have been blocked</html>"),
        (403, "This model requires moderation. Your input was flagged for violence"),
        (400, "Invalid model name passed in model=x"),
        (400, "This model needs data retention to be enabled"),
        (400, '{"code": "cyber_policy"}'),
        (200, json.dumps({"message": "x" * 300, "code": "cyber_policy"})),
        (400, "Output blocked by content filtering policy"),
        (429, "Request too large for gpt in organization o on tokens per min (TPM): Limit 10000"),
        (413, "Request too large for model `llama` on tokens per minute (TPM)"),
    ],
    ContextOverflowError: [
        (400, "prompt is too long: 215692 tokens > 200000 maximum"),
        (400, "Prompt too long: 32799 tokens exceeds max context window of 32768 tokens"),
        (400, "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000"),
        (400, "Input is too long for requested model."),
        (400, "This model's maximum context length is 102400 tokens."),
        (400, "The input (345516 tokens) is longer than the model's context length"),
        (400, '{"type": "exceed_context_size_error"}'),
        (500, "litellm.ContextWindowExceededError"),
        (200, '{"code": "context_length_exceeded"}'),
        (413, "<html>Request Entity Too Large</html>"),
    ],
    ProviderOutageError: [
        (429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 20000"),
        (429, "Too many tokens, please wait before trying again."),
        (429, "No deployments available for selected model, Try again in 5 seconds."),
        (500, "oops"),
        (529, "overloaded"),
        (200, '{"type": "overloaded_error"}'),
        (200, '{"code": "never_seen_before"}'),
    ],
    RequestRejectedError: [
        (400, "context_management: Extra inputs are not permitted"),
        (422, "never seen before"),
        (400, "Your message was: " + "x" * 2000 + " insufficient_quota"),
        (200, '{"code": "invalid_image"}'),
    ],
}
OVERLOADED = event(type="error", error={"type": "overloaded_error"})
REFUSAL = event(type="message_delta", delta={"stop_reason": "refusal"}, usage={"output_tokens": 2})
GOOD = START + TEXT + END
CUT_COST = 4500 + (1 + 100) * 15


def answer_in_turn(provider, *replies):
    left = list(replies)
    provider.answer = lambda request: left.pop(0)(request)


def streaming(body, **headers):
    return lambda request: request.reply(200, body, STREAM, **headers)


@pytest.mark.parametrize(
    ("kind", "status", "said"),
    [pytest.param(k, *case, id=f"{case[0]} {case[1][:30]}") for k in ERRORS for case in ERRORS[k]],
)
def test_an_error_is_classified_by_its_words_and_quoted_only_in_private(kind, status, said):
    error = classify_failure(status, said)
    assert type(error) is kind
    assert said[:100] in str(error)
    assert error.public
    assert len(said) < 5 or said not in error.public


@pytest.mark.parametrize(
    ("fault", "cost"),
    [
        pytest.param(lambda r: r.reply(529, b"overloaded"), 0, id="overload"),
        pytest.param(lambda r: None, 0, id="hang-up"),
        pytest.param(streaming(b""), 0, id="empty"),
        pytest.param(lambda r: r.reply(200, b"<html>", "text/html"), 0, id="a page"),
        pytest.param(lambda r: r.reply(200, b'{"status": "ok"}'), 0, id="other JSON"),
        pytest.param(streaming(START + END.replace(b"200", b"0")), 0, id="no content"),
        pytest.param(streaming(START + OVERLOADED), 0, id="error before any output"),
        pytest.param(streaming(START + TEXT + OVERLOADED), CUT_COST, id="error midway"),
        pytest.param(streaming(START), 4515, id="cut before any output"),
        pytest.param(streaming(START + TEXT), CUT_COST, id="ends early"),
        pytest.param(streaming(START + TEXT, content_length=9999), CUT_COST, id="cut"),
    ],
)
def test_the_agent_never_sees_a_passing_fault_and_pays_only_what_is_billed(
    make_gateway, provider, fault, cost
):
    gateway = make_gateway(retry_seconds=60)
    answer_in_turn(provider, fault, streaming(GOOD))

    assert (gateway.call().body, gateway.last_error) == (GOOD, None)
    assert sum(gateway.meter.costs.queue) == dollars(cost + 7500)
    assert len(gateway.waits) == 1


def outcomes(gateway):
    return [series[2] for series, _ in gateway.counted if series[0] == "model_calls"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (lambda r: r.reply(429), "rate_limited"),
        (
            streaming(START + event(type="error", error={"type": "rate_limit_error"})),
            "rate_limited",
        ),
        (lambda r: r.reply(529), "server_error"),
        (streaming(START + OVERLOADED), "server_error"),
        (lambda r: None, "unreachable"),
        (streaming(START + TEXT), "broken_reply"),
        (streaming(START + TEXT, content_length=9999), "broken_reply"),
        (lambda r: r.reply(402), "account"),
        (lambda r: r.reply(404), "misconfigured"),
        (streaming(START + REFUSAL), "declined"),
        (lambda r: r.reply(413), "too_long"),
        (lambda r: r.reply(400), "rejected"),
    ],
)
def test_a_failed_call_is_counted_by_its_kind_and_is_not_timed(gateway, provider, answer, outcome):
    provider.answer = answer

    gateway.call()

    assert gateway.counted == [(("model_calls", f"127.0.0.1:{provider.port}", outcome), 1)]
    assert outcome in MODEL_FAILURES


def test_each_try_is_counted_and_no_call_that_is_free_or_over_budget(make_gateway, provider):
    gateway = make_gateway(retry_seconds=60, host="ada:secret@127.0.0.1", prefix="/secret")
    answer_in_turn(provider, lambda r: r.reply(529), streaming(GOOD), lambda r: r.reply(200))

    gateway.call()
    gateway.call(path="/v1/messages/count_tokens")
    gateway.meter.refusal = NeedsOperatorError("It is spent.").with_cause("budget")
    gateway.call()

    assert (outcomes(gateway), len(provider.seen)) == (["server_error", "ok"], 3)
    assert sum(series[-1] == "sum" and took > 0 for series, took in gateway.counted) == 1
    assert {series[1] for series, _ in gateway.counted} == {f"127.0.0.1:{provider.port}"}


def test_a_rate_limit_is_waited_out_in_place_only_if_it_is_short(make_gateway, provider):
    gateway = make_gateway(retry_seconds=10_000)
    answer_in_turn(provider, *(lambda r, s=s: r.reply(429, retry_after=s) for s in (1, 121)))

    assert gateway.call().status == 402
    assert (gateway.waits, gateway.last_error.seconds) == ([1], 121)


def test_an_unreachable_provider_is_an_outage(make_gateway):
    with closed_port() as port:
        gateway = make_gateway(port=port)
        assert gateway.call().status == 402
    assert type(gateway.last_error) is ProviderOutageError
    assert "cannot be reached" in str(gateway.last_error)


@pytest.mark.parametrize(
    ("fault", "kind", "cost"),
    [
        (lambda r: r.reply(401), AccountError, 0),
        (streaming(START + REFUSAL), NeedsOperatorError, 0),
        (streaming(START + TEXT + REFUSAL), NeedsOperatorError, 4500 + 2 * 15),
    ],
    ids=["dead key", "refusal", "refusal midway"],
)
def test_after_a_lasting_fault_no_call_reaches_the_provider(
    make_gateway, provider, fault, kind, cost
):
    gateway = make_gateway(retry_seconds=60)
    answer_in_turn(provider, fault)

    for reply in gateway.call(), gateway.call():
        assert (reply.status, reply.headers["x-should-retry"]) == (402, "false")
    assert (type(gateway.last_error), len(provider.seen)) == (kind, 1)
    assert sum(gateway.meter.costs.queue) == dollars(cost)


def test_a_rejected_request_is_passed_on_so_that_the_agent_may_try_another(gateway, provider):
    answer_in_turn(provider, lambda r: r.reply(400, b"no betas"), streaming(GOOD))

    reply = gateway.call()
    assert (reply.status, reply.body) == (400, b"no betas")
    assert type(gateway.last_error) is RequestRejectedError
    assert (gateway.call().body, gateway.last_error) == (GOOD, None)


def test_an_overflow_is_restated_in_the_words_that_make_the_agent_compact(gateway, provider):
    provider.answer = lambda r: r.reply(500, b"the request exceeds the available context size")

    reply = gateway.call()

    assert (reply.status, gateway.has_given_up) == (400, False)
    assert json.loads(reply.body)["error"]["message"].startswith("prompt is too long")


def test_a_reply_that_is_cut_after_the_agent_has_part_of_it_is_the_agents_to_repeat(
    make_gateway, provider
):
    gateway = make_gateway(retry_seconds=60)
    gateway.hold_seconds = 0
    answer_in_turn(provider, streaming(START + TEXT), streaming(GOOD))

    assert (gateway.call().body, type(gateway.last_error)) == (START + TEXT, ProviderOutageError)
    assert (gateway.call().body, gateway.last_error) == (GOOD, None)


def test_a_reply_that_is_still_coming_when_the_step_ends_is_paid_for(gateway, provider):
    closed, gateway.hold_seconds = threading.Event(), 0

    def answer(request):
        request.reply(200, START + TEXT, STREAM)
        closed.wait(PATIENCE)
        request.wfile.write(event(type="ping"))
        request.rfile.read(1)  # until the gateway hangs up

    provider.answer = answer
    with dial(gateway.path) as peer:
        gateway.ask(peer)
        read_until(peer, TEXT)
        gateway.forwarder.close()
        closed.set()
        assert gateway.meter.next_cost() == dollars(CUT_COST)
        wait_until(lambda: gateway.counted, "its count")
    assert outcomes(gateway) == ["abandoned"]


def test_a_cheaper_model_that_the_server_lacks_is_replaced_by_the_roles_own(make_gateway, provider):
    own, cheaper = "claude-sonnet-5-6", "claude-haiku-5-5"
    gateway = make_gateway(ceiling=ModelCeiling(PRICES, print))
    provider.answer = lambda r: r.reply(403 if cheaper.encode() in r.body else 200, WHOLE)

    statuses = [gateway.call(QUESTION | {"model": name}).status for name in (own, cheaper, cheaper)]

    assert (statuses, gateway.last_error) == ([200] * 3, None)
    assert [json.loads(seen.body)["model"] for seen in provider.seen] == [own, cheaper, own, own]


@pytest.mark.parametrize(("kind", "body"), [(STREAM, GOOD), ("application/json", WHOLE)])
def test_a_reply_past_the_limit_is_given_up(gateway, provider, monkeypatch, kind, body):
    monkeypatch.setattr(provider_client, "MAX_REPLY_BYTES", len(body))
    answer_in_turn(
        provider, lambda r: r.reply(200, body, kind), lambda r: r.reply(200, body + b"\n", kind)
    )

    assert (gateway.call().body, gateway.last_error) == (body, None)
    assert gateway.call().status == 402
    assert type(gateway.last_error) is ProviderOutageError
    assert "larger than the limit" in str(gateway.last_error)


def test_a_broken_reply_costs_no_more_than_the_request_allowed(gateway, provider):
    start = b'{"content": "' + b"x" * 30_000
    answer_in_turn(provider, lambda r: r.reply(200, start))

    gateway.call(QUESTION | {"max_tokens": 100})

    prompt = len(provider.seen[0].body) // 3
    assert gateway.meter.next_cost() == dollars(prompt * 3 + 100 * 15)
