"""Accounts, the digest, the personal and team views, and export, with 1,000,000 grades in 400 channels."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo

from benchmarks.measure import run_grader
from bot.core.periods import Length, Period
from bot.reports.accounts import rank_accounts
from bot.reports.digest import build_digest
from bot.reports.progress import build_progress
from bot.reports.team import team_figures
from bot.slack.blocks import sees_all
from bot.slack.reports.account_cards import accounts_card
from bot.slack.reports.digest_card import digest_card
from bot.slack.reports.progress import progress_card
from bot.store import channels, known_channels
from bot.store.database import Store
from bot.store.findings import DEFAULT_RISKS
from tests.fakes.block_kit import faults, shown
from tests.fakes.history import log_grade, utc

GRADES = 1_000_000
ACCOUNTS = 400
LIMIT_SECONDS = 1
LAST_WEEK = Period.parse("2026-W51", ZoneInfo("UTC"))


def fill(store: Store, weeks: int) -> None:
    """One grade through the front door, for its rubric and judgement; the rest in SQL, with fractional scores."""
    log_grade(store, utc(2020, 1, 1), 8)
    start = LAST_WEEK.shifted(1 - weeks).start
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {GRADES})"
    store.write(
        f"""{numbers} INSERT INTO replies (id, source, conversation, message, origin, permalink, agent, replied_at,
                                           counted_at, grade_id)
        SELECT i, printf('C%010d', i % {ACCOUNTS}), printf('%.6f', at - 600), printf('%.6f', at),
               iif(i % 10, 'sampled', 'requested'),
               'https://test.slack.com/archives/C0123456789/p1798000000' || i, 'U' || abs(random() % 200), at, at, i
        FROM (SELECT i, :start + i * :step AS at FROM n)""",
        {"start": start, "step": (LAST_WEEK.end - start) / (GRADES + 1)},
    )
    drawn = ", ".join(f"10 - abs(random() % {spread}) / 10.0 AS s{n}" for n, spread in enumerate((75, 30, 60, 25)))
    store.write(
        f"""INSERT INTO grades (id, reply_id, judgement_id, setup_id, origin, graded_at, overall, critical,
                                facts_checked, scores, message_count, notes)
        SELECT id, id, 1, 1, origin, counted_at, (3 * s0 + 2 * s1 + 3 * s2 + 2 * s3) / 10, s0 <= 3, id % 3 > 0,
               json_object('accuracy', s0, 'relevance', s1, 'completeness', s2, 'coherence', s3), 1, '[]'
        FROM (SELECT id, origin, counted_at, {drawn} FROM replies WHERE id > 1 LIMIT -1)"""
    )
    standing = "setup_id, overall, critical, facts_checked, scores"
    store.write(f"UPDATE replies SET ({standing}) = (SELECT {standing} FROM grades WHERE id = grade_id)")
    fill_what_is_owed(store)
    fill_accounts(store)


def fill_what_is_owed(store: Store) -> None:
    """A question for each reply, a gap for each third, and a follow-up for each eleventh, with 5,000 of them open."""
    store.write(
        """INSERT INTO messages (source, conversation, message, at, role, is_question, waited)
        SELECT source, conversation, conversation, counted_at, 'customer', 1, abs(random() % 20000)
        FROM replies WHERE id > 1"""
    )
    store.write("INSERT INTO gaps SELECT id, 1 + abs(random() % 2000), NULL FROM grades WHERE NOT facts_checked")
    store.write(
        f"""INSERT INTO follow_ups (kind, source, conversation, message, at, reply_id, opened_at, closed_as)
        SELECT iif(id % 20, 'missed', 'promise'), source, conversation, message, counted_at, id, counted_at,
               iif(id > {GRADES - 55_000}, NULL, 'done') FROM replies WHERE id % 11 = 0"""
    )


def fill_accounts(store: Store) -> None:
    """An issue for each third reply, and a risk in one of a hundred."""
    store.write(
        """INSERT INTO issues (source, conversation, message, asked_at, last_at, state, mood, is_threaded, is_watched)
        SELECT source, conversation, conversation, counted_at, counted_at, iif(id % 7, 'solved', 'not solved'),
               iif(id % 13, 'neutral', 'frustrated'), 1, 1 FROM replies WHERE id % 3 = 0"""
    )
    store.write(
        """INSERT INTO findings (issue_id, source, conversation, message, at, kind, risk, read_at, is_current)
        SELECT id, source, conversation, message, asked_at, 'risk', ?, asked_at, 1 FROM issues WHERE id % 101 = 0""",
        [DEFAULT_RISKS[0]],
    )
    with store.transaction():
        for number in range(ACCOUNTS):
            channels.save(store, f"C{number:010}", 0)
            known_channels.note(store, f"C{number:010}", f"customer-{number}", is_joined=True)


def measure_accounts(store: Store) -> None:
    now = LAST_WEEK.end - 1
    rank = partial(rank_accounts, store, Period.last_days(30, now, LAST_WEEK.zone), now, None)
    seconds, accounts = median_seconds(lambda: accounts_card(rank(), 1)), rank()
    pages = [accounts_card(accounts, page).blocks for page in range(1, 30)]
    print(f"{len(accounts)} accounts, {sum(a.quality.count for a in accounts):,} grades in their 30 days:", end=" ")
    print(f"{seconds:.2f} s, which is {seconds / LIMIT_SECONDS:.2f} of the limit")
    print(f"  at most {max(map(len, pages))} blocks a page, faults: {[fault for p in pages for fault in faults(p)]}")


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=52, help="how many weeks the grades are spread over")
    parser.add_argument("--export", nargs="*", default=["jsonl", "csv", "xlsx"], help="formats to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "grader.db") as store:
        fill(store, options.weeks)
        # First, since a child's peak starts at this process's size.
        for file_format in options.export:
            cost = run_grader(["export", "--output", f"grades.{file_format}"], Path(folder))
            print(f"export as {file_format}: {cost.megabytes:.0f} MB at peak, {cost.seconds:.0f} s")
        measure_accounts(store)
        digest = build_digest(store, LAST_WEEK, LAST_WEEK.end)
        card = digest_card(digest, sees_all)
        seconds = median_seconds(lambda: digest_card(build_digest(store, LAST_WEEK, LAST_WEEK.end), sees_all))
        print(f"digest of {digest.count:,} replies: {seconds:.2f} s")
        print(f"  {len(card.blocks)} blocks, {len(shown(vars(card))):,} characters, faults: {faults(card.blocks)}")
        seconds = median_seconds(
            lambda: progress_card(build_progress(store, "U7", LAST_WEEK), "", sees_all, LAST_WEEK.zone)
        )
        print(f"personal view: {seconds:.3f} s")
        for length in get_args(Length):
            period = Period.containing(length, LAST_WEEK.start, LAST_WEEK.zone)
            print(f"team view of a {length}: {median_seconds(partial(team_figures, store, period)):.2f} s")


main()
