"""Store a small database of the current schema for the tests: `python -m scripts.store_schema`, after a migration.

The bot itself writes it, against the loopback Slack and model, so that every table has a row.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measure import run_grader
from bot.files.documents.outline import plain_sections
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article
from bot.store.migrations import migrations
from tests.fakes.history import utc
from tests.fakes.model import FakeModel
from tests.fakes.office import Office
from tests.fakes.slack import AGENT, LEAD, FakeSlack


def use(office: Office) -> None:
    office.clock.set(utc(2026, 12, 15))
    store = office.start(GRADER_EMBEDDINGS="false").bot.store
    add_article(
        store, Article("refunds", "Refunds", plain_sections("A refund goes back to the card you paid with.")), 0
    )
    office.submit(LEAD, office.ask(LEAD, "settings"), context="We sell tea.", share=10)
    office.grade(office.thread()[1])
    office.grade(office.thread("怎么退款？", "请在订单页面申请退款。")[1])
    card = office.slack.posts()[0]
    office.submit(AGENT, office.form(AGENT, card, "Dispute"), criteria=["completeness"], reason="judge wrong")
    office.submit(
        LEAD,
        office.form(LEAD, card, "Review"),
        outcome="changed",
        completeness=9,
        note="Both answered.",
        teach=["teach"],
    )
    office.submit(LEAD, office.blind_review(LEAD), accuracy=8)
    office.settle()


def dump(db: sqlite3.Connection) -> str:
    # iterdump() cannot restore a full-text table, so that one is written through its own interface.
    plain = [statement for statement in db.iterdump() if "passage_terms" not in statement]
    [(create,)] = db.execute("SELECT sql FROM sqlite_master WHERE name = 'passage_terms'")
    rows = db.execute("SELECT rowid, quote(terms) FROM passage_terms")
    inserts = [f"INSERT INTO passage_terms (rowid, terms) VALUES ({rowid}, {terms});" for rowid, terms in rows]
    return "\n".join([*plain, f"{create};", *inserts, ""])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, FakeSlack() as slack, FakeModel() as model:
        with Office(slack, model, Path(folder)) as office:
            use(office)
            name = migrations.applied(office.bot.store.db)[-1].name
        target = Path("tests/store/released", name).absolute()
        with closing(sqlite3.connect(office.db)) as db:
            target.with_suffix(".sql").write_text(dump(db), "utf-8")
        run_grader(["export", "--with-text"], Path(folder), str(target.with_suffix(".jsonl")))


main()
