import json
import shutil
from pathlib import Path

import pytest

from tests.fakes.history import utc
from tests.fakes.office import ANSWER
from tests.fakes.slack import AGENT, CUSTOMER

MONDAY = int(utc(2026, 10, 5, 12).timestamp())


def message(day, user, text, root=None, serial=0, **fields):
    return {"ts": f"{MONDAY + day * 86_400}.{serial:06}", "user": user, "text": text, "thread_ts": root} | fields


def write_export(files):
    for name, content in files.items():
        Path("export", name).parent.mkdir(parents=True, exist_ok=True)
        Path("export", name).write_text(json.dumps(content))


@pytest.fixture
def export():
    root = message(0, "UC", "How long is a refund?")
    ts = root["ts"]
    card = message(8, "UX", "7.6", ts, 1, bot_id="B1", blocks=[{"type": "divider", "block_id": "reply-grader-1"}])
    files = {
        "channels.json": [{"id": "C1", "name": "客服"}, {"id": "C2", "name": "quiet"}],
        "users.json": [{"id": "UG", "is_restricted": True}, {"id": "UA", "is_admin": True}, {"id": "UC"}],
        "客服/2026-10-05.json": [root, {"ts": "yesterday"}, "text", message(0, "UA", 5, ts, 1)],
        "客服/2026-10-06.json": [message(1, "UA", "Five days.", ts), message(1, "UA", "An orphan.", "1.000000", 1)],
        "客服/2026-10-13.json": [message(8, "UA", "To your card.", ts), card, message(8, "UG", "Me too.", ts, 2)],
    }
    write_export(files)
    Path("export/客服/2026-10-14.json").write_text("[{")
    return "export"


@pytest.mark.parametrize("zipped", [False, True])
def test_a_thread_over_three_day_files_is_whole_and_dated_by_its_reply(grader, model, export, zipped):
    source = shutil.make_archive("packed", "zip", ".", export) if zipped else export
    result = grader("import", source)
    assert result.exit_code == 0
    assert all(count in result.stderr for count in ("malformed messages: 3", "day files: 1", "is missing: 1"))
    rows = grader("export", "--with-text").lines
    assert [(row["reply"], row["agent"], row["counted_at"]) for row in rows] == [
        ("Five days.", "UA", "2026-10-06T12:00:00Z"),
        ("To your card.", "UA", "2026-10-13T12:00:00Z"),
    ]
    assert grader("digest", "--week", "2026-W41", "--json").lines[0]["count"] == 1
    grader("import", source)
    assert len(model.requests) == len(grader("export").lines) == 2


def test_a_grid_export_with_answers_outside_threads_and_people_from_another_company(grader, model):
    files = {"org_users.json": [{"id": "UA", "team_id": "T1"}, {"id": "UB", "team_id": "T2"}]}
    for team, agent in (("east", "UA"), ("west", "UB")):
        files[f"teams/{team}/channels.json"] = [{"id": f"C{team.upper()}", "name": "help"}]
        files[f"teams/{team}/help/2026-10-05.json"] = [
            message(0, agent, "We have moved."),
            message(0, "UX", f"Where is {team}?", serial=1),
            message(0, "UX", "On a map, please.", serial=2),
            message(0, agent, "By the river.", serial=3),
        ]
    write_export(files)
    assert "no question found: 2" in grader("import", "export").stderr
    assert [(row["agent"], row["customer_query"]) for row in grader("export", "--with-text").lines] == [
        ("UA", "Where is east?\nOn a map, please."),
        ("UB", "Where is west?\nOn a map, please."),
    ]


def test_among_colleagues_it_suggests_whom_to_list(grader, model):
    root = message(0, "UC", "How long is a refund?")
    write_export(
        {
            "channels.json": [{"id": "C1", "name": "help"}],
            "help/2026-10-05.json": [root, message(0, "UA", "Five days.", root["ts"], 1)],
        }
    )
    assert "--agent UA" in grader("import", "export", "--dry-run").stderr
    assert "--agent" not in grader("import", "export", "--dry-run", "--agent", "UA").stderr


def test_a_dry_run_counts_and_prices_and_touches_nothing(grader, model, export):
    [estimate] = grader("import", export, "--dry-run", "--json", env={"GRADER_MODEL": "gpt-6-luna"}).lines
    assert estimate["count"] == 2
    assert 0 < estimate["estimated_cost"] < 0.01
    assert "0 replies" in grader("import", export, "--dry-run", "--since", "2026-11-01").stdout
    assert not model.requests
    assert not Path("grader.db").exists()


