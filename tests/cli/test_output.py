import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from tests.fakes.desks import zendesk
from tests.fakes.history import utc
from tests.fakes.model import SCORES, error, prompt_of, verdict
from tests.fakes.web import wait_for

TABLE = (
    "Ticket,Question,Answer,status\n7,怎么退款？,=1+1,open\n8,Why?,<script>alert(1)</script> Poor.,shut\n9,Why?,,open\n"
)


@pytest.fixture(autouse=True)
def cases(model):
    Path("in.csv").write_text(TABLE)
    model.decide = lambda request: "Poor." in prompt_of(request) and verdict(dict.fromkeys(SCORES, 2), "<b>Bad</b>")


def numbered(count):
    Path("many.jsonl").write_text(
        "".join(json.dumps({"customer_query": f"Q{n}?", "reply": f"R{n}."}) + "\n" for n in range(count))
    )
    return "many.jsonl"


def test_rows_come_back_with_scores_and_feedback(grader):
    assert grader("grade", "in.csv", "--output", "out.csv").exit_code == 1
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    shown = [(row["Ticket"], row["status"], row["grade_status"], row["overall_score"]) for row in rows]
    assert shown == [("7", "open", "graded", "7.6"), ("8", "shut", "graded", "2.0"), ("9", "open", "failed", "")]
    assert (rows[0]["Answer"], rows[0]["accuracy_feedback"]) == ("'=1+1", "Notes on accuracy.")
    grader("grade", "in.csv", "--output", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet["B2"].value, sheet["C2"].value, sheet["C2"].data_type, sheet["F2"].value) == (
        "怎么退款？",
        "=1+1",
        "s",
        7.6,
    )


def test_the_report_has_the_team_in_name_order_unless_it_is_team_only(grader, model):
    agents = ["<b>zed", *["Amy"] * 5]
    cases = [{"customer_query": f"Q{at}?", "reply": "Yes.", "agent": agent} for at, agent in enumerate(agents)]
    grader("grade", "-", "--output", "a.html", cases=cases)
    page = Path("a.html").read_text()
    assert (
        "<td>&lt;b&gt;zed<td>1<td>0<td>too few<td>0<td>–<td>0\n"
        "<tr><td>Amy<td>5<td>0<td>7.6 ±0.0<td>0<td>completeness 5.0"
    ) in page
    grader("grade", "-", "--output", "a.html", cases=cases, env={"GRADER_TEAM_ONLY": "true"})
    assert "The team" not in Path("a.html").read_text()


def test_the_report_is_one_inert_page_with_the_worst_first(grader):
    grader("grade", "in.csv", "--output", "out.html")
    page = Path("out.html").read_text()
    assert page.index("2.0 out of 10") < page.index("7.6 out of 10") < page.index("Row 3")
    assert "&lt;script&gt;" in page
    assert not any(live in page for live in ("<script", "<b>Bad", "src=", "href="))


@pytest.mark.parametrize("output", ["out.doc", "in.csv", "missing/out.csv"])
def test_a_wrong_output_is_refused_before_any_call(grader, model, output):
    assert grader("grade", "in.csv", "--output", output).exit_code == 2
    assert not model.requests
    assert Path("in.csv").read_text() == TABLE


@pytest.mark.parametrize(("least", "status"), [("7.6", 0), ("7.7", 1)])
def test_fail_under(grader, least, status):
    assert grader("grade", numbered(3), "--fail-under", least).exit_code == status


def test_calls_overlap_and_results_keep_their_order_through_429s(grader, model):
    def first_one_last(request):
        if "R0." in prompt_of(request):
            wait_for(lambda: len(model.requests) > 20)

    model.decide = first_one_last
    model.script.extend([error(429, headers={"retry-after-ms": 30})] * 3)
    grades = grader("grade", numbered(30), "--json", "--concurrency", 4).lines
    assert [(grade["id"], grade["status"]) for grade in grades] == [(str(n), "graded") for n in range(1, 31)]


def test_a_bad_key_is_not_tried_for_every_row(grader, model):
    model.decide = lambda _: error(401)
    assert {grade["status"] for grade in grader("grade", numbered(50), "--json", "--concurrency", 2).lines} == {
        "failed"
    }
    assert len(model.requests) <= 2


@pytest.mark.parametrize(
    ("command", "stop", "most_calls"), [("grade", signal.SIGKILL, 42), ("draft", signal.SIGINT, 80)]
)
def test_an_interrupted_run_goes_on_without_paying_twice(grader, model, command, stop, most_calls):
    model.latency = 0.03
    arguments = [command, numbered(40), "--json", "--concurrency", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "bot", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        wait_for(lambda: len(model.requests) >= 12)
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate()[1]
    assert len(grader(*arguments).lines) == len(grader("export").lines) == 40
    assert len(model.requests) <= most_calls


@pytest.mark.parametrize(
    ("command", "file", "step"),
    [
        ("grade", "rated.jsonl", "bot.grading.grader.Grader.record"),
        ("grade", "rated.jsonl", "bot.cli.shared.output.as_json"),
        ("eval", "rated.jsonl", "bot.cli.eval._compare_task"),
        ("import", "tickets.json", "bot.core.grade.Grade.model_dump_json"),
    ],
)
def test_ctrl_c_at_any_step_keeps_the_calls_in_flight(grader, model, monkeypatch, command, file, step):
    def press_ctrl_c(*arguments):
        wait_for(lambda: len(model.requests) >= 4)
        raise KeyboardInterrupt

    exchanges = [(f"Where is order {number}?", f"Order {number} left today.") for number in range(8)]
    rated = [{"question": question, "reply": reply, "human": {"accuracy": 5}} for question, reply in exchanges]
    Path("rated.jsonl").write_text("\n".join(map(json.dumps, rated)))
    asked, answered = utc(2026, 12, 14, 9), utc(2026, 12, 14, 10)
    tickets = [[(asked, "maria", question), (answered, "tom", reply)] for question, reply in exchanges]
    Path("tickets.json").write_text(json.dumps([zendesk(*ticket) for ticket in enumerate(tickets, 1)]))
    monkeypatch.setenv("GRADER_EMBEDDINGS", "false")
    model.latency = 0.1

    arguments = [command, file, "--json", "--concurrency", 2]
    with monkeypatch.context() as patch:
        patch.setattr(step, press_ctrl_c)
        assert "Aborted" in grader(*arguments).stderr
    assert grader(*arguments).exit_code == 0
    assert len(model.requests) == 8
