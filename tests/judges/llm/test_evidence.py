"""Scores are held to the evidence that could be verified."""

import pytest

import bot
from tests.fakes.model import SCORES, verdict

CASE = {
    "customer_query": "How long is a refund for order 77?",
    "context": "Refunds take 15 days.",
    "reply": "It takes 5 days for order 78.",
}


def said(accuracy, *claims, **extra):
    listed = [{"quote": quote, "source_quote": source, "status": status} for quote, source, status in claims]
    return verdict(SCORES | {"accuracy": accuracy}, claims=listed, **extra)


REAL = ("takes 5 days", "take 15 days", "contradicted")
INVENTED = ("takes 5 days", "Refunds take 30 days", "contradicted")


def grade(model, *answers, case=CASE):
    model.script.extend(answers)
    return bot.grade_reply(case)


@pytest.mark.parametrize(
    "answer",
    [
        said(10, REAL),
        said(8, REAL),
        said(9, INVENTED, ("It takes", "Refunds take", "supported")),
        said(10, REAL, kind="holding"),
        said(None, REAL, kind="holding"),
        said(0, INVENTED),
        said(0, ("takes 5 days", "Refunds take 1.", "contradicted")),
        said(3, ("never written", "take 15 days", "contradicted")),
        said(0, ("takes 5 days", "", "contradicted")),
        said(0, ("takes 5 days", "Refunds take 30 days", "unverifiable")),
        said(0, INVENTED, ("order 78", "Refunds take", "supported")),
    ],
)
def test_a_score_that_its_evidence_does_not_bear_gets_one_repair_and_then_no_grade(model, answer):
    assert (grade(model, answer, said(2, REAL)).critical, len(model.requests)) == (["accuracy"], 2)
    assert (grade(model, answer, answer).status, len(model.requests)) == ("failed", 4)


@pytest.mark.parametrize(
    "answer",
    [
        said(7, REAL),
        said(0, REAL, INVENTED),
        said(1, ("It takes 5 days.", "...take 15 days…", "contradicted")),
        said(6, INVENTED),
        said(1, ("order 78", "order 77", "contradicted")),
        said(2),
    ],
)
def test_a_score_that_it_bears_takes_one_call(model, answer):
    assert (grade(model, answer).scores["accuracy"], len(model.requests)) == (
        answer["criteria"]["accuracy"]["score"],
        1,
    )


def test_dropping_the_invented_quotation_does_not_save_the_critical_score(model):
    assert "word for word" in grade(model, said(0, INVENTED), said(0)).reason


@pytest.mark.parametrize("kind", ["holding", "handover", "logistics", "courtesy"])
def test_a_reply_with_a_contradiction_is_never_skipped(model, kind):
    assert grade(model, said(1, REAL, kind=kind)).critical == ["accuracy"]
    assert grade(model, said(1, INVENTED, kind=kind)).status == "skipped"


def test_without_a_source_accuracy_always_counts(model):
    graded = grade(model, said(None), said(8), case=CASE | {"context": ""})
    criteria = model.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["criteria"]
    assert (graded.scores["accuracy"], graded.facts_checked) == (8, False)
    assert "null" not in str(criteria["anyOf"][0]["properties"])


SUPPORTED = ("It takes", "Refunds take", "supported")
UNCHECKED = {
    "unverifiable": ("takes 5 days", "", "unverifiable"),
    "true by general knowledge": ("takes 5 days", "", "known true"),
    "paraphrased": ("refunds need five days", "Refunds take", "supported"),
    "its source misquoted": ("takes 5 days", "Refunds take 5 days", "supported"),
}


@pytest.mark.parametrize("claims", [[], *([claim] for claim in UNCHECKED.values())], ids=["no claims", *UNCHECKED])
def test_facts_count_as_checked_only_with_a_quotation_from_a_source(model, claims):
    assert not grade(model, said(9, *claims)).facts_checked
    assert grade(model, said(9, *claims, SUPPORTED)).facts_checked


@pytest.mark.parametrize("claim", UNCHECKED.values(), ids=UNCHECKED)
@pytest.mark.parametrize(("others", "accuracy"), [(10, 7), (7, 7), (5, 5), (2, None)])
def test_unchecked_facts_never_raise_a_grade_nor_make_it_critical(model, claim, others, accuracy):
    answer = said(10, claim)
    for name in ("relevance", "completeness", "coherence"):
        answer["criteria"][name]["score"] = others
    graded = grade(model, answer)
    assert (graded.scores["accuracy"], graded.critical) == (accuracy, [])
    assert graded.overall_score <= others
    assert "cannot raise a grade" in graded.notes[0]


@pytest.mark.parametrize("status", ["unsupported", "known false"])
def test_a_faulted_claim_needs_no_source_but_cannot_leave_accuracy_good(model, status):
    claim = ("takes 5 days", "", status)
    graded = grade(model, said(9, claim, SUPPORTED), said(2, claim))
    assert (graded.critical, graded.evidence.claims[0].status, len(model.requests)) == (["accuracy"], status, 2)


def test_a_holding_reply_with_a_contradiction_is_asked_for_its_scores(model):
    graded = grade(model, said(1, REAL, kind="holding", criteria=None), said(1, REAL))
    assert graded.critical == ["accuracy"]
    assert "is an answer" in model.prompt
