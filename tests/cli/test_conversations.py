import json
from pathlib import Path

import pytest

from bot.store import channels
from tests.cli.test_import import message, write_export
from tests.fakes import model as answers
from tests.fakes.reader import LEAVING, Meaning, Reader, lines_of

MEANINGS = {
    "How long is a refund?": Meaning("ask", "refund"),
    "Five days.": Meaning("answer", "refund"),
    "Thanks!": Meaning("thanks", "refund"),
    "Now we are leaving.": Meaning("ask", "leaving", LEAVING),
    "I will call you.": Meaning("promise", "leaving", due="2026-10-09T17:00"),
}
REFUND, ANSWER, THANKS, THREAT, PROMISE = MEANINGS


def export_of(*messages, other=()):
    files = {
        "channels.json": [{"id": "C1", "name": "acme"}, {"id": "C2", "name": "globex"}],
        "users.json": [{"id": "UA"}, {"id": "UG", "is_restricted": True}],
        "acme/2026-10-05.json": list(messages),
        "globex/2026-10-05.json": list(other),
    }
    write_export(files)
    return "export"


def thread(*texts):
    root = message(0, "UG", "")["ts"]
    return [message(0, "UA" if text in (ANSWER, PROMISE) else "UG", text, root, n) for n, text in enumerate(texts)]


def tickets(*rows):
    lines = ["ticket_id,created_at,author,role,public,body"]
    lines += [
        f"{id_},2026-10-05T10:{n:02}:00Z,{role[0]}{id_},{role},true,{text}" for n, (id_, role, text) in enumerate(rows)
    ]
    Path("tickets.csv").write_text("\n".join(lines))
    return "tickets.csv"


@pytest.fixture(autouse=True)
def reader(model):
    model.read = Reader(MEANINGS)


def test_issues_are_listed_by_state_account_and_risk(grader, model):
    result = grader("import", export_of(*thread(*MEANINGS), other=thread(REFUND, ANSWER)))
    assert (result.exit_code, "2 readings" in result.stderr) == (0, True)

    def listed(*options):
        return sorted((row["account"], row["state"]) for row in grader("conversations", "--json", *options).lines)

    assert listed() == [("acme", "solved"), ("acme", "waiting on us"), ("globex", "assumed solved")]
    assert listed("--account", "#Globex") == listed("--account", "C2") == [("globex", "assumed solved")]
    assert listed("--state", "Solved", "--state", "waiting-on-us") == listed("--account", "acme")
    assert listed("--since", "2026-10-06") == []
    [issue] = grader("conversations", "--json", "--risk").lines
    [owed], [risk], [ask, reply] = issue["owed"], issue["risks"], issue["messages"]
    assert (owed["kind"], owed["by"], owed["due"]) == ("promise", "UA", "2026-10-09T17:00:00+00:00")
    assert (risk["quote"], ask["author"], reply["answers"]) == (THREAT, "UG", ask["id"])
    assert "3 issues: 1 solved, 1 assumed solved, 1 waiting on us." in grader("conversations").stdout
    assert "acme, globex" in grader("conversations", "--account", "initech").stderr
    assert "not solved" in grader("conversations", "--state", "open").stderr


def test_the_reading_gives_each_reply_its_own_question_and_the_past_alerts_nobody(grader, store):
    grader("import", export_of(*thread(*MEANINGS)))
    pairs = [(row["customer_query"], row["reply"]) for row in grader("export", "--with-text").lines]
    assert pairs == [(REFUND, ANSWER), (THREAT, PROMISE)]
    assert not store.value("SELECT 1 FROM follow_ups UNION SELECT 1 FROM jobs")


def test_nothing_is_asked_twice_and_a_later_export_updates_the_issue(grader, model):
    early, late = [REFUND], [REFUND, ANSWER, THANKS]
    for texts, readings, state in [(early, 1, "waiting on us")] * 2 + [(late, 2, "solved"), (early, 2, "solved")]:
        grader("import", export_of(*thread(*texts)))
        [issue] = grader("conversations", "--json").lines
        assert (len(model.readings), issue["id"], issue["state"]) == (readings, 1, state)


def test_an_unusable_reading_is_asked_for_again_only_on_request(grader, model):
    reader, model.read = model.read, lambda _: "No."
    export = export_of(*thread(REFUND, ANSWER))
    result = grader("import", export)
    assert (result.exit_code, "1 reading failed" in result.stderr, len(grader("export").lines)) == (0, True, 1)
    model.read = reader
    for options, issues in [([], 0), (["--regrade"], 1)]:
        grader("import", export, *options)
        assert len(grader("conversations", "--json").lines) == issues


def test_an_outage_leaves_the_reading_to_the_next_import(grader, model):
    reader, model.read = model.read, lambda _: answers.error(503)
    export = export_of(*thread(REFUND, ANSWER))
    assert grader("import", export).exit_code == 1
    model.read = reader
    assert grader("import", export).exit_code == 0
    assert (len(grader("conversations", "--json").lines), len(model.requests)) == (1, 1)


