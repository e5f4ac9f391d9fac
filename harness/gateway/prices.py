"""What a model's tokens cost: the operator's price, or else the one that genai-prices ships."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain

from harness.config.registry import ModelPrice
from harness.gateway.metering import CallUsage, TokenCounts

_ANY_MODEL = "*"
_US_ONLY_SURCHARGE = 1.1  # Anthropic's, which genai-prices does not know
# Models are compared by the cost of an agent's typical turn.
_TYPICAL_TURN = TokenCounts(input=100, output=500, cache_read=30_000, cache_write=2000)


@dataclass(frozen=True)
class Tariff:
    source: str  # a provider's id in genai-prices, or "registry"
    cost: Callable[[TokenCounts, Mapping[str, str]], float]  # given the call's terms


class PriceList:
    def __init__(self, own: Mapping[str, ModelPrice], url: str = "") -> None:
        """`own` is the registry's `prices`. `url` is the server's, which may have its own rates."""
        self._own, self._url = own, url

    def find(self, model: str) -> Tariff | None:
        return self._find_own(model) or _find_published(model, self._url)

    def is_priced(self, usage: CallUsage) -> bool:
        return self._find_for(usage) is not None

    def cost(self, usage: CallUsage) -> float:
        """An unknown model is charged at the price of `*`, so that none is free."""
        tariff = self._find_for(usage) or self._from_registry(_ANY_MODEL)
        surcharge = _US_ONLY_SURCHARGE if usage.terms.get("inference_geo") == "us" else 1
        return tariff.cost(usage.tokens, usage.terms) * surcharge

    def is_cheaper_sibling(self, model: str, than: str) -> bool:
        """Whether one provider has both models, and the first costs no more."""
        sellers = [_find_published(name, self._url) for name in (model, than)]
        first, second = self.find(model), self.find(than)
        if not (first and second) or len({each and each.source for each in sellers}) > 1:
            return False
        return first.cost(_TYPICAL_TURN, {}) <= second.cost(_TYPICAL_TURN, {})

    def _find_for(self, usage: CallUsage) -> Tariff | None:
        """A server may answer under a name of its own, such as that of a file or a deployment."""
        names = usage.model, usage.requested_model
        published = (_find_published(name, self._url) for name in names)
        return next(filter(None, chain(map(self._find_own, names), published)), None)

    def _find_own(self, model: str) -> Tariff | None:
        patterns = [p for p in self._own if p != _ANY_MODEL and fnmatchcase(model, p)]
        return self._from_registry(max(patterns, key=len)) if patterns else None

    def _from_registry(self, pattern: str) -> Tariff:
        return Tariff("registry", partial(_calculate_own, self._own[pattern]))


def _calculate_own(price: ModelPrice, tokens: TokenCounts, terms: Mapping[str, str]) -> float:
    read = price.input / 10 if price.cache_read is None else price.cache_read
    write = price.input * 1.25 if price.cache_write is None else price.cache_write
    return (
        tokens.input * price.input
        + tokens.output * price.output
        + tokens.cache_read * read
        + (tokens.cache_write - tokens.cache_hour) * write
        + tokens.cache_hour * price.input * 2
    ) / 1e6


def _find_published(model: str, url: str) -> Tariff | None:
    from genai_prices import Usage  # it takes half a second to load
    from genai_prices.data_snapshot import get_snapshot

    for name, provider_id, api_url in _list_readings(model, url):
        try:
            provider, info = get_snapshot().find_provider_model(name, None, provider_id, api_url)
            break
        except LookupError:
            continue
    else:
        return None

    def calculate(tokens: TokenCounts, terms: Mapping[str, str]) -> float:
        usage = Usage(
            input_tokens=tokens.prompt,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            cache_write_1h_tokens=tokens.cache_hour,
        )
        return float(info.calc_price(usage, provider, price_context=dict(terms)).total_price)

    return Tariff(provider.id, calculate)


def _list_readings(model: str, url: str) -> Iterator[tuple[str, str | None, str | None]]:
    """Each way to read a name, as a model, a provider and a URL. Routers put prefixes before it."""
    parts = model.split("/")
    for name in ("/".join(parts[start:]) for start in range(min(len(parts), 4))):
        yield name, None, url
        yield name, "litellm", None  # its maker's own name, or PROVIDER/NAME
        yield name, "openrouter" if "/" in name else "aws", None
