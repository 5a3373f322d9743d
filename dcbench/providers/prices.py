"""What a call cost, and the most that one can cost."""

from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from dcbench.providers.contract import Usage
from dcbench.providers.models import Model, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

OPENAI_CONTAINER_USD = 0.03  # the default 1 GB container, for each 20 minutes
# Providers put no bound on these two, so the ceiling allows for them generously.
_XAI_REASONING_TOKENS = 65_536
_PASSES_WITH_CODE = 8


class _Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float
    reasoning: float
    per_request: float = 0.0  # in dollars


_SIMULATED = _Rates(input=1.0, output=4.0, cached=0.1, cache_write=1.25, reasoning=4.0)
_Context = dict[str, str]  # what selects a variant of a listed price
_Tiers = list[tuple[int, _Rates]]  # ascending; rates apply to a whole call with more input than the number


class Pricing:
    """genai-prices supplies the rates. The sums are done here, since its own take 0.4 ms a call."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._fixed = _given_rates(model.config.price) if model.config.price else None
        if self._fixed is None and model.simulated:
            self._fixed = _SIMULATED
        self._listing = None if self._fixed else _find_listing(model)
        params = model.config.params
        self._asked: _Context = {
            name: str(params[name]) for name in ("service_tier", "speed") if name in params
        }
        self._by_minute: tuple[tuple[int, _Context], _Tiers] | None = None
        self._by_day: tuple[date, _Tiers] | None = None
        self.known = self._fixed is not None or self._listing is not None

    def cost(
        self, usage: Usage | None, at: datetime | None = None, served: _Context | None = None
    ) -> float | None:
        if usage is None or not self.known:
            return None
        # OpenAI reports `fast` as `priority`, under which name some models have no listed price.
        is_renamed = served == {"service_tier": "priority"} and self._asked.get("service_tier") == "fast"
        context = self._asked | served if served and not is_renamed else self._asked
        rates = self._fixed or self._listed_rates(usage.input_tokens, at or datetime.now(UTC), context)
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        microdollars = (
            fresh * rates.input
            + usage.cached_tokens * rates.cached
            + usage.cache_write_tokens * rates.cache_write
            + (usage.output_tokens - usage.reasoning_tokens) * rates.output
            + usage.reasoning_tokens * rates.reasoning
        )
        return microdollars / 1e6 + rates.per_request

    def ceiling(self, input_tokens: float, max_tokens: int, code: bool = False) -> float:
        """The most a call with at most this much input can cost; infinite when the price is unknown."""
        if not self.known:
            return float("inf")
        if self._model.provider == "xai":
            max_tokens += _XAI_REASONING_TOKENS
        if not code:
            return self._dearest(input_tokens, max_tokens)
        # Each pass reads the prompt again, with the code and output so far.
        tokens = self._dearest(
            _PASSES_WITH_CODE * (input_tokens + max_tokens), _PASSES_WITH_CODE * max_tokens
        )
        return tokens + self.container_usd

    @property
    def container_usd(self) -> float:
        """Anthropic's containers are free up to a monthly allowance, whose balance no reply shows."""
        return OPENAI_CONTAINER_USD if self._model.provider == "openai" else 0.0

    def _dearest(self, input_tokens: float, output_tokens: float) -> float:
        return max(
            input_tokens * max(rates.input, rates.cached, rates.cache_write) / 1e6
            + output_tokens * max(rates.output, rates.reasoning) / 1e6
            + rates.per_request
            for start, rates in self._possible_tiers()
            if input_tokens > start
        )

    def _listed_rates(self, input_tokens: int, at: datetime, context: _Context) -> _Rates:
        key = int(at.timestamp() // 60), context
        if self._by_minute is None or self._by_minute[0] != key:
            self._by_minute = key, self._tiers_at(at, context)
        return next(rates for start, rates in reversed(self._by_minute[1]) if input_tokens > start)

    def _possible_tiers(self) -> _Tiers:
        """Every rate in force today or tomorrow, as a call may end at a dearer hour than it began."""
        if self._fixed:
            return [(-1, self._fixed)]
        today = datetime.now(UTC).date()
        if self._by_day is None or self._by_day[0] != today:
            midnight = datetime.combine(today, time(), UTC)
            moments = (midnight + timedelta(minutes=30 * step) for step in range(96))
            self._by_day = today, list({tier for at in moments for tier in self._tiers_at(at, self._asked)})
        return self._by_day[1]

    def _tiers_at(self, at: datetime, context: _Context) -> _Tiers:
        assert self._listing is not None
        prices = self._listing.get_prices(at, context)
        starts = {tier.start for price in vars(prices).values() for tier in getattr(price, "tiers", ())}
        return [(start, _rates_above(start, prices)) for start in sorted({-1, *starts})]


def _given_rates(price: Price) -> _Rates:
    cached = price.input if price.cached is None else price.cached
    cache_write = price.input if price.cache_write is None else price.cache_write
    return _Rates(price.input, price.output, cached, cache_write, reasoning=price.output)


def _find_listing(model: Model) -> ModelInfo | None:
    if model.traits.price_id is None:
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, listing = get_snapshot().find_provider_model(model.model_id, None, model.traits.price_id, None)
    except LookupError:
        return None
    # An entry without a token price is billed in some other way, or not known to be free.
    has_price = listing.get_prices(datetime.now(UTC)).input_mtok is not None
    return listing if has_price or model.model_id.endswith(":free") else None


def _rates_above(start: int, prices: ModelPrice) -> _Rates:
    def rate(price: Any, otherwise: float) -> float:
        if price is None:
            return otherwise
        reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(price, "base", price))

    fresh, output = rate(prices.input_mtok, 0.0), rate(prices.output_mtok, 0.0)
    return _Rates(
        fresh,
        output,
        cached=rate(prices.cache_read_mtok, fresh),
        cache_write=rate(prices.cache_write_mtok, fresh),
        reasoning=rate(prices.output_reasoning_mtok, output),
        per_request=rate(prices.requests_kcount, 0.0) / 1000,
    )
