"""All that a judge is shown. Labels and people's ratings have no place in it, so they cannot leak."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict

from bot.core.case import Case, Turn


class Passage(BaseModel):
    """Reference text that a reply should agree with. `id` is its help-centre article's, if it has one."""

    model_config = ConfigDict(frozen=True)

    text: str
    title: str = ""
    id: str | None = None
    url: str | None = None


class Brief(BaseModel):
    model_config = ConfigDict(frozen=True)

    question: str
    reply: str
    context: str = ""
    expected_answers: list[str] = []
    history: list[Turn] = []
    passages: list[Passage] = []

    @classmethod
    def of(cls, case: Case, passages: Sequence[Passage] = ()) -> Self:
        return cls(
            question=case.customer_query,
            reply=case.reply,
            context=case.context,
            expected_answers=case.expected_answers,
            history=case.history,
            passages=list(passages),
        )

    @property
    def sources(self) -> list[Passage]:
        """Everything that the reply's facts can be checked against."""
        given = [Passage(title="Context", text=self.context)] if self.context else []
        given += [Passage(title="Expected answer", text=answer) for answer in self.expected_answers]
        return given + self.passages