def test_from_a_channels_history_posting_nothing(idle_office, slack, grader):
    idle_office.clock.set(utc(2026, 9, 28))
    old_root, _ = idle_office.thread(answer="Too old.")
    idle_office.clock.set(utc(2026, 10, 6))
    slack.say(CUSTOMER, "And now?", old_root), slack.say(AGENT, "A late answer.", old_root)
    slack.limits.times = 60
    for _ in range(60):
        idle_office.thread()
    arguments = ["import", "--channel", "#support", "--since", "2026-10-01", "--json"]
    assert 15 < len(grader(*arguments, "--sample", "50%", env=idle_office.variables).lines) < 46
    assert len(grader(*arguments, env=idle_office.variables).lines) == 61
    assert {seen["reply"] for seen in idle_office.judged()} == {"A late answer.", ANSWER}
    assert not [method for method, _ in slack.calls if method.startswith("chat.")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["."], "no channels.json"), (["gone.zip"], "gone.zip"), ([], "--channel"), ([".", "--sample", "200"], "10%")],
)
def test_a_wrong_call(grader, arguments, cause):
    result = grader("import", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_later_export_takes_out_what_was_edited_or_deleted_and_an_older_one_brings_nothing_back(grader, model):
    threads = [
        (root := message(0, "UC", f"{word}?", serial=2 * n), message(0, "UA", "Yes.", root["ts"], 2 * n + 1))
        for n, word in enumerate(["A", "ZEBRA", "OKAPI", "B"])
    ]
    first = [part for thread in threads for part in thread]
    edited = first[2] | {"text": "Never mind.", "edited": {"ts": f"{MONDAY + 999_999}.000000"}}
    for messages in (first, [*first[:2], edited, first[3], *first[6:]], first):
        write_export({"channels.json": [{"id": "C1", "name": "help"}], "help/2026-10-05.json": messages})
        assert grader("import", "export", "--regrade", "--agent", "UA").exit_code == 0
    assert [row["customer_query"] for row in grader("export", "--with-text").lines] == ["A?", None, None, "B?"]
    assert len(model.requests) == 4


def write_help_channels():
    """UA and UB each answer one person in each of two channels, and UD only joins in."""
    files = {"channels.json": [{"id": "C1", "name": "one"}, {"id": "C2", "name": "two"}]}
    for day, name in enumerate(["one", "two"]):
        messages = files[f"{name}/2026-10-05.json"] = []
        for serial, agent in [(0, "UA"), (5, "UB")]:
            root = message(day, f"UC{day}{serial}", "Refund?", serial=serial)
            messages += [root, message(day, agent, f"{agent} in {name}.", root["ts"], serial + 1)]
    messages.append(message(day, "UD", "And mine?", root["ts"], 9))
    write_export(files)


@pytest.mark.parametrize("listed", [[], ["--agent", "UA"]])
def test_roles_are_learnt_from_the_whole_export_and_a_partial_list_only_adds(grader, model, store, listed):
    write_help_channels()
    arguments = ["import", "export", "--channel", "two", "--json", *listed]
    assert grader(*arguments, "--dry-run").lines[0]["count"] == 2
    assert store.value("SELECT count(*) FROM contacts") == 0
    for _ in range(2):
        assert "--agent UD" in grader(*arguments).stderr
        assert store.value("SELECT count(*) FROM contacts") == 5
    assert [row["agent"] for row in grader("export").lines] == ["UA", "UB"]


def test_in_team_only_mode_an_import_stores_nothing_of_who_answered(grader, model, store):
    write_help_channels()
    assert len(grader("import", "export", "--json", env={"GRADER_TEAM_ONLY": "true"}).lines) == 4
    assert store.value("SELECT count(*) FROM contacts") == 0


def test_without_threads_staff_are_those_who_write_to_many_by_name(grader, model):
    names = ["ana", "bo", "cy", "dee", "eli"]
    users = [{"id": "UA"}, *({"id": f"U{name.upper()}", "name": name} for name in names)]
    lines = [(f"U{name.upper()}", f"From {name}?") for name in names] + [("UA", f"{name}: yes") for name in names]
    messages = [message(0, user, text, serial=serial) for serial, (user, text) in enumerate(lines)]
    write_export({"channels.json": [{"id": "C1", "name": "a"}], "users.json": users, "a/2026-10-05.json": messages})
    grader("import", "export")
    found = {(row["customer_query"], row["reply"]) for row in grader("export", "--with-text").lines}
    assert found == {(f"From {name}?", f"{name}: yes") for name in names}
