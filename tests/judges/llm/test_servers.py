"""Each server as its documentation and bug reports describe it. None of these is the real one."""

import json
import subprocess
import sys

import pytest

import bot
from bot.judges.llm.servers import Dialect
from bot.judges.selection import judge_for
from tests.fakes.model import FakeModel, completion, error, prompt_of, verdict
from tests.fakes.web import Raw

CASE = {"customer_query": "How long is a refund?", "reply": "It takes 5 days."}
SOUND = json.dumps(verdict())


def cases(count):
    return [CASE | {"reply": f"It takes {days} days."} for days in range(count)]


def is_schema(request):
    return request.get("response_format", {}).get("type") == "json_schema"


def openai_without_effort_none(request):
    if "max_tokens" in request:
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", param="max_tokens")
    if request.get("reasoning_effort") == "none":
        return error(400, "Unsupported value: 'none'.", param="reasoning_effort", code="unsupported_value")
    if "temperature" in request:
        return error(400, "Only the default is supported.", param="temperature", code="unsupported_value")
    thinking = {"low": 2500}.get(request.get("reasoning_effort"), 12_000)
    return completion(SOUND) if request["max_completion_tokens"] > thinking + 500 else completion("", "length")


def azure(request):
    if "reasoning_effort" in request:
        return error(400, "Unrecognized request argument supplied: reasoning_effort")
    answer = completion(SOUND)
    answer.body |= {"prompt_filter_results": [{"content_filter_results": {"hate": {"filtered": False}}}]}
    return answer


def openrouter(request):
    if request.get("reasoning_effort") == "none":
        return error(400, "Reasoning is mandatory for this endpoint and cannot be disabled.", code=400)
    answer = completion(SOUND, reasoning="Let me see.")
    return Raw(200, "\n   \n" + json.dumps(answer.body), {"Content-Type": "application/json"})


def gemini(request):
    complaints = {
        'Invalid JSON payload received. Unknown name "store": Cannot find field.': "store" in request,
        "max_tokens and max_completion_tokens cannot both be set.": {"max_tokens", "max_completion_tokens"}
        < {*request},
        "Budget 0 is invalid. This model only works in thinking mode.": request.get("reasoning_effort") == "none",
    }
    message = next((message for message, applies in complaints.items() if applies), None)
    return Raw(400, [{"error": {"code": 400, "message": message}}]) if message else completion(SOUND)


def qwen(request):
    if request.get("enable_thinking") is not False:
        return error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    return error(400, "'response_format.type' must be json_object or text") if is_schema(request) else completion(SOUND)


def deepseek(request):
    if is_schema(request):
        return error(400, "This response_format type is unavailable now")
    return completion(SOUND, reasoning_content="Hm.") if request["max_tokens"] <= 8192 else error(400, "Bad max_tokens")


def mistral(request):
    if extra := [name for name in ("max_completion_tokens", "reasoning_effort", "store") if name in request]:
        detail = [{"type": "extra_forbidden", "loc": ["body", name], "input": request[name]} for name in extra]
        return Raw(422, {"object": "error", "message": {"detail": detail}})
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": '{"criteria": {}}'}]}
    return completion([thinking, {"type": "text", "text": SOUND}])


def ollama(request):
    return completion(SOUND) if "max_tokens" in request else completion("and so on " * 999, "length")


def vllm(request):
    if request.get("reasoning_effort") == "none":
        return error(
            400, "[{'loc': ('body', 'reasoning_effort'), 'msg': \"Input should be 'low', 'medium' or 'high'\"}]"
        )
    if request["max_tokens"] > 4096:
        return error(400, "'max_tokens' is too large. This model's maximum context length is 4096 tokens.")
    return completion(f"<think>Short.</think>{SOUND}")


def llama_cpp(request):
    return error(500, "JSON schema conversion failed") if "$ref" in json.dumps(request) else completion(SOUND)


@pytest.mark.parametrize(
    "server", [openai_without_effort_none, azure, openrouter, gemini, qwen, deepseek, mistral, ollama, vllm, llama_cpp]
)
def test_the_first_grade_works_is_paid_for_once_and_what_was_learned_lasts(grader, model, server):
    model.decide = server
    first = grader("grade", "-", "--json", cases=cases(8)).lines
    assert [(grade["overall_score"], grade["usage"]["prompt_tokens"]) for grade in first] == [(7.6, 900)] * 8
    model.requests.clear()
    judge_for.cache_clear()
    assert grader("grade", "-", "--json", cases=[CASE | {"reply": "Another."}]).lines[0]["overall_score"] == 7.6
    assert len(model.requests) == 1