def test_nothing_is_read_in_a_dry_run_with_no_read_or_where_reviewers_have_it_off(grader, model, store):
    export = export_of(*thread(REFUND, ANSWER))
    prices = {"GRADER_INPUT_PRICE": "1", "GRADER_OUTPUT_PRICE": "1"}
    [both], [grades] = (
        grader("import", export, "--dry-run", "--json", *o, env=prices).lines for o in ([], ["--no-read"])
    )
    assert (both["readings"], grades["readings"]) == (1, 0)
    assert both["estimated_cost"] > grades["estimated_cost"]
    grader("import", export, "--no-read")
    channels.save(store, "C1", 0, sample_percent=0, readings=False)
    assert "not read in acme" in grader("import", export).stderr
    assert not model.readings


def test_a_long_channel_is_read_in_windows_and_an_issue_runs_across_them(grader, model):
    model.read = Reader({"Chat": Meaning("chat", "chat")} | MEANINGS)
    chat = [message(0, "UG", f"Chat {number}", serial=number) for number in range(1, 300)]
    grader("import", export_of(message(0, "UG", REFUND), *chat, message(2, "UA", ANSWER)))
    assert max(len(lines_of(request)) for request in model.readings) <= 120
    issues = {issue["state"]: len(issue["messages"]) for issue in grader("conversations", "--json").lines}
    assert issues["assumed solved"] == 2
    assert "waiting on us" not in issues


def test_a_thread_too_long_for_one_call_stays_one_issue(grader, model):
    grader("import", export_of(*thread(REFUND, *[ANSWER, REFUND] * 150, ANSWER, THANKS)), "--agent", "UNOBODY")
    assert max(len(lines_of(request)) for request in model.readings) <= 120
    [issue] = grader("conversations", "--json").lines
    assert (issue["state"], len(issue["messages"]), issue["request"]) == ("solved", 303, REFUND)


def test_each_ticket_is_read_by_itself_once(grader, model):
    rows = [(1, "customer", REFUND), (1, "agent", ANSWER), (2, "customer", THREAT), (2, "agent", PROMISE)]
    for _ in range(2):
        assert grader("import", tickets(*rows)).exit_code == 0
    assert [len(lines_of(request)) for request in model.readings] == [2, 2]
    assert "ticket 2" in grader("conversations", "--risk").stdout
    assert THREAT not in json.dumps(grader("digest", "--week", "2026-W41", "--json").lines)


def test_a_private_channel_is_read_only_if_it_is_named(grader, model):
    export = export_of(*thread(REFUND, ANSWER))
    write_export({"channels.json": [], "groups.json": [{"id": "C1", "name": "acme"}]})
    assert "private channels acme" in grader("import", export).stderr
    assert not model.readings
    grader("import", export, "--channel", "acme")
    assert len(model.readings) == 1


def test_a_reply_that_was_graded_as_one_is_regraded_as_one(grader, model):
    export = export_of(*thread(REFUND, THREAT, ANSWER, PROMISE))
    grader("import", export, "--no-read")
    grader("import", export, "--regrade", "--rubric", "empathy")
    assert [(row["rubric"], row["current"]) for row in grader("export").lines] == [
        ("support", False),
        ("empathy", True),
    ]


def test_words_that_leave_a_tickets_subject_leave_its_issue(grader, model):
    for subject, request in [("KOALA Smith", f"KOALA Smith\n{REFUND}"), ("Redacted", None)]:
        rows = [f"1,{subject},c,customer,true,{REFUND}", f"1,{subject},a,agent,true,{ANSWER}"]
        Path("tickets.csv").write_text("\n".join(["ticket_id,subject,author,role,public,body", *rows]))
        grader("import", "tickets.csv")
        assert [issue["request"] for issue in grader("conversations", "--json").lines] == [request]


def test_voting_in_an_admins_polls_makes_nobody_staff_and_a_same_here_is_no_reply(grader, model):
    model.read = Reader({"Same here": Meaning("ask", "refund", LEAVING)} | MEANINGS)
    messages = []
    for day, (starter, text, writer, reply) in enumerate(
        [
            *[("UADMIN", "Which do you want?", "UVOTER", "B")] * 5,
            *((f"UC{n}", REFUND, "UME", "Same here") for n in range(2)),
        ]
    ):
        root = message(day, starter, text)
        messages += [root, message(day, writer, reply, root["ts"], 1)]
    export = export_of(*messages)
    write_export({"users.json": [{"id": m["user"], "is_admin": m["user"] == "UADMIN"} for m in messages]})
    grader("import", export)
    assert grader("export").lines == []
    assert {risk["quote"] for row in grader("conversations", "--json").lines for risk in row["risks"]} == {"Same here"}


def test_a_question_in_the_channel_is_paired_with_its_answer_in_an_older_thread(grader):
    old = thread(REFUND, ANSWER)
    grader("import", export_of(*old, message(1, "UG", THREAT), message(1, "UA", PROMISE, old[0]["ts"], 1)))
    pairs = [(row["customer_query"], row["reply"]) for row in grader("export", "--with-text").lines]
    assert pairs == [(REFUND, ANSWER), (THREAT, PROMISE)]


def test_readings_leave_some_of_a_small_budget_for_grades(grader):
    rows = [(n, role, f"{text} {n}") for n in range(20) for role, text in (("customer", REFUND), ("agent", ANSWER))]
    prices = {"GRADER_DAILY_BUDGET": "0.15", "GRADER_INPUT_PRICE": "10", "GRADER_OUTPUT_PRICE": "30"}
    assert grader("import", tickets(*rows), env=prices).exit_code == 1
    assert [row for row in grader("export").lines if row["overall_score"]]
