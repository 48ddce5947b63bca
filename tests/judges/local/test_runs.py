"""The local judge behind the terminal and Slack: a reply that it cannot judge, and a row that it cannot read."""

import pytest

from bot.judges.encoders.pretrained import DEBERTA, EMBEDDER, MULTILINGUAL_DEBERTA, RERANKER, locate
from bot.judges.local import judge as local_judge
from tests.fakes.block_kit import shown

pytestmark = pytest.mark.models

ENGLISH = {"customer_query": "Do you ship to Norway?", "reply": "Yes, in 5 days.", "context": "Norway: 5 days."}
CHINESE = {"customer_query": "可以开发票吗？", "reply": "可以，请在订单页申请。", "context": "发票可在订单页申请。"}
UNCLEAR = {
    "customer_query": "Since the upgrade my exports stall at the last step.",
    "reply": "Try it without the filter.",
}


def folder_of(path, *models):
    path.mkdir()
    for model in models:
        (path / model.name).symlink_to(locate(model, None))
    return {"GRADER_MODELS_DIR": str(path)}


def test_a_reply_that_cannot_be_judged_says_what_would_help_and_counts_in_no_mean(grader):
    result = grader("grade", "-", "--json", cases=[UNCLEAR, ENGLISH])
    unscored, scored = result.lines
    assert (unscored["status"], unscored["overall_score"], unscored["critical"]) == ("skipped", None, [])
    assert [criterion["score"] for criterion in unscored["detailed_scores"].values()] == [None] * 4
    assert all(remedy in unscored["reason"] for remedy in ("help-centre article", "API key"))
    assert f"1 graded, mean {scored['overall_score']:.1f} · 1 skipped" in result.stderr
    assert result.exit_code == 0


def test_its_card_neither_praises_nor_warns_and_the_digest_has_no_mean(idle_office, slack, grader):
    office = idle_office.start(GRADER_JUDGE="local")
    office.grade(office.thread(UNCLEAR["customer_query"], UNCLEAR["reply"])[1])
    card = shown(slack.posts()[0])
    assert all(words in card for words in ("Not scored", "cannot tell", "API key"))
    assert not any(words in card for words in ("Critical", "No fault", "▰"))
    assert office.sql("SELECT overall, critical, not_graded FROM replies") == [
        {"overall": None, "critical": 0, "not_graded": "nothing could be assessed"}
    ]


def test_a_row_that_breaks_the_judge_fails_alone(grader, monkeypatch):
    lay_out = local_judge.lay_out
    monkeypatch.setattr(local_judge, "lay_out", lambda brief, *rest: lay_out(brief.reply != "Odd." and brief, *rest))
    result = grader("grade", "-", "--json", cases=[ENGLISH, ENGLISH | {"reply": "Odd."}, {"reply": "?"}, CHINESE])
    assert [grade["status"] for grade in result.lines] == ["graded", "failed", "failed", "graded"]
    assert "could not read this reply" in result.lines[1]["reason"]
    assert result.exit_code == 1


def test_without_the_chinese_model_only_chinese_rows_fail(grader, tmp_path):
    variables = folder_of(tmp_path / "models", DEBERTA, EMBEDDER, RERANKER)
    result = grader("grade", "-", "--json", cases=[CHINESE, ENGLISH], env=variables)
    assert [grade["status"] for grade in result.lines] == ["failed", "graded"]
    assert MULTILINGUAL_DEBERTA.repository in result.lines[0]["reason"]


def test_without_the_english_model_the_run_stops_and_names_it(grader, tmp_path):
    result = grader("grade", "-", "--json", cases=[ENGLISH] * 2, env=folder_of(tmp_path / "models", EMBEDDER, RERANKER))
    assert (result.exit_code, result.stdout) == (2, "")
    assert DEBERTA.repository in result.stderr
