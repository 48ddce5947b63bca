"""Reading a verdict out of a model's text. Text around it is ignored; nothing is clamped, completed or guessed."""

import json
import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from bot.core import Json
from bot.core.rubric import NO, YES, Rubric
from bot.core.verdict import UNSCORED_KINDS, Claim, CriterionScore, Evidence, Kind, Question, Verdict

_LANDMARK = re.compile(r'\{\s*"|</?think>')
_FIRST_KEY = re.compile(r'\{\s*"(\w*)"')


class BrokenAnswerError(Exception):
    """The model's answer cannot be used. The message says why, for the repair request and for the user."""


class _Result(BaseModel):
    feedback: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    score: Annotated[float, Field(strict=True, ge=0, le=10, allow_inf_nan=False)] | None
    advice: str | None = None


class _Answer(BaseModel):
    questions: list[Question] = []
    claims: list[Claim] = []
    kind: Kind = "answer"
    criteria: dict[str, _Result] | None = None
    better_reply: str | None = None


def _refuse_doubled_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key is doubled")
    return record


def only_answer(text: str, keys: Collection[str], needed: str, kinds_without: Collection[str] = ()) -> Json:
    """Return the one object outside the model's thinking that has the `needed` key, or a kind that goes without it.

    Raises BrokenAnswerError if there is none, if there are two, or if one that starts with any of `keys` is malformed.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_refuse_doubled_keys)
    answers: list[Json | str] = []
    position = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0] == "<think>":
            end = text.find("</think>", position)
            position = len(text) if end < 0 else end + len("</think>")
        elif landmark[0] == "</think>":
            # Some chat templates open the thinking themselves.
            answers.clear()
        else:
            try:
                record, position = decoder.raw_decode(text, landmark.start())
            except (ValueError, RecursionError) as error:
                if (first := _FIRST_KEY.match(text, landmark.start())) and first[1] in keys:
                    answers.append(f"the JSON is not valid: {error}")
            else:
                if needed in record or record.get("kind") in tuple(kinds_without):
                    answers.append(record)
    if not answers:
        raise BrokenAnswerError(f"there is no JSON object with the key {needed}")
    found = [answer for answer in answers if isinstance(answer, dict)]
    if len(found) < len(answers):
        raise BrokenAnswerError(next(answer for answer in answers if isinstance(answer, str)))
    if any(answer != found[0] for answer in found):
        raise BrokenAnswerError("there are two different verdicts")
    return found[0]


def fault_in(error: ValidationError) -> BrokenAnswerError:
    first = error.errors()[0]
    return BrokenAnswerError(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}")


def read_verdict(text: str, rubric: Rubric) -> Verdict:
    """Return the one verdict in the text. Raises BrokenAnswerError if there is none that fits the rubric."""
    verdict = only_answer(text, _Answer.model_fields, "criteria", UNSCORED_KINDS)
    try:
        answer = _Answer.model_validate(_rubric_criteria_only(verdict, rubric))
    except ValidationError as error:
        raise fault_in(error) from None

    scores = {}
    for name, result in (answer.criteria or {}).items():
        if result.score is not None and not rubric.criteria[name].allows(result.score):
            raise BrokenAnswerError(f"{name} is a yes/no item, so its score is {YES} or {NO}")
        scores[name] = CriterionScore(
            score=result.score, feedback=result.feedback, advice=(result.advice or "").strip()
        )
    return Verdict(
        scores=scores,
        evidence=Evidence(questions=answer.questions, claims=answer.claims),
        kind=answer.kind,
        suggested_reply=(answer.better_reply or "").strip() or None,
    )


def _rubric_criteria_only(verdict: Any, rubric: Rubric) -> Any:
    """Drop the criteria that the rubric lacks, so that a total which the model added is not a fault."""
    if not isinstance(given := verdict.get("criteria"), dict):
        return verdict
    return verdict | {"criteria": {name: given[name] for name in rubric.criteria if name in given}}
