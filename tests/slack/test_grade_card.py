import pytest

from bot.core.rubric import Rubric
from bot.slack.client.audience import Diversion
from bot.slack.grades.card import grade_card
from bot.store import grades
from tests.fakes.block_kit import faults, shown
from tests.fakes.history import SUPPORT_RUBRIC, log_grade, utc


@pytest.mark.parametrize("count", [1, 4, 30])
def test_huge_feedback_gives_a_valid_and_visibly_shortened_card(store, count):
    criterion = SUPPORT_RUBRIC.criteria["accuracy"]
    rubric = Rubric(name="wide", criteria={f"{number:02}" + "x" * 38: criterion for number in range(count)})
    feedback = dict.fromkeys(rubric.criteria, "R&D " * 2500)
    logged = grades.load(store, log_grade(store, utc(2026, 1, 1), 1.5, rubric=rubric, feedback=feedback))
    card = grade_card(logged, Diversion.APP_THREAD)
    assert faults(card.blocks) == []
    assert shown(vars(card)).count("…") >= count
    assert "&am…" not in shown(vars(card))
    assert len(card.text) <= len(card.simpler().text) <= 4000


def test_a_custom_judges_blank_feedback_still_gives_a_card(store):
    feedback = dict.fromkeys(SUPPORT_RUBRIC.criteria, " ")
    card = grade_card(grades.load(store, log_grade(store, utc(2026, 1, 1), 5, feedback=feedback)))
    assert faults(card.blocks) == []
    assert "Improve first" in shown(vars(card))
