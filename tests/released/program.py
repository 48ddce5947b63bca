"""A user's program, written against the first release. It prints what it gets, as JSON. It needs OPENAI_BASE_URL."""

import json

import bot
from bot.core.brief import Brief
from bot.core.case import Turn, parse_case
from bot.core.errors import InputError, JudgeError
from bot.core.rubric import Criterion
from bot.core.verdict import Claim, CriterionScore, Evidence, Usage, Verdict
from bot.judges.protocol import BatchJudge, Judge
from bot.settings import Settings, parse_settings

CASE = {
    "id": "refund",
    "customer_query": "How long does a refund take? Write to ana@example.com.",
    "context": "Refunds take 5 days.",
    "history": [Turn(role="customer", text="Hello")],
}


class LengthJudge:
    name, model, version = "length", "characters", "1"

    def assess(self, brief: Brief, rubric):
        if "fail" in brief.reply:
            raise JudgeError("no idea", "This judge cannot tell.")
        claim = Claim(quote="5 days", status="supported", source_quote="Refunds take 5 days.")
        return Verdict(
            scores={name: CriterionScore(score=len(name) % 10, feedback=brief.question) for name in rubric.criteria},
            evidence=Evidence(claims=[claim]),
            holding="soon" in brief.reply,
            facts_checked=True,
            usage=Usage(prompt_tokens=3),
        )


def refusal(call, kind):
    try:
        call()
    except kind as error:
        return type(error).__name__


judge = LengthJudge()
tone = Criterion(weight=1, description="Is it kind?", low="Rude", middle="Flat", high="Warm")
settings = Settings(openai_base_url=bot.load_settings().openai_base_url, model="mine", judge="llm")
draft = bot.draft_reply(CASE, settings=settings, temperature=0.2, max_tokens=100)
grades = {
    "llm": bot.grade_reply(CASE, draft, settings=settings, rubric=bot.load_rubric("support")),
    "own judge": bot.grade_reply(bot.Case(**CASE, reply="In 5 days."), judge=judge, rubric="support"),
    "own rubric": bot.grade_reply(CASE, "Yes.", judge=judge, rubric=bot.Rubric(name="kind", criteria={"tone": tone})),
    "holding": bot.grade_reply(CASE, "More soon.", judge=judge),
    "failed": bot.grade_reply(CASE, "Please fail.", judge=judge),
}
results = {
    "draft": draft,
    # The bundled rubric's wording, and so its version, may improve.
    "grades": {name: grade.model_dump(exclude={"rubric_version"}) for name, grade in grades.items()},
    "protocols": [isinstance(judge, Judge), isinstance(judge, BatchJudge)],
    "weights": {name: criterion.weight for name, criterion in bot.load_rubric("support").criteria.items()},
    "refusals": [
        refusal(lambda: parse_case({"reply": "No question."}), InputError),
        refusal(lambda: bot.load_rubric("no such rubric"), bot.GraderError),
        refusal(lambda: parse_settings({"GRADER_PORT": "high"}), bot.GraderError),
    ],
}
print(json.dumps(results, indent=1))  # noqa: T201