def test_an_error_inside_a_200_is_taken_for_what_it_says(model):
    model.script.extend(Raw(200, {"error": {"code": code, "message": "Provider error"}}) for code in (502, 429))
    assert bot.grade_reply(CASE).status == "graded"
    model.script.append(Raw(200, {"error": {"code": 402, "message": "Add credits"}}))
    assert "quota" in bot.grade_reply(CASE).reason


@pytest.mark.parametrize(
    "refusal",
    [
        error(403, "Your input was flagged: this model requires moderation."),
        Raw(403, "<html>Request blocked</html>"),
        error(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
    ],
)
def test_one_rows_refusal_does_not_stop_a_run(grader, model, refusal):
    model.script.append(refusal)
    graded = grader("grade", "-", "--json", "--concurrency", 1, cases=cases(5)).lines
    assert [grade["status"] for grade in graded] == ["failed"] + ["graded"] * 4


def test_a_server_that_forbids_every_row_does(grader, model):
    model.decide = lambda _: error(403)
    graded = grader("grade", "-", "--json", "--concurrency", 1, cases=cases(60)).lines
    assert len(model.requests) < 30
    assert "OPENAI_API_KEY" in graded[-1]["reason"]


def test_qwens_rate_limit_is_not_taken_for_an_empty_account(model):
    model.script.append(error(429, "Allocated quota exceeded, please try later.", code="insufficient_quota"))
    assert bot.grade_reply(CASE).status == "graded"


def test_a_server_that_answers_one_at_a_time_grades_every_row(grader):
    with FakeModel(latency=0.5, slots=1) as server:
        variables = {"OPENAI_BASE_URL": server.base_url, "GRADER_TIMEOUT": "3"}
        graded = grader("grade", "-", "--json", cases=cases(10), env=variables).lines
    assert {grade["status"] for grade in graded} == {"graded"}
    assert len(server.requests) == 10


def test_effort_and_extra_fields_are_sent_as_set_and_their_refusal_names_the_setting(model):
    settings = bot.Settings(reasoning_effort="High", extra_body={"top_k": 20, "temperature": None})
    bot.grade_reply(CASE, settings=settings)
    [request] = model.requests
    assert (request["reasoning_effort"], request["top_k"], "temperature" in request) == ("high", 20, False)
    assert request["max_tokens"] > 6000
    model.decide = lambda request: "top_k" in request and error(400, "Unknown field top_k")
    assert "GRADER_EXTRA_BODY" in bot.grade_reply(CASE, settings=settings).reason


def test_openai_is_told_to_cache_the_rubric_and_not_the_case():
    messages = [{"role": "system", "content": "Rubric."}, {"role": "user", "content": "Case."}]
    request = Dialect(bot.Settings(openai_api_key="unused")).request(messages, 100, 0, None)
    assert request["prompt_cache_options"] == {"mode": "explicit"}
    assert "max_tokens" not in request
    assert ["prompt_cache_breakpoint" in str(message) for message in request["messages"]] == [True, False]


def test_cache_reads_and_writes_have_their_own_prices(model):
    answer = completion(SOUND, prompt_tokens=1000)
    answer.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 500, "cache_write_tokens": 400}
    model.script.append(answer)
    usage = bot.grade_reply(CASE, settings=bot.Settings(input_price=1, output_price=0)).usage
    assert usage.cost == pytest.approx((100 + 50 + 500) / 1e6)


def test_another_server_reuses_no_verdict_and_is_not_priced_or_named_as_openais(grader, model):
    def run(**variables):
        return grader("grade", "-", "--json", cases=[CASE], env=variables).lines[0]

    with FakeModel() as other:
        other.decide = lambda _: verdict(dict.fromkeys(verdict()["criteria"], 5))
        grades = [run(), run(), run(OPENAI_BASE_URL=other.base_url), run(GRADER_REASONING_EFFORT="low")]
    assert [grade["reused"] for grade in grades] == [False, True, False, False]
    assert (grades[2]["server"], grades[2]["usage"]["cost"]) == (other.url.removeprefix("http://"), None)
    logged = [(row["server"], row["overall_score"]) for row in grader("export").lines]
    assert logged[:2] == [(grades[0]["server"], 7.6), (grades[2]["server"], 5)]


@pytest.mark.parametrize("answer", ["No JSON.", completion(None, refusal="No."), completion("", "length")])
def test_a_call_that_gives_no_grade_still_counts_as_spent(grader, model, store, answer):
    model.decide = lambda _: answer
    [failed] = grader("grade", "-", "--json", cases=[CASE], env={"GRADER_MODEL": "gpt-6-luna"}).lines
    each = (900 * 0.1 + 200 * 0.5) / 1e6
    assert failed["usage"]["cost"] == store.value("SELECT total(cost) FROM judgements")
    assert failed["usage"]["cost"] == pytest.approx(each * len(model.requests))


