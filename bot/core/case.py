"""The case: a reply with its question, the earlier messages and any context."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from bot.core.errors import InputError

MAX_TEXT_CHARS = 100_000
MAX_CASE_CHARS = 400_000

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Rating = Annotated[float, Field(ge=0, le=10, allow_inf_nan=False)]


class Turn(BaseModel):
    """One earlier message."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    role: Literal["customer", "agent"]
    text: Text

    @field_validator("role", mode="before")
    @classmethod
    def _any_case(cls, role: Any) -> Any:
        return role.strip().lower() if isinstance(role, str) else role


class Case(BaseModel):
    """A reply to grade. `id`, `agent`, `group` and `human` (people's ratings) are labels that the judge never sees."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    customer_query: Annotated[Text, Field(min_length=1)]
    reply: Text = ""
    context: Text = ""
    expected_answers: list[Text] = []
    history: list[Turn] = []
    id: str | None = None
    agent: str | None = None
    group: str | None = None
    human: dict[str, list[Rating]] = {}

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {key: value for key, value in data.items() if value is not None}

    @field_validator("expected_answers", mode="before")
    @classmethod
    def _lone_answer_is_a_list(cls, answers: Any) -> Any:
        listed = answers if isinstance(answers, list | tuple) else [answers]
        return [answer for answer in listed if answer is not None and str(answer).strip()]

    @field_validator("human", mode="before")
    @classmethod
    def _lone_rating_is_a_list(cls, human: Any) -> Any:
        if not isinstance(human, Mapping):
            return human
        rated = {name: value for name, value in human.items() if value is not None}
        return {name: value if isinstance(value, list) else [value] for name, value in rated.items()}

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        texts = [self.customer_query, self.reply, self.context, *self.expected_answers]
        if sum(map(len, texts)) + sum(len(turn.text) for turn in self.history) > MAX_CASE_CHARS:
            raise ValueError(f"the case is over the limit of {MAX_CASE_CHARS:,} characters")
        return self


def parse_case(data: object, *, needs_reply: bool = True) -> Case:
    """Validate a case, or raise an InputError that names the key at fault."""
    if not isinstance(data, Mapping | Case):
        raise InputError("A case must be an object with the keys customer_query and reply.")
    try:
        case = Case.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] in ("missing", "string_too_short"):
            raise InputError(f"{key} is missing or empty.") from None
        if problem["type"] == "string_too_long":
            raise InputError(f"{key} is over the limit of {MAX_TEXT_CHARS:,} characters.") from None
        raise InputError(f"{key or 'Refused'}: {problem['msg'].removeprefix('Value error, ')}.") from None
    if needs_reply and not any(character.isprintable() for character in "".join(case.reply.split())):
        raise InputError("reply is missing or empty.")
    return case
