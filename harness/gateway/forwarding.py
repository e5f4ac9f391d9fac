"""Forward a model call within the budget, and try it again while the provider's fault may pass."""

import random
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

from harness.base.errors import OpenFlowsError
from harness.base.metrics import MODEL_CALLS, MODEL_SECONDS, MetricSamples
from harness.gateway.agent_reply import AgentReply
from harness.gateway.failures import (
    ProviderOutageError,
    build_outage,
    build_refusal,
    classify_failure,
)
from harness.gateway.metering import CallUsage, ReplyReader
from harness.gateway.provider_client import ProviderClient, ProviderReply

MAX_RETRY_SECONDS = 120
_FIRST_DELAY, _MAX_DELAY = 0.5, 30


class ModelCall(NamedTuple):
    path: str
    headers: Mapping[str, str]
    body: bytes
    model: str
    max_tokens: int


class UsageMeter(Protocol):
    def require_funds(self) -> None: ...

    def reserve(self, call: ModelCall) -> AbstractContextManager[None]:
        """Reserve budget for the duration of one call. Raises if the call may not be made."""

    def charge(self, usage: CallUsage) -> None: ...


class CallForwarder:
    def __init__(self, client: ProviderClient, meter: UsageMeter, retry_seconds: float = 0) -> None:
        self.client, self.meter = client, meter
        self._retry_seconds = min(retry_seconds, MAX_RETRY_SECONDS)
        self._stopping = threading.Event()
        self._began: dict[AgentReply, float] = {}  # of each call that is under way
        self.most_tokens = 0  # in one call and its reply: the size of the conversation

    def forward(self, call: ModelCall, reply: AgentReply) -> None:
        """Write the provider's answer to `reply`, or raise what its failure amounts to."""
        self._began[reply] = time.monotonic()
        try:
            self._forward_with_retries(call, reply)
        finally:
            del self._began[reply]

    @property
    def longest_wait(self) -> float:
        """Seconds for which the oldest unanswered call has waited."""
        now = time.monotonic()
        return now - min(self._began.copy().values(), default=now)

    def _forward_with_retries(self, call: ModelCall, reply: AgentReply) -> None:
        backoff, deadline = _FIRST_DELAY, None
        while True:
            started = time.monotonic()
            try:
                with self.meter.reserve(call), self._count_try():
                    return self.forward_once(call, reply)
            except ProviderOutageError as outage:
                now = time.monotonic()
                deadline = deadline or now + self._retry_seconds
                delay = max(outage.seconds, backoff * random.uniform(0.75, 1))
                if reply.is_under_way or now + delay > deadline or self._stopping.is_set():
                    raise
                self.report_outage(outage, delay=delay, lost=now - started + delay)
                if self._stopping.wait(delay):
                    raise
                backoff = min(2 * backoff, _MAX_DELAY)

    @contextmanager
    def _count_try(self) -> Iterator[None]:
        provider, started = self.client.upstream.provider, time.monotonic()
        outcome, samples = "abandoned", []  # the agent hung up, or its step ended
        try:
            yield
            took = time.monotonic() - started
            outcome, samples = "ok", MODEL_SECONDS.sample(provider, amount=took)
        except OpenFlowsError as error:
            if error.cause and not self._stopping.is_set():  # stopping cuts the reply short
                outcome = error.cause
            raise
        finally:
            self.add_samples(samples + MODEL_CALLS.sample(provider, outcome))

    def forward_once(self, call: ModelCall, reply: AgentReply, *, is_free: bool = False) -> None:
        with self.client.send("POST", call.path, call.headers, call.body) as answer:
            reply.begin(answer.status, answer.headers)
            if is_free:
                for chunk in answer.read_chunks():
                    reply.write(chunk)
            elif answer.is_success:
                self._pass_metered(call, answer, reply)
            else:
                body, error = answer.read_error()
                reply.hold(body)
                raise error

    def report_outage(self, outage: ProviderOutageError, *, delay: float, lost: float) -> None:
        """For a subclass. The call is retried after `delay`, and loses `lost` seconds in all."""

    def add_samples(self, samples: MetricSamples) -> None:
        """For a subclass: the metrics of one try."""

    def close(self) -> None:
        """End the calls that are under way, and charge them for what has come."""
        self._stopping.set()

    def _pass_metered(self, call: ModelCall, answer: ProviderReply, reply: AgentReply) -> None:
        is_streamed = "event-stream" in answer.headers.get("content-type", "")
        reader = ReplyReader(self.client.upstream.api, is_streamed=is_streamed)
        try:
            for chunk in answer.read_chunks():
                reader.feed(chunk)
                # A whole reply's counts come last, and hanging up must not lose them.
                (reply.write if is_streamed else reply.hold)(chunk)
                if self._stopping.is_set():
                    break
        finally:
            reader.finish()
            if usage := reader.get_usage(call.model, call.body, call.max_tokens):
                self.most_tokens = max(self.most_tokens, usage.tokens.prompt + usage.tokens.output)
                self.meter.charge(usage)
        if failure := _find_failure(reader):
            raise failure


def _find_failure(reader: ReplyReader) -> OpenFlowsError | None:
    if reader.error:
        return classify_failure(200, reader.error)
    if reader.is_refusal:
        return build_refusal("The model declined to answer.")
    if not reader.is_complete:
        said = "The model provider's reply was empty, cut short or unreadable."
        return build_outage(said).with_cause("broken_reply")
    return None