@pytest.mark.parametrize("proxy", ["http", "socks5", "socks4"])
def test_a_server_on_this_machine_is_called_without_the_proxy(model, monkeypatch, proxy):
    with FakeModel() as other:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url.replace("http", proxy))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert bot.grade_reply(CASE).status == "graded"
        assert not other.requests


def test_a_socks_proxy_is_understood_and_an_unknown_kind_is_named(model, monkeypatch):
    """Only the judge is made; nothing is sent."""
    monkeypatch.setenv("all_proxy", model.url.replace("http", "socks5"))
    assert judge_for(bot.Settings(openai_base_url="https://model.invalid/v1")).server == "model.invalid"
    monkeypatch.setenv("all_proxy", model.url.replace("http", "socks4"))
    with pytest.raises(bot.GraderError, match="ALL_PROXY"):
        judge_for(bot.Settings(openai_base_url="https://model.invalid/v2"))


@pytest.mark.parametrize(
    ("url", "server"),
    [
        ("https://example.openai.azure.com/openai/v1", lambda request: "max_tokens" in request and error(400)),
        ("https://generativelanguage.googleapis.com/v1beta/openai", gemini),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", qwen),
        ("https://api.deepseek.com/v1", deepseek),
        ("https://api.mistral.ai/v1", mistral),
    ],
)
def test_a_known_server_is_sent_what_it_accepts_at_once(url, server):
    """Only the request is built; nothing is sent."""
    settings = bot.Settings(openai_base_url=url, reasoning_effort="low" if server is gemini else None)
    answer = server(Dialect(settings).request([{"role": "user", "content": "Case."}], 100, 0, {"type": "object"}))
    assert not answer or answer.status == 200


def without_messages(request):
    return {name: value for name, value in request.items() if name != "messages"}


@pytest.mark.parametrize(
    ("refusal", "status"),
    [
        (lambda request: "response_format" in request and error(400, "Invalid schema for response_format"), "graded"),
        (lambda request: error(422, f"Bad input: {json.dumps(without_messages(request))}"), "failed"),
        (lambda request: error(400, "Cannot read: store temperature max_tokens enable_thinking top_k"), "failed"),
        (lambda request: error(400, "Unsupported.", param="store"), "failed"),
    ],
)
def test_a_refusal_that_one_case_causes_weakens_no_later_request(grader, model, refusal, status):
    def run(*replies):
        judge_for.cache_clear()
        rows = [CASE | {"reply": reply} for reply in replies]
        variables = {"GRADER_EXTRA_BODY": '{"top_k": 20}'}
        return grader("grade", "-", "--json", "--concurrency", 1, cases=rows, env=variables).lines

    model.decide = lambda request: "Odd" in prompt_of(request) and refusal(request)
    run("Before.")
    assert [grade["status"] for grade in run("Odd.", "After.")] == [status, "graded"]
    run("After a restart.")
    plain = [without_messages(request) for request in model.requests if "After" in prompt_of(request)]
    assert plain == [without_messages(model.requests[0])] * 2
    assert all(request["store"] is False for request in model.requests if "Odd" in prompt_of(request))


def test_a_probe_holds_nothing_of_the_case_or_rubric_and_an_answered_one_is_not_repeated(grader, model):
    model.decide = lambda request: is_schema(request) and "days" in prompt_of(request) and error(400, "Bad json_schema")
    graded = grader("grade", "-", "--json", "--concurrency", 1, cases=cases(3)).lines
    [probe] = [request for request in model.requests if "days" not in prompt_of(request)]
    assert [word for word in ("refund", "accuracy") if word in json.dumps(probe)] == []
    assert sorted(grade["usage"]["prompt_tokens"] for grade in graded) == [900, 900, 1800]


def test_what_the_environment_holds_for_openai_goes_to_no_other_server(model, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "zebra")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: zebra\nauthorization: Bearer zebra")
    heard, answer = [], model.answer
    model.answer = lambda path, headers, body: heard.append(str(headers)) or answer(path, headers, body)
    assert bot.grade_reply(CASE).status == "graded"
    assert "OpenAI/Python" in heard[0]
    assert "zebra" not in heard[0]


def test_the_openai_package_is_imported_only_when_a_call_is_made(model):
    program = (
        "import sys; from bot.cli.main import main\ntry: main(['grade', '-'])\nfinally: print('openai' in sys.modules)"
    )

    def imports_it():
        command = [sys.executable, "-c", program]
        return subprocess.run(command, input=json.dumps(CASE), capture_output=True, text=True).stdout.split()[-1]

    assert [imports_it(), imports_it()] == ["True", "False"]
