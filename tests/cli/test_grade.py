import json
from pathlib import Path

import pytest

from tests.fakes import model as answers

CASE = {"customer_query": "Do you ship to Norway?", "reply": "Yes, in 5 days.", "context": "Norway: 5 days."}


def test_json_output_follows_the_contract(grader, model):
    model.decide = lambda request: "One moment" in answers.prompt_of(request) and answers.verdict(kind="holding")
    result = grader("grade", "-", "--json", cases=[CASE, CASE | {"id": "b", "reply": "One moment please."}])
    graded, held = result.lines
    assert result.exit_code == 0
    assert (graded["id"], graded["status"], graded["overall_score"]) == ("1", "graded", 7.6)
    assert graded["detailed_scores"]["completeness"] == {"score": 5, "feedback": "Notes on completeness."}
    assert (graded["judge"], graded["model"], graded["rubric"]) == ("llm", "gpt-6-luna", "support")
    assert (held["id"], held["status"], held["overall_score"]) == ("b", "skipped", None)
    assert "holding" in held["reason"]


@pytest.mark.parametrize("text", [json.dumps(CASE, indent=2), json.dumps([CASE], indent=2), json.dumps(CASE) + "\n\n"])
def test_one_object_a_list_and_lines_read_alike(grader, model, text):
    Path("cases.json").write_text(text)
    assert [grade["overall_score"] for grade in grader("grade", "cases.json", "--json").lines] == [7.6]


def test_a_bad_row_fails_alone(grader, model):
    lines = [json.dumps(CASE), "{broken", json.dumps({"customer_query": "Hello?"}), json.dumps(CASE)]
    result = grader("grade", "-", "--json", input="\n".join(lines))
    assert result.exit_code == 1
    assert [grade["status"] for grade in result.lines] == ["graded", "failed", "failed", "graded"]
    assert "Row 3" in result.lines[2]["reason"]
    assert "reply" in result.lines[2]["reason"]


def test_labels_and_ratings_never_reach_the_judge(grader, model):
    labels = {"id": "ID-MARK", "agent": "AGENT-MARK", "group": "GROUP-MARK", "human": {"accuracy": [7.125]}}
    seen = {"history": [{"role": "agent", "text": "Earlier words"}], "expected_answers": "Expected words"}
    grader("grade", "-", cases=[CASE | labels | seen])
    assert "MARK" not in model.prompt
    assert "7.125" not in model.prompt
    assert all(text in model.prompt for text in [*CASE.values(), "Earlier words", "Expected words"])


def test_an_unchanged_case_costs_no_call_and_any_change_does(grader, model):
    grader("grade", "-", cases=[CASE])
    assert grader("grade", "-", "--json", cases=[CASE]).lines[0]["reused"]
    assert len(model.requests) == len(grader("export").lines) == 1
    grader("grade", "-", cases=[CASE | {"context": "Norway: 9 days."}])
    grader("grade", "-", cases=[CASE], env={"GRADER_MODEL": "another"})
    assert len(model.requests) == 3


def test_no_log_leaves_no_file(grader, model, tmp_path):
    assert grader("grade", "-", "--no-log", cases=[CASE]).exit_code == 0
    assert list(tmp_path.iterdir()) == []


def test_the_table_shows_users_text_as_text(grader, model):
    output = grader("grade", "-", cases=[CASE | {"reply": "Use [bold]x[/red] \x1b[2J now."}]).stdout
    assert "7.6 out of 10" in output
    assert "Notes on accuracy." in output
    assert "[bold]x[/red]" in output
    assert "\x1b" not in output


def test_draft_writes_then_grades_without_seeing_the_expected_answer(grader, model):
    case = {"customer_query": "怎么重置密码？", "expected_answers": ["EXPECTED"]}
    [grade] = grader("draft", "-", "--json", cases=[case]).lines
    drafting, grading = model.requests
    assert (grade["reply"], grade["overall_score"]) == (answers.DRAFT, 7.6)
    assert (drafting["temperature"], drafting["max_completion_tokens"]) == (0, 500)
    assert "EXPECTED" not in answers.prompt_of(drafting)
    assert "EXPECTED" in answers.prompt_of(grading)


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["draft", "-"], {}, "OPENAI_API_KEY"),
        (["grade", "-"], {"GRADER_JUDGE": "llm"}, "OPENAI_API_KEY"),
        (["grade", "-"], {"GRADER_JUDGE": "gpt"}, "GRADER_JUDGE should be 'auto', 'llm' or 'local'"),
        (["grade", "-"], {"GRADER_RUBRIC": "nope"}, "support"),
        (["grade", "missing.jsonl"], {}, "missing.jsonl"),
        (["serve"], {}, "SLACK_BOT_TOKEN"),
        (["serve"], {"SLACK_BOT_TOKEN": "xoxb-secret"}, "SLACK_APP_TOKEN"),
        (["serve"], {"SLACK_BOT_TOKEN": "xoxb-secret and more"}, "SLACK_BOT_TOKEN should have no spaces"),
        (["serve"], {"GRADER_PORT": "xoxb-secret"}, "GRADER_PORT should be a valid integer"),
    ],
)
def test_a_wrong_call_is_one_sentence_and_status_2(grader, arguments, env, cause):
    result = grader(*arguments, cases=[CASE], env=env)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "secret" not in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_reply_of_invisible_characters_is_empty(grader, model):
    [grade] = grader("grade", "-", "--json", cases=[CASE | {"reply": "\u200b \u2060"}]).lines
    assert (grade["status"], "reply is missing or empty" in grade["reason"]) == ("failed", True)


@pytest.mark.models
def test_the_demo_really_grades_the_examples(grader):
    result = grader("demo")
    good, wrong, half, chinese = result.stdout.split("╭")[1:]
    assert result.exit_code == 0
    assert "Critical" in wrong
    assert "Critical" not in good + half + chinese
    assert "Improve first: completeness" in half
    assert "To connect Slack" in chinese
