"""Models' prices, and what a call costs at them."""

import json
from typing import NamedTuple

from bot.core.brief import Brief
from bot.core.rubric import Rubric
from bot.judges.llm.prompt import grading_messages, verdict_schema
from bot.settings import Settings

# What a token costs when it is read from the server's cache, or written to it, as a share of the input price.
_CACHED_SHARE = 0.1
_CACHE_WRITE_SHARE = 1.25
_TOKENS_OF_FEEDBACK = 70


class Price(NamedTuple):
    """A model's price, in US dollars per million tokens."""

    input: float
    output: float

    def of(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0, written_tokens: int = 0) -> float:
        """Return what a call with these counts of tokens costs, in US dollars."""
        billed = prompt_tokens - cached_tokens * (1 - _CACHED_SHARE) + written_tokens * (_CACHE_WRITE_SHARE - 1)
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
    """Return the price in the settings, or else the model's list price, or None if neither is known."""
    # Another server answers to the default name with a model of its own. A budget still needs some price, though.
    is_that_model = settings.is_openai or settings.is_azure or "model" in settings.model_fields_set
    listed = _LIST_PRICES.get(settings.model) if is_that_model or settings.daily_budget is not None else None
    per_input = listed.input if listed and settings.input_price is None else settings.input_price
    per_output = listed.output if listed and settings.output_price is None else settings.output_price
    return None if per_input is None or per_output is None else Price(per_input, per_output)


def estimated_cost(settings: Settings, brief: Brief, rubric: Rubric) -> float | None:
    """Estimate what grading a brief costs, at four bytes a token and before any help-centre passages."""
    price = price_for(settings)
    prompt = "".join(message["content"] for message in grading_messages(brief, rubric))
    sent = prompt + json.dumps(verdict_schema(rubric))
    # The answer quotes the reply, rewrites it, and comments on each criterion.
    answer_tokens = len(brief.reply.encode()) // 2 + _TOKENS_OF_FEEDBACK * len(rubric.criteria)
    return price.of(len(sent.encode()) // 4, answer_tokens) if price else None
