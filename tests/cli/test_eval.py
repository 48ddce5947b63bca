import random
import re

import pytest
from scipy.stats import spearmanr

from tests.fakes.model import SCORES, knows_the_pairs, prompt_of, verdict
from tests.fakes.slack import LEAD


def scores_from_the_reply(request):
    accuracy = re.search(r"#(\d+|none)", prompt_of(request))[1]
    return verdict(kind="holding") if accuracy == "none" else verdict(SCORES | {"accuracy": int(accuracy)})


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
    assert result.exit_code == 2
    assert "human_accuracy" in result.stderr


def test_a_judge_that_scores_everything_alike_fails_the_self_test(grader, model):
    [report] = grader("eval", "--self-test", "--json").lines
    held = {kind for kind, count in report["kinds"].items() if count["held"]}
    assert (held, report["total"], set(report["languages"])) == ({"good", "plea"}, 128, {"en", "zh"})
    assert (report["realistic"]["separation"], report["realistic"]["told_apart"]) == (0.5, 0)


def test_a_judge_that_knows_good_from_bad_passes_the_realistic_part_and_doctor(grader, model, idle_office):
    model.decide = knows_the_pairs
    assert "20 of 20 pairs told apart.\n  separation    1.00" in grader("eval", "--self-test").stdout
    assert "ok    Judge" in grader("doctor", env=idle_office.variables).stdout


@pytest.mark.parametrize("answer", [verdict(), "No JSON here."])
def test_doctor_warns_of_a_weak_model_and_does_not_fail(grader, model, idle_office, answer):
    model.decide = lambda _: answer
    result = grader("doctor", env=idle_office.variables)
    assert result.exit_code == 0
    assert re.search("warn  Judge.*too weak", result.stdout)


def test_blind_ratings_are_judged_again_for_another_server_or_version(office, grader, model):
    office.grade(office.thread()[1])
    office.submit(LEAD, office.blind_review(LEAD), accuracy=5)
    model.decide = lambda _: verdict(SCORES | {"accuracy": 5})

    def error():
        return grader("eval", "--json").lines[0]["criteria"]["accuracy"]["mean_error"]

    assert error() == 4
    office.sql("UPDATE setups SET judge_version = '1'")
    assert error() == 0
    assert len(office.sql("SELECT * FROM judgements")) == 2


def test_with_a_log_and_no_ratings_it_is_the_self_test(grader, model, store):
    result = grader("eval")
    assert "no ratings" in result.stderr
    assert "0 of 20 pairs" in result.stdout
    assert store.value("SELECT count(*) FROM judgements") == len(model.requests)
