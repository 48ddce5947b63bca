"""The daily budget binds every call to the model, whoever makes it."""

import pytest

import bot
from bot.judges.selection import judge_for
from tests.fakes.block_kit import shown
from tests.fakes.model import completion, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import COLLEAGUE, LEAD
from tests.fakes.web import Raw, wait_for

CASE = {"customer_query": QUESTION, "reply": ANSWER}
# A call to the stand-in costs $0.90, so the third is the last.
THREE_CALLS = {"GRADER_DAILY_BUDGET": "2", "GRADER_INPUT_PRICE": "1000", "GRADER_OUTPUT_PRICE": "0"}


def cases(count, word="Reply"):
    return [CASE | {"reply": f"{word} {number}."} for number in range(count)]


@pytest.fixture
def three_calls(monkeypatch):
    for name, value in THREE_CALLS.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("command", ["grade -", "grade - --no-log", "draft -", "draft - --no-log"])
def test_many_threads_together_go_at_most_one_call_past_the_budget_and_a_restart_forgets_nothing(
    grader, model, three_calls, command
):
    model.latency = 0.05
    rows = [case | {"customer_query": case["reply"]} for case in cases(20)]
    graded = grader(*command.split(), "--json", "--concurrency", 16, cases=rows).lines
    # Any of the threads may be the ones that get the last of the budget.
    assert sum("budget for the model is spent" in (grade["reason"] or "") for grade in graded) >= 17
    judge_for.cache_clear()
    assert grader(*command.split(), cases=cases(2, "Later")).exit_code == 1
    assert len(model.requests) == 3


def test_the_python_functions_and_doctor_are_bound_too(grader, model, three_calls):
    assert [bot.grade_reply(case).status for case in cases(4)] == ["graded"] * 3 + ["failed"]
    with pytest.raises(bot.GraderError, match="budget"):
        bot.draft_reply(CASE)
    assert "budget for the model is spent" in grader("doctor").stdout
    assert len(model.requests) == 3


def test_a_stored_verdict_and_a_free_model_need_no_budget(grader, model, three_calls):
    grader("grade", "-", cases=cases(3))
    assert grader("grade", "-", cases=cases(3)).exit_code == 0
    assert grader("grade", "-", cases=cases(5, "Free"), env={"GRADER_INPUT_PRICE": "0"}).exit_code == 0


@pytest.mark.parametrize("answer", [None, -1, 2**64, "too slow"])
def test_a_call_whose_tokens_are_not_reported_is_estimated(grader, model, store, three_calls, answer):
    odd = completion(verdict())
    odd.body["usage"] = answer and {"prompt_tokens": 900, "completion_tokens": answer}
    model.decide = lambda _: Raw(200, " " * 5000, trickle=0.02) if answer == "too slow" else odd
    grader("grade", "-", cases=cases(5), env={"GRADER_TIMEOUT": "0.5" if answer == "too slow" else ""})
    assert store.value("SELECT total(cost) FROM judgements") >= 2
    assert len(model.requests) == 2


@pytest.mark.parametrize("name", ["gpt-6-luna", "gpt-6-sol", "gpt-6.2-sol", "gpt-6.3-astra", "gpt-5.4-mini"])
def test_openais_models_have_prices(model, name):
    assert bot.grade_reply(CASE, settings=bot.Settings(model=name)).usage.cost > 0


def test_with_no_known_price_a_budget_asks_for_it_and_spends_nothing(idle_office, grader, model, caplog):
    variables = {"GRADER_DAILY_BUDGET": "5", "GRADER_MODEL": "house-model"}
    assert "GRADER_INPUT_PRICE" in grader("grade", "-", "--json", cases=[CASE], env=variables).lines[0]["reason"]
    assert "GRADER_INPUT_PRICE" in grader("doctor", env=variables).stdout
    office = idle_office.start(**variables)
    assert "GRADER_INPUT_PRICE" in caplog.text
    office.grade(office.thread()[1])
    assert "price is unknown" in office.told(LEAD)
    assert not model.requests


def check(office, reply=ANSWER):
    return office.submit(COLLEAGUE, office.ask(COLLEAGUE, "check"), question=QUESTION, reply=reply)


def test_checks_spend_the_budget_across_restarts_until_midnight_and_a_refused_draft_comes_back(idle_office, model):
    office = idle_office
    for number in range(4):
        form = office.start(**THREE_CALLS).ask(COLLEAGUE, "check")
        answer = office.answer_to(lambda form=form: office.submit(COLLEAGUE, form, question=QUESTION, reply="Zebra."))
        assert ("budget for the model is spent" in shown(answer)) == (number == 3)
        assert "Zebra." in shown(answer)
    assert b"Zebra" not in office.stored_bytes()
    office.clock.advance(86_400)
    office.grade(office.thread()[1])
    assert len(model.requests) == 4


def test_checks_wait_their_turn_up_to_the_limit_and_leave_room_for_grades(idle_office, model, slack):
    office = idle_office.start(GRADER_WORKERS="4", GRADER_MAX_WAITING="5")
    model.gate.clear()
    refusals = [check(office, f"Draft {number}.").get("errors") for number in range(7)]
    assert [bool(refusal) for refusal in refusals] == [False] * 5 + [True] * 2
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: ANSWER in str(list(model.requests)))
    assert sum("Draft" in str(request) for request in list(model.requests)) <= 1
    model.gate.set()
    wait_for(lambda: office.told(COLLEAGUE).count("Your draft: ") == 5)
    assert "errors" not in check(office)
