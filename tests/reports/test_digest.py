import random
from zoneinfo import ZoneInfo

import pytest
from scipy import stats

from bot.core.periods import Period
from bot.reports.digest import build_digest
from bot.reports.statistics import t_critical
from bot.slack.blocks import sees_all
from bot.slack.reports.digest_card import digest_card
from tests.fakes.history import log_grade, utc

WEEK = Period.parse("2026-W51", ZoneInfo("UTC"))
THIS, BEFORE = utc(2026, 12, 16), utc(2026, 12, 9)


def digest_of(store, week=WEEK):
    return build_digest(store, week, utc(2026, 12, 25).timestamp())


@pytest.mark.parametrize("degrees", [1, 2, 4, 5, 7.5, 30, 5000])
def test_t_matches_scipy(degrees):
    assert t_critical(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-3)


def test_figures_match_values_worked_out_independently(store):
    draw = random.Random(1)
    rows = [[draw.randint(0, 10) for _ in range(4)] for _ in range(40)]
    for number, row in enumerate(rows):
        log_grade(store, THIS, row, channel=f"C{number % 2}", facts_checked=number < 7)
    overall = [(3 * a + 2 * r + 3 * c + 2 * h) / 10 for a, r, c, h in rows]
    digest = digest_of(store)
    assert (digest.count, digest.facts_checked) == (40, 7)
    assert digest.interval == pytest.approx(stats.t.interval(0.95, 39, sum(overall) / 40, stats.sem(overall)), abs=1e-4)
    assert [c.mean for c in digest.criteria.values()] == pytest.approx([sum(c) / 40 for c in zip(*rows, strict=True)])
    assert digest.channels["C1"].mean == pytest.approx(sum(overall[1::2]) / 20)
    assert digest.critical_count == sum(row[0] <= 3 for row in rows)


@pytest.mark.parametrize("shift", [0, 0.3, 0.6, 0.9, 1.2, -2])
def test_a_change_is_called_only_when_welchs_test_supports_it(store, shift):
    draw = random.Random(2)
    before, now = [draw.uniform(4, 8) for _ in range(15)], [draw.uniform(4, 8) + shift for _ in range(22)]
    for when, scores in ((BEFORE, before), (THIS, now)):
        for score in scores:
            log_grade(store, when, score)
    test = stats.ttest_ind(now, before, equal_var=False)
    expected = "unclear" if test.pvalue >= 0.05 else "up" if test.statistic > 0 else "down"
    assert digest_of(store).change.direction == expected


def test_checked_and_unchecked_replies_are_not_passed_off_as_alike(store):
    for _ in range(6):
        log_grade(store, BEFORE, 6, facts_checked=True)
        log_grade(store, THIS, 10)
    assert digest_of(store).praise is None
    assert "No facts were checked" in digest_card(digest_of(store), sees_all).as_text()
    log_grade(store, THIS, 8, facts_checked=True)
    digest = digest_of(store)
    assert digest.praise.overall_score == 8
    assert digest.change.direction == "not comparable"
    assert "Facts checked: 8.0 (1) · Not checked: 10.0 ±0.0 (6)" in digest_card(digest, sees_all).as_text()


def test_a_new_model_is_marked_and_never_called_a_change(store):
    for _ in range(9):
        log_grade(store, BEFORE, 5)
        log_grade(store, THIS, 9, model="another")
    log_grade(store, THIS, 5)
    digest = digest_of(store)
    assert digest.change.direction == "not comparable"
    assert [point.week for point in digest.trend if point.setup_changed] == ["2026-W51"]
    assert [(setup.model, setup.mean) for setup in digest.setups] == [("another", 9), ("gpt-6-luna", 5)]


def test_a_reply_counts_once_in_its_first_week_by_its_latest_grade(store):
    log_grade(store, BEFORE, 4, message="same")
    log_grade(store, THIS, 8, message="same", reviewer="ULEAD")
    for origin in ("pasted", "file"):
        log_grade(store, THIS, 1, origin=origin)
    assert [(point.count, point.mean) for point in digest_of(store).trend[-2:]] == [(1, 8), (0, None)]


def test_the_week_is_the_time_zones(store):
    log_grade(store, utc(2026, 12, 13, 16), 8)
    log_grade(store, utc(2026, 12, 20, 16), 2)
    assert digest_of(store, Period.parse("2026-W51", ZoneInfo("Asia/Shanghai"))).mean == 8
    assert digest_of(store).mean == 2


def test_an_unassessed_criterion_enters_no_average(store):
    log_grade(store, THIS, (None, 8, 8, 8))
    log_grade(store, THIS, (6, 8, 8, 8))
    accuracy = digest_of(store).criteria["accuracy"]
    assert (accuracy.count, accuracy.mean) == (1, 6)


@pytest.mark.parametrize(
    ("before", "now", "is_changed"),
    [
        ({"CA": "one", "CB": "two"}, {"CA": "one"}, False),
        ({"CA": "one"}, {"CA": "one", "CB": "two"}, False),
        ({"CA": "one", "CB": "one"}, {"CA": "one", "CB": "two"}, True),
        ({"CA": "one"}, {"CB": "two"}, True),
    ],
)
def test_a_quiet_channel_is_no_change_of_rubric_or_judge(store, before, now, is_changed):
    for when, models in ((BEFORE, before), (THIS, now)):
        for channel, model in models.items():
            log_grade(store, when, 8, channel=channel, model=model)
    digest = digest_of(store)
    assert (digest.change.why is not None, digest.trend[-1].setup_changed) == (is_changed, is_changed)
