import random
import re

import pytest
from scipy.stats import spearmanr

from tests.fakes.model import SCORES, prompt_of, verdict


def scores_from_the_reply(request):
    accuracy = re.search(r"#(\d+|none)", prompt_of(request))[1]
    return verdict(SCORES | {"accuracy": None if accuracy == "none" else int(accuracy)})


def test_figures_match_scipy(grader, model):
    model.decide = scores_from_the_reply
    draw = random.Random(3)
    judged = [draw.randint(0, 10) for _ in range(60)]
    rated = [[min(10, max(0, score + draw.randint(-4, 3))) for _ in range(2)] for score in judged]
    replies = [
        f"#{score} " + ("这是回答" if n < 20 else "An answer") * draw.randint(1, 9) for n, score in enumerate(judged)
    ]
    cases = [
        {"customer_query": "Why?", "reply": reply, "group": n // 2, "human": {"accuracy": ratings}}
        for n, (reply, ratings) in enumerate(zip(replies, rated, strict=True))
    ]
    means = [sum(ratings) / 2 for ratings in rated]
    errors = [score - mean for score, mean in zip(judged, means, strict=True)]

    [report] = grader("eval", "-", "--json", cases=cases).lines
    figures = report["criteria"]["accuracy"]
    expected = {
        "spearman": spearmanr(judged, means).statistic,
        "length_baseline": spearmanr(list(map(len, replies)), means).statistic,
        "one_rater": spearmanr([pair for ratings in rated for pair in (ratings, ratings[::-1])]).statistic,
        "mean_error": sum(map(abs, errors)) / 60,
        "bias": sum(errors) / 60,
        "within_one": sum(abs(error) <= 1 for error in errors) / 60,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert figures["interval"][0] < figures["spearman"] < figures["interval"][1]
    assert figures["languages"]["zh"]["spearman"] == pytest.approx(spearmanr(judged[:20], means[:20])[0], abs=1e-4)
    assert abs(report["worst"][0]["judge"] - report["worst"][0]["people"]) == max(map(abs, errors))
    assert "Worst disagreements" in grader("eval", "-", cases=cases).stdout
    assert grader("export").lines == []


def test_unscored_cases_are_counted_and_unrated_ones_not_paid_for(grader, model):
    model.decide = scores_from_the_reply
    table = "question;answer;Human Accuracy\nWhy?;#none;7,5\nWhy?;#4;5\nWhy?;#9;\n"
    figures = grader("eval", "-", "--json", input=table).lines[0]["criteria"]["accuracy"]
    assert (figures["count"], figures["unscored"], figures["spearman"], len(model.requests)) == (1, 1, None, 2)


def test_a_file_without_ratings_says_what_to_add(grader, model):
    result = grader("eval", "-", cases=[{"customer_query": "Why?", "reply": "Because."}])
    assert result.exit_code == 2 and "human_accuracy" in result.stderr


def test_a_judge_that_scores_everything_alike_fails_the_self_test(grader, model):
    [report] = grader("eval", "--self-test", "--json").lines
    held = {kind for kind, count in report["kinds"].items() if count["held"]}
    assert (held, report["total"], set(report["languages"])) == ({"good", "plea"}, 128, {"en", "zh"})
