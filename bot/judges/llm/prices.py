"""What a call costs."""

from typing import NamedTuple

from bot.settings import Settings

_CACHED_SHARE = 0.1


class Price(NamedTuple):
    """US dollars per million tokens."""

    input: float
    output: float

    def of(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0) -> float:
        billed = prompt_tokens - cached_tokens * (1 - _CACHED_SHARE)
        return (billed * self.input + completion_tokens * self.output) / 1e6


# OpenAI's list prices in December 2026.
_LIST_PRICES = {
    "gpt-6-luna": Price(0.10, 0.50),
    "gpt-5.6-luna": Price(0.20, 1.20),
    "gpt-6.1-terra": Price(1, 5),
    "gpt-6.1-sol": Price(2, 10),
    "gpt-6-astra": Price(10, 50),
}


def price_for(settings: Settings) -> Price | None:
    listed = _LIST_PRICES.get(settings.model)
    per_input = listed.input if listed and settings.input_price is None else settings.input_price
    per_output = listed.output if listed and settings.output_price is None else settings.output_price
    return None if per_input is None or per_output is None else Price(per_input, per_output)
