"""One eval library on a file of cases, 32 calls in flight. Run by benchmarks.bulk with the peers' own Python."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

URL, MODEL, IN_FLIGHT = os.environ["OPENAI_BASE_URL"], "gpt-6-luna", 32
TEMPLATE = "Score this support reply from 0 to 10 on: {}\nPolicy: {}\nQuestion: {}\nReply: {}"

Scorer = Callable[[dict[str, str]], Awaitable[object]]


def deepeval(name: str, rule: str) -> Scorer:
    from deepeval.metrics import GEval
    from deepeval.models import OpenAIModel
    from deepeval.test_case import LLMTestCase, SingleTurnParams

    shown = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT, SingleTurnParams.CONTEXT]
    model = OpenAIModel(model=MODEL, api_key="none", base_url=URL)

    def score(case: dict[str, str]) -> Awaitable[object]:
        # With its steps supplied, which saves it the calls that would write them.
        metric = GEval(name=name, evaluation_steps=[rule], evaluation_params=shown, model=model)
        test = LLMTestCase(input=case["customer_query"], actual_output=case["reply"], context=[case["context"]])
        return metric.a_measure(test, _show_indicator=False)

    return score


def autoevals(name: str, rule: str) -> Scorer:
    from autoevals import LLMClassifier
    from openai import AsyncOpenAI

    classifier = LLMClassifier(
        name=name,
        prompt_template=TEMPLATE.format(rule, "{{context}}", "{{input}}", "{{output}}"),
        choice_scores={str(points): points / 10 for points in range(11)},
        model=MODEL,
        client=AsyncOpenAI(api_key="none", base_url=URL),
    )
    return lambda case: classifier.eval_async(
        input=case["customer_query"], output=case["reply"], context=case["context"]
    )


def openevals(name: str, rule: str) -> Scorer:
    from openai import AsyncOpenAI
    from openevals.llm import create_async_llm_as_judge

    judge = create_async_llm_as_judge(
        prompt=TEMPLATE.format(rule, "{context}", "{inputs}", "{outputs}"),
        feedback_key=name,
        choices=list(range(11)),
        model=MODEL,
        judge=AsyncOpenAI(api_key="none", base_url=URL),
    )
    return lambda case: judge(inputs=case["customer_query"], outputs=case["reply"], context=case["context"])


async def main(peer: str, file: str, criteria: str) -> None:
    make = {"deepeval": deepeval, "autoevals": autoevals, "openevals": openevals}[peer]
    scorers = [make(name, rule) for name, rule in json.loads(criteria).items()]
    cases = map(json.loads, Path(file).read_text().splitlines())
    calls = ((scorer, case) for case in cases for scorer in scorers)

    async def lane() -> None:
        for scorer, case in calls:
            await scorer(case)

    await asyncio.gather(*(lane() for _ in range(IN_FLIGHT)))


asyncio.run(main(*sys.argv[1:]))
