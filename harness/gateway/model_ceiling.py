"""Stop an agent and its subagents from using a model that costs more than the one it began with."""

from collections.abc import Callable

from harness.gateway.prices import PriceList


class ModelCeiling:
    def __init__(self, prices: PriceList, log: Callable[[str], None]) -> None:
        self._prices, self._log = prices, log
        self._own = ""
        self._chosen: dict[str, str] = {}

    def choose(self, requested: str) -> str:
        self._own = self._own or requested
        if requested != self._own and requested not in self._chosen:
            self._chosen[requested] = requested
            if not self._prices.is_cheaper_sibling(requested, self._own):
                self.withdraw(requested)
        return self._chosen.get(requested, self._own)

    def withdraw(self, model: str) -> bool:
        """Give the agent its own model in place of this one. False if this is its own."""
        if model == self._own:
            return False
        self._chosen[model] = self._own
        self._log(f"The agent asked for {model:.100}, and gets its own {self._own}.")
        return True
