import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database

import bot
from bot.store import state
from bot.store.database import Store
from bot.store.migrations import migrations

# A dump for each released schema, named after its last migration, with what `grader export` then gave.
RELEASED = sorted((Path(__file__).parent / "released").glob("*.sql"))
MERGED_INTO = dict.fromkeys(["deleted_messages", "heard_messages", "questions"], "messages")


def counts(path):
    with closing(sqlite3.connect(path)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}


@pytest.mark.parametrize("dump", RELEASED, ids=lambda dump: dump.stem)
def test_a_database_of_every_released_schema_opens_whole(grader, dump):
    with closing(sqlite3.connect("grader.db")) as db:
        db.executescript(dump.read_text("utf-8"))
    before = counts("grader.db")
    Store(Path("grader.db")).close()
    exported = grader("export", "--with-text").lines
    expected = map(json.loads, dump.with_suffix(".jsonl").read_text("utf-8").splitlines())
    assert all(then.items() <= now.items() for then, now in zip(expected, exported, strict=True))
    assert all(counts("grader.db")[MERGED_INTO.get(table, table)] >= rows for table, rows in before.items())
    assert grader("kb", "search", "refund", "--json", env={"GRADER_EMBEDDINGS": "false"}).lines
    assert grader("digest", "--week", "2026-W51", "--json").lines[0]["count"] == 2


def test_the_current_schema_has_a_stored_database():
    assert migrations.pending(Database(memory=True))[-1].name == RELEASED[-1].stem


def test_a_newer_database_is_refused_untouched(store, grader):
    store.insert("_sqlite_migrations", {"migration_set": migrations.name, "name": "m999_future", "applied_at": "now"})
    store.close()
    before = store.path.read_bytes()
    result = grader("export")
    assert result.exit_code == 2
    assert "newer" in result.stderr
    assert store.path.read_bytes() == before


def test_another_programs_database_is_refused(grader):
    Database("grader.db").table("recipes").insert({"name": "soup"}).db.close()
    assert "another program" in grader("export").stderr
    assert counts("grader.db") == {"recipes": 1}


def test_concurrent_writers_lose_no_update(store):
    def add_one(_):
        with store.transaction():
            state.put(store, "count", str(int(state.get(store, "count") or 0) + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(400)))
    assert state.get(store, "count") == "400"


def test_too_old_a_sqlite_is_named_as_the_cause(grader, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "needs 3.35" in grader("doctor", env={"GRADER_JUDGE": "llm"}).stdout


def test_a_damaged_file_is_not_blamed_on_the_disk(store, grader):
    store.close()
    store.path.write_bytes(store.path.read_bytes()[:100] + b"\xff" * 50_000)
    assert "damaged" in grader("export").stderr


@pytest.mark.parametrize("command", ["export", "digest", "kb list", "kb search refund"])
def test_a_reading_command_in_the_wrong_folder_leaves_no_file(grader, command):
    assert grader(*command.split(), env={"GRADER_EMBEDDINGS": "false"}).stderr
    assert list(Path().iterdir()) == []


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="counts descriptors as Linux shows them")
def test_threads_that_have_ended_leave_no_descriptors_open(store):
    for _ in range(50):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(state.get, store, "anything").result()
    assert sum(str(store.path) in str(descriptor.resolve()) for descriptor in Path("/proc/self/fd").iterdir()) < 10


CASE = {"customer_query": "Where does a refund go?", "reply": "Back to the card you paid with."}


@pytest.mark.parametrize("dump", [RELEASED[0], RELEASED[-2]], ids=lambda dump: dump.stem)
@pytest.mark.parametrize(
    "command",
    ["backup copy.db", "grade - --no-log", "draft - --no-log", "eval --no-log", "export", "digest", "kb list"],
)
def test_a_command_that_stores_nothing_leaves_an_older_database_as_it_is(grader, model, dump, command):
    with closing(sqlite3.connect("grader.db")) as db:
        db.executescript(dump.read_text("utf-8"))
    before = Path("grader.db").read_bytes()
    assert grader(*command.split(), cases=[CASE], env={"GRADER_EMBEDDINGS": "false"}).exit_code == 0
    assert Path("grader.db").read_bytes() == before
    if "copy.db" in command:
        assert counts("copy.db") == counts("grader.db")


@pytest.mark.parametrize("budget", [None, 1])
def test_the_python_functions_use_an_older_databases_articles_without_migrating_it(model, budget):
    with closing(sqlite3.connect("grader.db")) as db:
        db.executescript(RELEASED[0].read_text("utf-8"))
    before = counts("grader.db")
    settings = bot.Settings(embeddings=False, daily_budget=budget)
    assert bot.grade_reply(CASE, settings=settings).passages
    assert bot.draft_reply(CASE, settings=settings)
    with pytest.raises(bot.GraderError, match="no rubric"):
        bot.grade_reply(CASE, settings=settings, rubric="made in Slack")
    assert counts("grader.db") == before | {"judgements": before["judgements"] + (2 if budget else 0)}


def test_a_commit_is_synced_to_the_disk_before_it_returns(store):
    assert store.value("PRAGMA synchronous") == 2
